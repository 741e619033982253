"""From text as people type it to words. Training and prediction both go through here."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex

from xlsp.text.locales import UNSPACED
from xlsp.text.numbers import find_numbers
from xlsp.text.symbols import OPTIONAL_SYMBOLS, find_identifiers, find_symbols
from xlsp.text.values import choose_language

_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}\p{{Cf}}]--[{UNSPACED}\u200b\u02bc]]"
_TOKEN = regex.compile(
    rf"""(?P<run>{UNSPACED}(?:[\s\u200b]*{UNSPACED}|\p{{M}})*)
       | (?P<initials>(?:\p{{Latin}}[.．])+\p{{Latin}}(?!{_LETTER})|(?:\p{{Greek}}\.){{2,}})
       | (?P<word>(?:(?<!{_LETTER})-(?=\d))?{_LETTER}+(?:(?<=\d)[.,:]\d{_LETTER}*)*
                 |[[\p{{Sm}}\p{{Sc}}\#%&@＃％＆＠]])
       | (?P<mark>[^\s\p{{C}}])""",
    regex.VERBOSE | regex.VERSION1,
)
_IGNORED = regex.compile(r"(?<=[\p{Greek}\p{Arabic}]\p{M}*)\p{Mn}|(?<=i)\u0307|[\p{Cf}\u0640]")
_SPELLINGS = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "ي": "ی", "ى": "ی", "ك": "ک", "ة": "ه", "ە": "ه", "ھ": "ه"}
)
_GRAPHEME, _UNSPACED = regex.compile(r"\X"), regex.compile(UNSPACED, regex.VERSION1)
_UNSPACED_WORD = regex.compile(f"{UNSPACED}+", regex.VERSION1)
_PIECE = re.compile(r"[^\s\u200b]+")
_ASCII_TEXT, _ASCII_WORD = re.compile(r"[A-Za-z ,?!]*\.?"), re.compile(r"[a-z]+")
_NOT = regex.compile(r"(?<=[a-z]n['’ʼ])t", regex.IGNORECASE)
_BARE_NOT = re.compile(r"(?:do|does|did|is|are|was|were|has|have|had|could|should|would)nt")
_IRREGULAR_STEMS = {"can": "can", "won": "will"}
_DIGIT = regex.compile(r"\d")
_HALF_SPACE = "\u200c"
_UNKNOWN_COST = 30.0  # of a character in no known word: more than any word's -log frequency
_SUBWORD_COST, _SUBWORD_CHARACTER_COST = 5.0, 20.0  # between those of known and unknown words
_MAX_WORD_GRAPHEMES = 24
_SEGMENTED_LENGTH_RATIO = 1.75  # of a segmented run's mean piece, to the mean training word


class Token(NamedTuple):
    word: str  # normalized
    start: int  # character offsets in the text
    end: int


@lru_cache(1 << 14)
def normalize_word(word: str) -> str:
    """The canonical spelling of `word`."""
    if word.isascii():
        return word.lower()
    word = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    word = unicodedata.normalize("NFC", _IGNORED.sub("", word)).translate(_SPELLINGS)
    return "".join(str(unicodedata.decimal(char, char)) for char in word)


@dataclass(frozen=True)
class Tokenizer:
    """Splits text into normalized words, and drops punctuation unless `punctuation` is set.

    Scripts that are written without spaces are segmented into the likeliest training words,
    whatever spaces the text has, so spaced and unspaced text parse alike. With `spaces`, no word
    crosses a space, and text that is segmented already keeps its words, even the unknown ones.
    """

    counts: dict[str, int]  # of the training words
    punctuation: bool = False
    contractions: bool = False  # "dont" is "don't"
    symbols: bool = False  # every symbol and emoji is a token, and so is a whole path or URL
    languages: Sequence[str] = ()  # if any, each number is one token, in digits or in words
    spaces: bool = False
    subwords: Sequence[str] = ()  # these segment what no training word covers

    @classmethod
    def from_corpus(
        cls,
        texts: Iterable[str],
        phrases: Iterable[str] = (),
        punctuation: bool = False,
        contractions: bool = False,
        symbols: bool = False,
        languages: Sequence[str] = (),
        spaces: bool = False,
    ) -> Tokenizer:
        """Take the words from a corpus and from the phrases of its lexicon."""
        counts: Counter[str] = Counter()
        tokenizer = cls(dict.fromkeys(OPTIONAL_SYMBOLS, 1), symbols=symbols, languages=languages)

        def remove_special_tokens(text: str) -> str:
            for word, start, end in reversed(tokenizer._find_special_tokens(text, None)):
                counts[word] += 1
                text = f"{text[:start]},{text[end:]}"
            return text

        texts, phrases = map(remove_special_tokens, texts), map(remove_special_tokens, phrases)
        runs: list[list[str]] = []
        for match in (match for text in texts for match in _TOKEN.finditer(text)):
            if match["run"]:
                runs.append(match[0].split())
            else:
                counts.update(map(normalize_word, match[0].split(_HALF_SPACE)))
        # A corpus without word boundaries is read one character at a time.
        if sum(map(len, runs)) > 2 * len(runs):
            words = [word for run in runs for word in run]
        else:
            words, spaces = _GRAPHEME.findall("".join(word for run in runs for word in run)), False
        counts.update(map(normalize_word, words))
        for match in (match for phrase in phrases for match in _TOKEN.finditer(phrase)):
            counts.update(map(normalize_word, match[0].split()))
        contractions &= "not" in counts and not punctuation  # French has "dont" too
        if symbols:
            counts = Counter(map(_fold_dotless_i, counts.elements()))
        sorted_counts = dict(sorted(counts.items()))
        return cls(sorted_counts, punctuation, contractions, symbols, list(languages), spaces)

    def choose_language(self, text: str, language: str | None = None) -> str | None:
        """Return the language in which to read the values of `text`, or None to read none."""
        return (language or choose_language(text, self.languages)) if self.languages else None

    def tokenize_text(self, text: str, language: str | None = None) -> list[Token]:
        tokens, position = [], 0
        for token in self._find_special_tokens(text, language):
            tokens += [*self._split_range(text, position, token.start), token]
            position = token.end
        tokens += self._split_range(text, position, len(text))
        if self.symbols and "ı" in text:
            tokens = [token._replace(word=_fold_dotless_i(token.word)) for token in tokens]
        if self.contractions:
            return [part for token in tokens for part in _expand_contraction(token)]
        return tokens

    def _find_special_tokens(self, text: str, language: str | None) -> list[Token]:
        """Return the identifiers, numbers and symbols, in that order of precedence."""
        has_symbols = self.symbols and not _ASCII_TEXT.fullmatch(text)
        spans = (
            [(start, end, "") for start, end, _ in find_identifiers(text)] if has_symbols else []
        )
        if language := self.choose_language(text, language):
            spans += [(start, end, "") for start, end, _ in find_numbers(text, language)]
            if spans and not self.symbols:  # format 7 has words such as "3d" and "7:30"
                known = [x for x in self._split_text(text) if x.word in self.counts]
                spans = [
                    (start, end, word) for word, start, end in known if _DIGIT.search(word)
                ] + spans
        if has_symbols:
            spans += [
                span
                for span in find_symbols(text)
                if span[2] not in OPTIONAL_SYMBOLS or span[2] in self.counts
            ]
        tokens, covered = [], set[int]()
        for start, end, word in spans:
            if covered.isdisjoint(range(start, end)):
                covered.update(range(start, end))
                tokens.append(Token(normalize_word(word or text[start:end]), start, end))
        return sorted(tokens, key=lambda token: token.start)

    def _split_range(self, text: str, start: int, end: int) -> list[Token]:
        tokens = self._split_text(text[start:end])
        return [Token(x.word, start + x.start, start + x.end) for x in tokens] if start else tokens

    def _split_text(self, text: str) -> list[Token]:
        if not self.punctuation and _ASCII_TEXT.fullmatch(text):  # five times as fast
            return [Token(match[0], *match.span()) for match in _ASCII_WORD.finditer(text.lower())]
        tokens: list[Token] = []
        for match in _TOKEN.finditer(text):
            group, surface = match.lastgroup, match[0]
            if group == "run":
                split_run = self._split_spaced_run if self.spaces else self._segment_run
                tokens += split_run(surface, match.start())
            elif group == "initials":
                tokens.append(Token(normalize_word(surface).replace(".", ""), *match.span()))
            elif _HALF_SPACE in surface and normalize_word(surface) not in self.counts:
                start = match.start()  # Persian's half space joins a known word, or separates two
                for part in surface.split(_HALF_SPACE):
                    tokens.append(Token(normalize_word(part), start, start + len(part)))
                    start += len(part) + 1
            elif surface in "tT" and not self.punctuation and _NOT.match(text, match.start()):
                stem, start, end = tokens.pop()  # English n't, which must not be dropped as noise
                tokens.append(Token(_IRREGULAR_STEMS.get(stem, stem[:-1]), start, end - 1))
                tokens.append(Token("not", end - 1, match.end()))
            elif group == "word" or self.punctuation:
                tokens.append(Token(normalize_word(surface), *match.span()))
        return [token for token in tokens if token.word]

    def split_words(self, text: str) -> tuple[str, ...]:
        return tuple(token.word for token in self.tokenize_text(text))

    @cached_property
    def split_atom(self) -> Callable[[str], tuple[str, ...]]:
        """`split_words` with a cache, for the few words of forms, which recur."""
        return lru_cache(1 << 14)(self.split_words)

    @cached_property
    def _costs(self) -> dict[str, float]:
        """Each word's -log frequency. A mere prefix of a word has an infinite cost."""
        total = sum(self.counts.values())
        costs = {
            x: _SUBWORD_COST + _SUBWORD_CHARACTER_COST * len(_GRAPHEME.findall(x))
            for x in self.subwords
        }
        costs |= {word: math.log(total / count) for word, count in self.counts.items()}
        return {word[:i]: math.inf for word in costs for i in range(1, len(word))} | costs

    def add_subwords(self, subwords: Iterable[str], spaces: bool) -> Tokenizer:
        """Use an encoder's `subwords` for the unspaced scripts that training lacks. `spaces` is
        for a tokenizer that knows no such script."""
        unspaced = {normalize_word(x) for x in subwords if _UNSPACED_WORD.fullmatch(x)}
        spaces = self.spaces if self._max_mean_length else spaces
        return replace(self, subwords=sorted(unspaced), spaces=spaces)

    def _split_spaced_run(self, run: str, offset: int) -> list[Token]:
        """A run is taken as segmented if its pieces are about as short as training's words."""
        pieces = list(_PIECE.finditer(run))
        whole = [Token(normalize_word(x[0]), offset + x.start(), offset + x.end()) for x in pieces]
        if len(pieces) > 1 and len(run) / len(pieces) <= self._max_mean_length:
            return whole
        tokens = [token for x in pieces for token in self._segment_run(x[0], offset + x.start())]
        is_segmented = len(pieces) > 1 and len(tokens) <= _SEGMENTED_LENGTH_RATIO * len(pieces)
        return whole if self.subwords and is_segmented else tokens

    @cached_property
    def _max_mean_length(self) -> float:
        lengths = [len(word) for word in self.counts if _UNSPACED.match(word)]
        return _SEGMENTED_LENGTH_RATIO * sum(lengths) / max(len(lengths), 1)

    def _segment_run(self, run: str, offset: int) -> list[Token]:
        graphemes = [m for m in _GRAPHEME.finditer(run) if not m[0].isspace() and m[0] != "\u200b"]
        letters, costs = [normalize_word(match[0]) for match in graphemes], self._costs
        best = [(0.0, 0, True)] + [(math.inf, 0, True)] * len(letters)  # cost, start, is known
        for start in range(len(letters)):
            cost, word = best[start][0], ""
            best[start + 1] = min(best[start + 1], (cost + _UNKNOWN_COST, start, False))
            for end, letter in enumerate(letters[start : start + _MAX_WORD_GRAPHEMES], start + 1):
                word += letter
                if word not in costs:
                    break
                if cost + costs[word] < best[end][0]:
                    best[end] = cost + costs[word], start, True
        tokens, end = [], len(letters)
        while end:
            _, start, known = best[end]
            while not known and not best[start][2]:  # unknown characters in a row are one word
                start = best[start][1]
            word = "".join(letters[start:end])
            first, last = graphemes[start], graphemes[end - 1]
            tokens.append(Token(word, offset + first.start(), offset + last.end()))
            end = start
        return tokens[::-1]


def _fold_dotless_i(word: str) -> str:
    """Turkish "I" is the capital of "ı", so the two can't be told apart without the language."""
    return word.replace("ı", "i")


def _expand_contraction(token: Token) -> tuple[Token, ...]:
    word, start, end = token
    if _BARE_NOT.fullmatch(word):
        return Token(word[:-2], start, end - 2), Token("not", end - 2, end)
    return (token,)
