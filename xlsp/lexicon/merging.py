"""Making one token of each name that was added after training."""

from collections.abc import Sequence

import regex

from xlsp.lexicon.lexicon import Lexicon
from xlsp.lexicon.mentions import AddedName
from xlsp.text.locales import UNSPACED
from xlsp.text.tokenizer import Token, Tokenizer

_UNSPACED = regex.compile(UNSPACED, regex.VERSION1)


def merge_names(
    lexicon: Lexicon,
    tokenizer: Tokenizer,
    text: str,
    language: str | None,
    names: Sequence[AddedName],
) -> tuple[Sequence[Token], Sequence[AddedName]]:
    """Return the tokens of `text`, and those of the sorted, disjoint `names` that became tokens.

    A name is ignored inside a longer listed name, or inside a token such as a URL. In an unspaced
    script it can start and end anywhere, and the text around it is segmented again.
    """
    tokens = tokenizer.tokenize_text(text, language)
    if not names:
        return tokens, ()
    listed = lexicon.find_listed_names(tuple([token.word for token in tokens]))
    spans = [(tokens[x.start].start, tokens[x.end - 1].end) for x in listed]
    names = [
        name
        for name in names
        if not any(x[0] <= name.start and name.end <= x[1] and x != name[:2] for x in spans)
    ]
    edges = {offset for name in names for offset in name[:2]}
    split = {x for _, start, end in tokens for x in edges if start < x < end}
    blocked = {offset for offset in split if not _UNSPACED.match(text, offset)}
    names = [name for name in names if blocked.isdisjoint(name[:2])]

    def list_tokens(start: int, end: int) -> list[Token]:
        if split == blocked:
            return [token for token in tokens if start <= token.start < end]
        own = tokenizer.tokenize_text(text[start:end], language)
        return [Token(x.word, start + x.start, start + x.end) for x in own]

    merged, position = [], 0
    for name in names:
        merged += [*list_tokens(position, name.start), Token(name.word, name.start, name.end)]
        position = name.end
    return merged + list_tokens(position, len(text)), names
