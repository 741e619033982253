"""What a model knows about names: those that are listed, and how others are copied or read."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from xlsp.lexicon.boundaries import CopyContext
from xlsp.lexicon.copying import CopyFormat
from xlsp.lexicon.mentions import EntityMention, Phrase, PhraseMatcher
from xlsp.lexicon.open_classes import OpenClasses
from xlsp.text.tokenizer import Token
from xlsp.text.value_formats import ValueFormat

MIN_SIMILARITY = 0.85  # of a misspelled name: about one letter in seven may differ
MAX_SUFFIX_LENGTH = 3  # characters, of an inflection


class Entry(NamedTuple):
    """A row of a lexicon file: a phrase and the atom that it names."""

    phrase: str
    value: str = ""  # empty: the phrase itself, written as a copy of it would be
    type: str | None = None  # None: any type that has the value
    lang: str | None = None  # None: every language


@dataclass(frozen=True)
class Lexicon:
    """A phrase names at most one value of each type, so a name's span determines its value."""

    entries: dict[Phrase, dict[str, str]]  # phrase, type, value
    copy_formats: dict[str, CopyFormat] = field(default_factory=dict)  # of the copied types
    fuzzy: bool = False  # an unknown word may be a misspelling of a word in a name
    common_nouns: tuple[str, ...] = ()  # words that keep their own meaning inside a name
    value_formats: dict[str, ValueFormat] = field(default_factory=dict)  # of numbers and times
    copy_contexts: dict[str, CopyContext] = field(default_factory=dict)
    masked_types: tuple[str, ...] = ()  # copied types that the carrier words alone identify
    masked_names: frozenset[Phrase] = frozenset()  # their names in training
    carrier_words: frozenset[str] = frozenset()  # those that training has outside of names
    capitalized_words: frozenset[str] = frozenset()  # carrier words such as "I" and German nouns
    unit_words: dict[str, str] = field(default_factory=dict)  # training's, by unit or dimension
    synonyms: dict[Phrase, str] = field(default_factory=dict)  # for a function's training word
    open_classes: OpenClasses = field(default_factory=OpenClasses)
    added_entries: tuple[Entry, ...] = ()  # after training

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Lexicon:
        """The inverse of `export_state`. Fields that `state` lacks get their defaults."""

        def import_records[T](key: str, record_class: type[T]) -> dict[str, T]:
            return {name: record_class(**fields) for name, fields in state.get(key, {}).items()}

        return cls(
            entries={tuple(phrase): values for phrase, values in state["entries"]},
            fuzzy=state["fuzzy"],
            common_nouns=tuple(state["common_nouns"]),
            masked_types=tuple(state.get("masked_types", ())),
            masked_names=frozenset(map(tuple, state.get("masked_names", ()))),
            carrier_words=frozenset(state.get("carrier_words", ())),
            capitalized_words=frozenset(state.get("capitalized_words", ())),
            unit_words=state.get("unit_words", {}),
            synonyms={tuple(phrase): word for phrase, word in state.get("synonyms", ())},
            open_classes=OpenClasses(**state.get("open_classes", {})),
            added_entries=tuple(map(Entry._make, state.get("added_entries", ()))),
            copy_formats=import_records("copy_formats", CopyFormat),
            value_formats=import_records("value_formats", ValueFormat),
            copy_contexts=import_records("copy_contexts", CopyContext),
        )

    def export_state(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        state = {name: getattr(self, name) for name in self.__dataclass_fields__}
        state["open_classes"] = asdict(self.open_classes)
        for key in ("entries", "synonyms"):
            state[key] = list(state[key].items())
        for key in ("copy_formats", "value_formats", "copy_contexts"):
            state[key] = {name: record._asdict() for name, record in state[key].items()}
        return {key: sorted(x) if isinstance(x, frozenset) else x for key, x in state.items()}

    def remove_phrases(self, phrases: Collection[Phrase]) -> Lexicon:
        """Without these names and synonyms of training, and without the names' inflections."""

        def is_removed(phrase: Phrase) -> bool:
            *first, last = phrase
            stems = ((*first, last[:-length]) for length in range(1, MAX_SUFFIX_LENGTH + 1))
            return phrase in phrases or any(
                x in phrases and self.entries.get(x) == self.entries[phrase] for x in stems
            )

        return replace(
            self,
            entries={x: values for x, values in self.entries.items() if not is_removed(x)},
            synonyms={x: word for x, word in self.synonyms.items() if x not in phrases},
            masked_names=self.masked_names.difference(phrases),
        )

    def find_listed_names(self, words: Phrase) -> list[EntityMention]:
        return [
            EntityMention(start, end, type_name, value, True)
            for start, end, values in self._entry_matcher.find_matches(words)
            for type_name, value in values.items()
        ]

    def correct_spelling(self, word: str) -> str:
        """The word of a listed name that `word` may be a misspelling of, or else `word`."""
        choices = self._words_by_initial.get(word[0]) if self.fuzzy else None
        return _find_closest_word(word, choices) if choices else word

    def replace_synonyms(self, tokens: Sequence[Token]) -> Sequence[Token]:
        """Merge each longest synonym that is no part of a listed name into one token."""
        if not self.synonyms:
            return tokens
        words, replaced = tuple(token.word for token in tokens), list(tokens)
        names, limit = self.find_listed_names(words), len(tokens)
        matches = self._synonym_matcher.find_matches(words)
        for start, end, word in sorted(matches, key=lambda match: (-match[1], match[0])):
            if end <= limit and not any(x.start <= start and end <= x.end for x in names):
                replaced[start:end] = [Token(word, tokens[start].start, tokens[end - 1].end)]
                limit = start
        return replaced

    def find_masked_names(self, words: Phrase) -> Iterator[tuple[int, int, None]]:
        return self._name_matcher.find_matches(words)

    @cached_property
    def text_formats(self) -> dict[str, CopyFormat]:
        return {name: format_ for name, format_ in self.copy_formats.items() if not format_.numeric}

    @cached_property
    def has_time_slots(self) -> bool:
        return any(format_.kind in ("time", "hour") for format_ in self.value_formats.values())

    @cached_property
    def _entry_matcher(self) -> PhraseMatcher[dict[str, str]]:
        return PhraseMatcher(self.entries)

    @cached_property
    def _synonym_matcher(self) -> PhraseMatcher[str]:
        return PhraseMatcher(self.synonyms)

    @cached_property
    def _name_matcher(self) -> PhraseMatcher[None]:
        return PhraseMatcher(dict.fromkeys(self.masked_names))

    @cached_property
    def _words_by_initial(self) -> dict[str, frozenset[str]]:
        words = sorted({word for phrase in self.entries for word in phrase if word.isalpha()})
        return {initial: frozenset(group) for initial, group in groupby(words, lambda x: x[0])}


@lru_cache(1 << 12)
def _find_closest_word(word: str, choices: frozenset[str]) -> str:
    return next(iter(get_close_matches(word, choices, 1, MIN_SIMILARITY)), word)


def is_number(word: str) -> bool:
    return word.removeprefix("-").replace(".", "", 1).isdecimal()
