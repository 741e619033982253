"""Finding the negators, reversers, antonyms and fillers of `word_lists.toml` in a sentence."""

import re
import tomllib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import regex

from xlsp.text.locales import UNSPACED
from xlsp.text.tokenizer import normalize_word

KINDS = FILLER, NEGATOR, REVERSER, ANTONYM = "fillers", "negators", "reversers", "antonyms"
MIN_ROOT_LENGTH = 3  # characters, of what remains of a word without its reversing prefix
_UNSPACED = regex.compile(UNSPACED, regex.VERSION1)


class PhraseMatch(NamedTuple):
    """A listed phrase, over the words from `start` up to `end`."""

    start: int
    end: int
    kind: str
    phrase: str


class WordLists:
    """The lists of some languages. English stands in for a language that has none."""

    def __init__(self, languages: Sequence[str]) -> None:
        tables = _read_tables()
        items: dict[str, list[str]] = defaultdict(list)
        for language in languages:
            for key, text in tables.get(
                re.split("[-_]", language.lower())[0], tables["en"]
            ).items():
                items[key] += (" ".join(normalize_word(x).split()) for x in text.split(","))
        self.prefixes, self.suffixes = items["prefixes"], items["suffixes"]
        self.antonyms: dict[str, list[str]] = defaultdict(list)
        for first, second in (pair.split("/") for pair in items[ANTONYM]):
            self.antonyms[first].append(second)
            self.antonyms[second].append(first)
        items[ANTONYM] = [
            word for word in self.antonyms if _UNSPACED.match(word)
        ]  # no whole tokens
        groups = (f"(?P<{kind}>{_build_pattern(items[kind])})" for kind in KINDS if items[kind])
        self._pattern = re.compile("|".join(groups))
        heads = [x[0] if _UNSPACED.match(x) else x.split()[0] for y in KINDS for x in items[y]]
        self._may_start_marker = lru_cache(1 << 14)(re.compile(_build_pattern(heads)).search)

    def find_markers(self, words: Sequence[str]) -> list[PhraseMatch]:
        if not any(map(self._may_start_marker, words)):
            return []
        ends = list(accumulate([len(word) + 1 for word in words]))
        return [
            PhraseMatch(
                bisect_right(ends, match.start()),
                bisect_right(ends, match.end()) + 1,
                str(match.lastgroup),
                match[0].replace(" ", ""),
            )
            for match in self._pattern.finditer(" ".join(words))
        ]

    def list_opposites(self, word: str) -> list[str]:
        """Its antonyms, and `word` with a reversing affix removed or added."""
        roots = [word.removeprefix(x) for x in self.prefixes if word.startswith(x)]
        affixed = [x + word for x in self.prefixes] if len(word) >= MIN_ROOT_LENGTH else []
        roots = [root for root in roots if len(root) >= MIN_ROOT_LENGTH]
        roots += [word.removesuffix(x) for x in self.suffixes if word.endswith(x)]
        return [*self.antonyms.get(word, ()), *roots, *affixed]


def list_languages() -> list[str]:
    return list(_read_tables())


@cache
def _read_tables() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


@lru_cache(64)
def load_word_lists(*languages: str) -> WordLists:
    return WordLists(languages)


def _build_pattern(phrases: Sequence[str]) -> str:
    """Whole tokens, except in unspaced scripts, whose token boundaries depend on the corpus."""
    phrases = sorted(set(phrases), key=lambda phrase: (-len(phrase), phrase))
    unspaced = [" ?".join(phrase) for phrase in phrases if _UNSPACED.match(phrase)]
    spaced = [re.escape(x).replace(r"\*", r"\S*") for x in phrases if not _UNSPACED.match(x)]
    return "|".join(unspaced + [rf"(?<!\S)(?:{'|'.join(spaced)})(?!\S)"] * bool(spaced))
