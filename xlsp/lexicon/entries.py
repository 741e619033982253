"""Giving effect to the entries of `data.lexicon`: names, and synonyms of functions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from xlsp.errors import XlspError
from xlsp.lexicon.copying import CopyFormat
from xlsp.lexicon.lexicon import Entry, is_number
from xlsp.lexicon.mentions import Phrase, PhraseMatcher
from xlsp.logical_forms.terms import unquote_atom

RECALL_WEIGHT = 0.25  # β² of the F-score that picks a function's word: precision counts most


def score_cue(joint_count: int, word_count: int, function_count: int) -> float:
    """The F-score of a word as a predictor of a function, up to a constant factor."""
    return joint_count / (word_count + RECALL_WEIGHT * function_count)


class EntryError(XlspError):
    """The reason why a lexicon entry can't be used."""


@dataclass(frozen=True)
class EntryResolver:
    entries: Sequence[Entry]
    formats: Mapping[str, CopyFormat]  # of every type of name
    atoms: Mapping[str, Mapping[str, str]]  # each training name's atom by type, by unquoted text
    peers: Mapping[str, Collection[str]]  # the types that take the same names as each type
    has_declared_types: bool
    sentences: Sequence[Phrase]
    carrier_words: Container[str]
    functions: Sequence[Collection[str]]  # of each sentence's form, constants included

    def resolve_name(self, entry: Entry) -> dict[str, str]:
        """Return the atom that `entry` names in each type, or none if it names a function."""
        text = unquote_atom(entry.value)
        if entry.type and entry.type in self.formats:
            return {entry.type: self.atoms.get(text, {}).get(entry.type, entry.value)}
        if text not in self.atoms and text in self._examples_by_function:
            return {}
        if entry.type and self.has_declared_types:
            raise EntryError(f"{entry.type} is not a type of name: use {', '.join(self.formats)}")
        # Without signatures, a type is a label: entries that share it go to the same slots.
        seen = self.atoms.get(text) or self._types_by_label.get(entry.type or "")
        peers = {peer for name in seen or () for peer in self.peers.get(name, ())}
        types = {
            name
            for name, format_ in self.formats.items()
            if (format_.numeric == is_number(text) or name in (seen or ()))
            and (not seen or name in peers or name in seen)
        }
        if not types:
            kind = "number" if is_number(text) else "name"
            raise EntryError(f"no training form has it, and no function takes a {kind}")
        atoms = {
            name: self.formats[name]._replace(case="typed").format_atom(text) for name in types
        }
        return {name: atoms[name] for name in self.formats if name in types} | dict(
            self.atoms.get(text, {})
        )

    def resolve_synonym(self, phrase: Phrase, entry: Entry) -> str:
        """Return the training word that best predicts the function that `entry` names."""
        function = unquote_atom(entry.value)
        examples, matcher = self._examples_by_function[function], PhraseMatcher({phrase: True})
        uses = [i for i, words in enumerate(self.sentences) if any(matcher.find_matches(words))]
        if 2 * len(examples.intersection(uses)) < len(uses):
            raise EntryError(f"most training sentences with that phrase don't have {function}")
        joint_counts = Counter(word for i in sorted(examples) for word in self._word_sets[i])
        if not joint_counts:
            raise EntryError(f"no training word stands for {function}")
        size, counts = len(examples), self._word_counts
        return max(joint_counts, key=lambda x: score_cue(joint_counts[x], counts[x], size))

    @cached_property
    def _examples_by_function(self) -> dict[str, set[int]]:
        examples = defaultdict(set)
        for index, functions in enumerate(self.functions):
            for function in functions:
                examples[unquote_atom(function)].add(index)
        return dict(examples)

    @cached_property
    def _types_by_label(self) -> dict[str, set[str]]:
        types: dict[str, set[str]] = defaultdict(set)
        for entry in self.entries:
            if entry.type:
                types[entry.type].update(self.atoms.get(unquote_atom(entry.value), ()))
        return types

    @cached_property
    def _word_sets(self) -> list[list[str]]:
        return [
            [x for x in dict.fromkeys(words) if x in self.carrier_words] for words in self.sentences
        ]

    @cached_property
    def _word_counts(self) -> Counter[str]:
        return Counter(word for words in self._word_sets for word in words)
