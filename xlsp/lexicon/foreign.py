"""Telling whether a sentence is in a language that training lacks."""

from collections.abc import Container, Sequence

from xlsp.lexicon.lexicon import Lexicon
from xlsp.text.tokenizer import Token

# The largest share of known words in such a sentence: if its language is not given, and if it is.
MAX_KNOWN_SHARE, MAX_DECLARED_KNOWN_SHARE = 0.5, 0.8


def is_foreign_text(
    lexicon: Lexicon,
    text: str,
    tokens: Sequence[Token],
    known_words: Container[str],
    is_declared: bool,
) -> bool:
    """Names say nothing of the language, so listed and capitalized words don't count."""
    names = lexicon.find_listed_names(tuple([token.word for token in tokens]))
    listed = {index for name in names for index in range(name.start, name.end)}
    ignores_case = text.isupper() or text.istitle()
    is_known = [
        word in known_words
        for index, (word, start, _) in enumerate(tokens)
        if word[0].isalpha() and index not in listed
        if ignores_case or not index or not text[start].isupper()
    ]
    if is_declared:
        return sum(is_known) <= MAX_DECLARED_KNOWN_SHARE * len(is_known)
    return bool(is_known) and sum(is_known) <= MAX_KNOWN_SHARE * len(is_known)
