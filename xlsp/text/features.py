"""Stems and character n-grams of words, and the subwords of function names."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache

import regex

from xlsp.text.tokenizer import normalize_word

NAME_MASK = "<name>"  # replaces each word of a listed name, which says little about functions
STEM_LENGTH = 5  # characters
MAX_WORD_LENGTH = 40  # characters that give n-grams
MIN_SUBWORD_BYTES = 3  # `to` would be a prefix of too many words, but one Chinese character counts
_SUBWORD = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{L}[\p{Ll}\p{Lo}\p{Lm}\p{M}]*")


class WordShape(IntEnum):
    """What normalization hides of a word. Those from `INITIAL` on have a capital."""

    LOWER = 0
    NUMERIC = 1
    INITIAL = 2  # a sentence's first word
    LETTER = 3
    CAPITALIZED = 4
    UPPER = 5


def stem_words(words: Sequence[str]) -> list[str]:
    return [word[:STEM_LENGTH] for word in words if word != NAME_MASK]


def extract_ngrams(text: str, sizes: Iterable[int]) -> list[str]:
    return [text[i : i + size] for size in sizes for i in range(len(text) - size + 1)]


def is_east_asian(word: str) -> bool:
    """In these scripts a single character is meaningful, so n-grams are shorter."""
    return word[0] >= "\u3000"


def list_word_ngrams(word: str, min_size: int = 2) -> list[str]:
    sizes = (1, 2, 3) if is_east_asian(word) else range(min_size, 5)
    return extract_ngrams(f"<{word[:MAX_WORD_LENGTH]}>", sizes)


@lru_cache(1 << 14)
def classify_shape(surface: str, is_first: bool) -> WordShape:
    if surface[:1].isdigit():
        return WordShape.NUMERIC
    if surface.lower() == surface:
        return WordShape.LOWER
    if is_first:
        return WordShape.INITIAL
    if len(surface) == 1:
        return WordShape.LETTER
    return WordShape.UPPER if surface.isupper() else WordShape.CAPITALIZED


def split_function_name(name: str) -> list[str]:
    """`getHTTPStatus_2` has the subwords "get", "http" and "status"."""
    subwords = map(normalize_word, _SUBWORD.findall(name))
    return [subword for subword in subwords if len(subword.encode()) >= MIN_SUBWORD_BYTES]


@lru_cache(1 << 14)
def stem_function(name: str) -> frozenset[str]:
    return frozenset(stem_words(split_function_name(name)))


def stem_functions(names: Iterable[str]) -> frozenset[str]:
    return frozenset[str]().union(*map(stem_function, names))
