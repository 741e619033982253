"""Finding the words that negate or reverse a sentence, and that its form doesn't account for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from xlsp.confidence.analysis import Analysis, Marker
from xlsp.confidence.word_lists import ANTONYM, NEGATOR, load_word_lists
from xlsp.text.features import split_function_name

MIN_OPERATOR_RATE = 0.4  # of a label's examples, that have a negator or that have a reverser
MIN_PRECISION = 0.6  # of a word's examples, that have the label that it expresses
FREE_TEXT_WORDS = 3  # a slot that had a value of this length may contain anything
ROOT_LENGTH = 4  # characters, so that "unlocked" is the opposite of "locks"


@dataclass(frozen=True)
class PolarityModel:
    languages: list[str]
    operators: dict[str, list[str]]  # by kind of marker: the labels that express any of them
    idioms: dict[str, list[str]]  # by `Marker.context`: the labels that express it only there
    meanings: dict[str, str]  # the label that a word expresses, if there is one
    cooccurrences: dict[str, list[str]]  # the labels that occur with a word that has an opposite
    free_text_slots: list[str]

    @classmethod
    def from_examples(
        cls, examples: Sequence[Analysis], labels: Iterable[str], languages: list[str]
    ) -> PolarityModel:
        """The names of the grammar's `labels` count too: `exclude` negates, in any language."""
        lists = load_word_lists(*languages, "en")
        names = {label: split_function_name(label) for label in labels}
        operators: dict[str, set[str]] = defaultdict(set)
        for label, subwords in names.items():
            for _, _, kind, _ in lists.find_markers(subwords):
                operators[kind].add(label)

        totals = Counter(label for example in examples for label in set(example.labels))
        marked = [(x, example) for example in examples for x in example.markers if not x.word.slot]
        distinct = {
            (x.kind, label, id(example)) for x, example in marked for label in example.labels
        }
        counts = Counter(key[:2] for key in distinct)
        idioms: dict[str, set[str]] = defaultdict(set)
        for marker, example in marked:
            kind = marker.kind
            rate, label = max((counts[kind, x] / (totals[x] + 1), x) for x in example.labels)
            if rate >= MIN_OPERATOR_RATE and counts[kind, label] > 1:
                operators[kind].add(label)
            elif operators[kind].isdisjoint(example.labels):
                idioms[marker.context].add(label)

        table: dict[str, Counter[str]] = defaultdict(Counter)  # by word; "" counts its examples
        for example in examples:
            for term in _list_terms(example):
                table[term].update({"", *example.labels})
        meanings = {word: label for label, subwords in names.items() for word in subwords[-1:]}
        for term, row in table.items():
            label = max(sorted(row), key=lambda x: row[x] ** 2 / totals[x] if x else 0)
            if row[label] >= MIN_PRECISION * row[""] and row[label] > 1:
                meanings[term] = label
        lengths = Counter((id(x), word.slot) for x in examples for word in x.words if word.slot)
        free_text = {slot for (_, slot), count in lengths.items() if count >= FREE_TEXT_WORDS}
        free_text |= {x.word.slot for example in examples for x in example.markers if x.word.slot}
        return cls(
            languages,
            _sort_values(operators),
            _sort_values(idioms),
            meanings,
            _sort_values({term: row.keys() & meanings.values() for term, row in table.items()}),
            sorted(free_text),
        )

    def find_conflicts(self, analysis: Analysis) -> list[int]:
        """The indices of the tokens whose negation or opposite meaning the form lacks."""
        labels, terms, conflicts = analysis.labels, _list_terms(analysis), []
        conflicts += [index for index in terms.values() if index in analysis.reversed_tokens]
        for term, index in terms.items() if analysis.may_be_native else ():
            for opposite, label in self.find_opposites(term):
                if label in labels and opposite not in terms:
                    conflicts.append(index)
        counts: dict[str, int] = {}
        for marker in analysis.markers:
            if not self._is_exempt(marker, labels, analysis.is_foreign):
                count = counts[marker.phrase] = counts.get(marker.phrase, 0) + 1
                operator_count = sum(map(labels.count, self.operators.get(marker.kind, ())))
                if operator_count < (count if marker.kind == NEGATOR else 1):
                    conflicts += marker.token_indices
        return conflicts

    def _is_exempt(self, marker: Marker, labels: list[str], is_foreign: bool) -> bool:
        if marker.kind == ANTONYM or marker.word.is_listed:
            return True
        idioms = self.idioms.get(marker.context) or self.idioms.get(marker.phrase, [])
        if is_foreign:  # it may be a translation of any idiom
            idioms = [label for group in self.idioms.values() for label in group]
        return marker.word.slot in self.free_text_slots or any(x in labels for x in idioms)

    @cached_property
    def find_opposites(self) -> Callable[[str], list[tuple[str, str]]]:
        """A word's known opposites, each with a label that it expresses and the word doesn't."""
        lists, by_root = load_word_lists(*self.languages), defaultdict(list)
        for word in self.meanings:
            by_root[word[:ROOT_LENGTH]].append(word)

        @lru_cache(1 << 14)
        def find_opposites(word: str) -> list[tuple[str, str]]:
            return [
                (known, self.meanings[known])
                for opposite in lists.list_opposites(word)
                for known in by_root.get(opposite[:ROOT_LENGTH], ())
                if _share_root(known, opposite)
                and self.meanings[known] not in self.cooccurrences.get(word, ())
            ]

        return find_opposites


def _share_root(first: str, second: str) -> bool:
    """Whether two words differ at most in a short inflection."""
    length = max(ROOT_LENGTH, max(len(first), len(second)) - 3)
    return first[:length] == second[:length]


def _list_terms(analysis: Analysis) -> dict[str, int]:
    """The words outside values, and the antonyms of unspaced scripts, with their tokens."""
    terms = {word.text: word.token_index for word in analysis.words if not word.slot}
    markers = (x for x in analysis.markers if x.kind == ANTONYM and not x.word.slot)
    return terms | {marker.phrase: marker.word.token_index for marker in markers}


def _sort_values(table: dict[str, set[str]]) -> dict[str, list[str]]:
    return {key: sorted(values) for key, values in sorted(table.items()) if values}
