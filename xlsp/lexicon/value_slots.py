"""Placing typed values on the tokens of a sentence, as names of the slots that accept them."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence

from xlsp.lexicon.mentions import EntityMention
from xlsp.text.quantities import UNITS
from xlsp.text.tokenizer import Token
from xlsp.text.value_formats import ValueFormat
from xlsp.text.values import CLOCK, Value


def find_value_mentions(
    values: Sequence[Value], tokens: Sequence[Token], formats: Mapping[str, ValueFormat]
) -> Iterator[EntityMention]:
    """Yield each value once for each type whose format accepts it."""
    for type_name, format_ in formats.items():
        for value in filter(format_.accepts_value, values):
            if span := locate_tokens(tokens, format_.get_span(value)):
                atom = format_.format_value(value)
                yield EntityMention(span.start, span.stop, type_name, atom, True)


def locate_tokens(tokens: Sequence[Token], span: tuple[int, int] | None) -> range:
    """Return the tokens over a `span` of characters: none if it starts inside a token."""
    start, end = (bisect_left(tokens, x, key=lambda token: token.start) for x in span or (0, 0))
    is_aligned = span and start < len(tokens) and (not start or tokens[start - 1].end <= span[0])
    return range(start, end) if is_aligned else range(0)


def list_unit_keys(value: Value) -> list[str]:
    """Return the units that a value names, and then their dimensions."""
    return [*value.units, *(UNITS[x].dimension if x in UNITS else CLOCK for x in value.units)]
