"""Learning a lexicon: linking the atoms of the training forms to the phrases that name them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import regex

from xlsp.lexicon.copying import find_affixes, strip_affixes
from xlsp.lexicon.lexicon import Entry, is_number
from xlsp.lexicon.mentions import Phrase
from xlsp.lexicon.value_slots import locate_tokens
from xlsp.logical_forms.terms import unquote_atom
from xlsp.text.tokenizer import Tokenizer
from xlsp.text.value_formats import ValueFormat, choose_value_format
from xlsp.text.values import Value, find_values

MIN_VALUE_SHARE = 1 / 3  # of a slot's atoms, that a format must reproduce
# What is copied as text if the sentences spell it: a postcode, or "room 5".
_CODE = regex.compile(r"^['\"]\d{5}|\p{L}{3}")
MAX_PHRASE_LENGTH = 4  # tokens, of a phrase that is learned from co-occurrence
MIN_CONSTANT_FREQUENCY = 15  # mean occurrences of a slot's atoms, from which they can be constants
MIN_SPELLED_SHARE = 0.85  # of those occurrences, from which they are names all the same
MIN_OPEN_VALUES = 5  # a slot with fewer values holds constants, unless the sentences spell them


class Atom(NamedTuple):
    """An occurrence of an atom in a training form."""

    example_index: int
    category: Hashable  # its type, or its argument slot while types are unknown
    value: str


class EntitySpan(NamedTuple):
    start: int
    end: int
    is_literal: bool  # the tokens spell the atom
    value: Value | None = None  # or they are this typed value
    value_format: ValueFormat | None = None


type Links = dict[Atom, EntitySpan]
type PhraseIndex = dict[Phrase, set[int]]  # the examples that contain each phrase


class EntityLinker:
    """If `ambiguous`, one phrase can be an alias of several atoms: 'texas' and 'tx'."""

    def __init__(
        self, texts: Sequence[str], tokenizer: Tokenizer, entries: Sequence[Entry], ambiguous: bool
    ) -> None:
        self.texts, self.tokenizer, self.ambiguous_aliases = texts, tokenizer, ambiguous
        self.tokens = list(map(tokenizer.tokenize_text, texts))
        self.words = [tuple(token.word for token in tokens) for tokens in self.tokens]
        self.entries = [(tokenizer.split_words(entry.phrase), entry) for entry in entries]
        self.aliases: dict[str, list[Phrase]] = defaultdict(list)
        for phrase, entry in sorted(self.entries, key=lambda pair: -len(pair[0])):
            if phrase:
                self.aliases[unquote_atom(entry.value)].append(phrase)
        self._values: dict[int, Sequence[Value]] = {}
        self._value_spans: dict[Atom, list[EntitySpan]] = {}
        self._affixes: dict[Hashable, tuple[str, str]] = {}  # by category

    def select_names(self, atoms: Sequence[Atom], is_format_7: bool = False) -> list[Atom]:
        """Of the atoms of untyped forms, those that are names and not constants.

        Unless `is_format_7`, a few frequent atoms that sentences often paraphrase are constants,
        and a sentence need not spell the affixes that all the atoms of a slot have.
        """
        values: dict[Hashable, Counter[str]] = defaultdict(Counter)
        for _, category, value in atoms:
            values[category][value] += 1
        if not is_format_7:
            self._affixes = {category: find_affixes(counts) for category, counts in values.items()}
        match_counts = Counter(atom[1:] for atom in atoms if any(self._match_spans(atom)))

        def is_closed(category: Hashable, counts: Counter[str]) -> bool:
            match_count = sum(match_counts[category, value] for value in counts)
            is_frequent = counts.total() >= MIN_CONSTANT_FREQUENCY * len(counts)
            return is_frequent and match_count < MIN_SPELLED_SHARE * counts.total()

        closed = {x for x, counts in values.items() if not is_format_7 and is_closed(x, counts)}

        def is_name(category: Hashable, value: str) -> bool:
            counts = values[category]
            if unquote_atom(value) in self.aliases:
                return True
            if category in closed:
                return False
            if 2 * match_counts[category, value] > counts[value]:  # `all` in `state(all)` is none
                return len(counts) > 1 or unquote_atom(value) != value or is_number(value)
            return len(counts) >= MIN_OPEN_VALUES and 2 * counts[value] <= counts.total()

        names = {atom[1:] for atom in atoms if is_name(atom.category, atom.value)}
        names.update(atom[1:] for atom in self._value_spans)
        if self.ambiguous_aliases:
            named = {value for _, value in names}
            names |= {
                x[1:]
                for x in atoms
                if x.value in named and len(values[x.category]) > 1 and x.category not in closed
            }
        selected = [atom for atom in atoms if atom[1:] in names]
        return selected if is_format_7 else self._drop_repetitions(selected)

    def locate_mentions(self, atom: Atom, span: EntitySpan) -> list[int]:
        """The first token of each mention of an `atom` that is linked to `span`."""
        words, phrase = self.words[atom.example_index], self.get_phrase(atom, span)
        starts = {i for i in range(len(words)) if words[i : i + len(phrase)] == phrase}
        return sorted(starts | {match.start for match in self._match_spans(atom)})

    def link_atoms(self, atoms: Sequence[Atom], allow_singletons: bool) -> Links:
        """Find each atom's phrase: its spelling, a listed alias, or the one that best predicts it.

        With `allow_singletons`, that may be a phrase that occurs in only one sentence.
        """
        matches = [(x, span) for x in dict.fromkeys(atoms) for span in self._match_spans(x)]
        links = _assign_spans({}, sorted(matches, key=lambda pair: pair[1].end - pair[1].start))
        if all(atom in links for atom in atoms):
            return links
        index = self._index_phrases({})
        links = _assign_spans(links, self._infer_spans(atoms, links, index, allow_singletons))
        if not self.ambiguous_aliases:
            return links
        links = self._trim_spans(links)
        names = {self.get_phrase(*link) for link in links.items()}
        index = {x: examples for x, examples in self._index_phrases(links).items() if x in names}
        return _assign_spans(links, self._infer_spans(atoms, links, index, allow_singletons))

    def match_values(self, atoms: Sequence[Atom]) -> None:
        """Choose a format for each category whose atoms are typed values, and find their spans."""
        by_category: dict[Hashable, list[Atom]] = defaultdict(list)
        for atom in dict.fromkeys(atoms) if self.tokenizer.languages else ():
            by_category[atom.category].append(atom)
        for members in by_category.values():
            numeric = [atom for atom in members if any(map(str.isdecimal, atom.value))]
            samples = [(x.value, self.find_values(x.example_index)) for x in numeric]
            if not (format_ := choose_value_format(samples)):
                continue
            spans = {x: found for x in numeric if (found := self._match_values(x, format_))}
            literal_count = sum(any(self._match_phrases(atom)) for atom in numeric)
            others = Counter(atom.value for atom in members if atom not in spans)
            default_count = max(others.values(), default=0)  # of `null`, for example
            min_count = MIN_VALUE_SHARE * (len(members) - default_count * (len(spans) > 2))
            if len(spans) >= max(literal_count - len(spans) // 10, min_count):
                is_literal = literal_count >= len(spans)
                if not (is_literal and all(_CODE.search(atom.value) for atom in spans)):
                    self._value_spans |= spans

    def find_values(self, example_index: int) -> Sequence[Value]:
        text = self.texts[example_index]
        if example_index not in self._values:
            language = self.tokenizer.choose_language(text)
            self._values[example_index] = find_values(text, language) if language else ()
        return self._values[example_index]

    def get_phrase(self, atom: Atom, span: EntitySpan) -> Phrase:
        return self.words[atom.example_index][span.start : span.end]

    def _drop_repetitions(self, atoms: Sequence[Atom]) -> list[Atom]:
        """Keep as many of a form's equal atoms as its sentence has matches, and at least one."""
        counts: Counter[tuple[int, str]] = Counter()
        kept = []
        for atom in dict.fromkeys(atoms):
            counts[key := (atom.example_index, atom.value)] += 1
            if counts[key] == 1 or counts[key] <= len({x.start for x in self._match_spans(atom)}):
                kept.append(atom)
        return kept

    def _infer_spans(
        self, atoms: Sequence[Atom], links: Links, index: PhraseIndex, allow_singletons: bool
    ) -> list[tuple[Atom, EntitySpan]]:
        """The phrases that mostly co-occur with an unlinked atom, best first.

        A sentence where the atom is linked is no evidence: "the" also co-occurs with "the USA".
        """
        unlinked = dict.fromkeys(atom for atom in atoms if atom not in links)
        occurrences: dict[str, set[int]] = defaultdict(set)
        for atom in unlinked:
            occurrences[atom.value].add(atom.example_index)
        candidates = []
        for atom in unlinked:
            words = self.words[atom.example_index]
            aliases = ["".join(x) for x in (self._spell_atom(atom), *self._get_aliases(atom))]
            for start, end in _enumerate_spans(len(words)):
                examples = index.get(words[start:end], set())
                joint_count = len(examples & occurrences[atom.value])
                is_supported = allow_singletons or joint_count > 1 or end - start == 1
                if 2 * joint_count >= len(examples) > 0 and is_supported:
                    text = "".join(words[start:end])
                    similarity = max(SequenceMatcher(None, text, x).ratio() for x in aliases)
                    score = joint_count / (len(examples) + 1) + similarity * (similarity > 0.6)
                    rank = -score, end - start, -len(text)
                    candidates.append((rank, atom, EntitySpan(start, end, is_literal=False)))
        return [candidate[1:] for candidate in sorted(candidates, key=lambda x: x[0])]

    def _trim_spans(self, links: Links) -> Links:
        """Drop an inferred phrase's outer words if they mostly occur outside names, such as "of" in
        "of Maine", unless they distinguish it from another: "north" in "North Dakota"."""
        outside = Counter(word for words in self.words for word in words)
        outside.subtract(word for link in links.items() for word in 2 * self.get_phrase(*link))

        def trim_span(atom: Atom, span: EntitySpan) -> EntitySpan:
            if (
                span.is_literal
                or span.value
                or self.get_phrase(atom, span) in self._get_aliases(atom)
            ):
                return span
            words = self.words[atom.example_index]
            indices = sorted(range(span.start, span.end), key=lambda i: outside[words[i]])
            spelling = self._spell_atom(atom) if self._affixes else ()
            kept = [i for i in indices if outside[words[i]] <= 0 or words[i] in spelling]
            kept = kept or indices[:1]
            return span._replace(start=min(kept), end=max(kept) + 1)

        trimmed = {atom: trim_span(atom, span) for atom, span in links.items()}
        keys = {x: (x.category, self.get_phrase(x, span)) for x, span in trimmed.items()}
        sense_counts = Counter(key for key, _ in {(key, x.value) for x, key in keys.items()})
        return links | {x: span for x, span in trimmed.items() if sense_counts[keys[x]] == 1}

    def _get_aliases(self, atom: Atom) -> Sequence[Phrase]:
        return self.aliases.get(unquote_atom(atom.value), ())

    def _spell_atom(self, atom: Atom) -> Phrase:
        text = strip_affixes(unquote_atom(atom.value), *self._affixes.get(atom.category, ("", "")))
        return self.tokenizer.split_words(text.replace("_", " "))

    def _match_values(self, atom: Atom, format_: ValueFormat) -> list[EntitySpan]:
        values = format_.find_matches(atom.value, self.find_values(atom.example_index))
        spans = (
            (locate_tokens(self.tokens[atom.example_index], format_.get_span(x)), x) for x in values
        )
        return [
            EntitySpan(span.start, span.stop, False, value, format_)
            for span, value in spans
            if span
        ]

    def _match_spans(self, atom: Atom) -> Iterable[EntitySpan]:
        return self._value_spans.get(atom) or self._match_phrases(atom)

    def _match_phrases(self, atom: Atom) -> Iterator[EntitySpan]:
        words, spelling = self.words[atom.example_index], self._spell_atom(atom)
        for phrase in filter(None, (*self._get_aliases(atom), spelling)):
            for start in range(len(words)):
                if words[start : start + len(phrase)] == phrase:
                    yield EntitySpan(start, start + len(phrase), phrase == spelling)

    def _index_phrases(self, links: Links) -> PhraseIndex:
        """Index the phrases that overlap none of the `links`."""
        index, linked = defaultdict(set), _collect_linked_tokens(links)
        for example_index, words in enumerate(self.words):
            for start, end in _enumerate_spans(len(words)):
                if linked[example_index].isdisjoint(range(start, end)):
                    index[words[start:end]].add(example_index)
        return index


def _assign_spans(links: Links, candidates: Iterable[tuple[Atom, EntitySpan]]) -> Links:
    """Greedily add each candidate whose atom and tokens are still unlinked."""
    links, linked = dict(links), _collect_linked_tokens(links)
    for atom, span in candidates:
        if atom not in links and linked[atom.example_index].isdisjoint(range(*span[:2])):
            links[atom] = span
            linked[atom.example_index].update(range(*span[:2]))
    return links


def _collect_linked_tokens(links: Links) -> dict[int, set[int]]:
    linked: dict[int, set[int]] = defaultdict(set)
    for atom, span in links.items():
        linked[atom.example_index].update(range(*span[:2]))
    return linked


def _enumerate_spans(length: int) -> Iterator[tuple[int, int]]:
    for start in range(length):
        for last in range(start, min(start + MAX_PHRASE_LENGTH, length)):
            yield start, last + 1
