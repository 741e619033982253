"""Restoring the spelling that a pretrained encoder knows: "Städte" for "staedte" or "STÄDTE"."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from xlsp.text.locales import UNSPACED, compile_pattern
from xlsp.text.tokenizer import normalize_word

MIN_PREFIX_LENGTH = 4
_WORD = compile_pattern(rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]{{2,40}}")


class Respeller:
    """Of the spellings that normalize alike, the usual one splits into the fewest subwords."""

    def __init__(self, subwords: Iterable[str], count_subwords: Callable[[str], int]) -> None:
        """`subwords` begin words, and the commonest come first."""
        self._spellings: dict[str, str] = {}
        for subword in subwords:
            self._spellings.setdefault(normalize_word(subword), subword)
        self._count_subwords = count_subwords
        self._respell_word = lru_cache(1 << 14)(self._select_spelling)

    def respell_text(self, text: str) -> str:
        return str(_WORD.sub(lambda match: self._respell_word(match[0]), text))

    def _select_spelling(self, word: str) -> str:
        key, options = normalize_word(word), [word, word.lower()]
        for end in range(len(key), MIN_PREFIX_LENGTH - 1, -1):
            if prefix := self._spellings.get(key[:end]):
                options.append(prefix + key[end:])
                break
        return min(dict.fromkeys(options), key=self._count_subwords)
