"""Names in a sentence, and the placeholders that hide them from the scorers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from xlsp.text.tokenizer import Token

type Phrase = tuple[str, ...]

# A scorer reads these instead of a value's words, so that a value can't choose the function.
NUMBER_MASK, TEXT_MASK = "<0>", "<…>"
IDENTIFIER_MASKS = {"url": "<://>", "email": "<@>", "path": "<./>"}
VALUE_MASKS = frozenset([NUMBER_MASK, TEXT_MASK, *IDENTIFIER_MASKS.values()])


class EntityMention(NamedTuple):
    """A name in a sentence, over the tokens from `start` up to `end`."""

    start: int
    end: int
    type: str
    value: str
    listed: bool  # a lexicon entry or a typed value, as opposed to copied text


class AddedName(NamedTuple):
    """An occurrence of an entry that training didn't have, from character `start` up to `end`."""

    start: int
    end: int
    word: str  # that the scorers read instead of the phrase
    atoms: Mapping[str, str]  # by type of name or by slot label; none for a function's synonym
    is_ambiguous: bool = False  # the phrase may also be ordinary words
    is_slot: bool = False  # its `atoms` are by slot label, in a grammar that has no names
    is_respelled: bool = False


def index_added_names(tokens: Sequence[Token], names: Sequence[AddedName]) -> dict[int, AddedName]:
    """The `names` that have atoms, by the index of their token."""
    by_start = {name.start: name for name in names if name.atoms}
    return {
        i: by_start[x.start] for i, x in enumerate(tokens if names else ()) if x.start in by_start
    }


class PhraseMatcher[T]:
    """Finds the keys of a table among a sentence's words."""

    def __init__(self, table: Mapping[Phrase, T]) -> None:
        self._table = table
        self._max_lengths = {phrase[0]: len(phrase) for phrase in sorted(table, key=len)}

    def find_matches(self, words: Phrase) -> Iterator[tuple[int, int, T]]:
        """Yield each match's start, end and value, by start and then by end."""
        for start, word in enumerate(words):
            if length := self._max_lengths.get(word):
                for end in range(start + 1, min(start + length, len(words)) + 1):
                    if words[start:end] in self._table:
                        yield start, end, self._table[words[start:end]]
