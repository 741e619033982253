"""Features of a whole sentence and a whole candidate form.

In a hybrid tree a word is evidence only for the node that owns it, and a network fits a few hundred
examples without learning the rare words. The models here are too small for that, and are trained
apart from the chart, so each has to find those words.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from numpy import ndarray

from xlsp.alignment.ibm1 import MAX_TABLE_CELLS, build_count_matrix, fit_ibm1, index_items
from xlsp.alignment.matching import MatchingModel, list_alignable_functions
from xlsp.decoding.decoder import Candidate
from xlsp.logical_forms.units import Unit
from xlsp.reranking.classifier import extract_sentence_features, fit_classifier, number_occurrences
from xlsp.scorers.vocabulary import UNKNOWN, Sentence
from xlsp.text.features import NAME_MASK, stem_functions, stem_words

UNSEEN_LABEL_LOGIT = -8.0
type Units = tuple[Unit, ...]  # of a logical tree, in pre-order


class Features(NamedTuple):
    chart_score: float  # log P(form | sentence)
    classifier_score: float  # the summed logits of the form's labels
    ibm1_score: float  # log P(the sentence's stems | the form's functions)
    matching_score: float  # the same under a one-to-one alignment, as log-odds
    alignment_regret: float  # the most that one word would gain from another function
    node_count: float
    entity_tokens: float  # the tokens of listed names that the form uses
    copied_names: float  # less the unknown words that they cover
    unused_triggers: float  # the words that trigger some functions, but none in the form
    unseen_edges: float  # the parent-child pairs that no training tree has
    violations: float = 0.0  # the domain's count, which the reranker fills in


class FormDescription(NamedTuple):
    """What the features need of a tree, whatever its words and names."""

    functions: list[str]  # with "", to which null-aligned words are assigned
    labels: list[str]  # each occurrence of a function, and the top units
    edges: list[str]  # parent, slot and child


class _EncodedForm(NamedTuple):
    function_frequencies: Float[ndarray, " function"]
    labels: list[int]
    unseen_edges: int
    stems: frozenset[str]
    alignable_functions: list[str]


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
    sentence_features: list[str]
    labels: list[str]  # the first stands for any that training never saw
    functions: list[str]
    stems: list[str]
    edges: list[str]
    classifier: Float[ndarray, "sentence_feature label"]
    translation: Float[ndarray, "function stem"]  # P(stem | function)
    matching: MatchingModel

    def __post_init__(self) -> None:
        sizes = tuple(map(len, (self.sentence_features, self.labels, self.functions, self.stems)))
        if self.classifier.shape + self.translation.shape != sizes:
            raise ValueError("the reranker's tables don't fit its lists")

    @classmethod
    def from_examples(
        cls, sentences: Sequence[Sentence], trees: Sequence[Units], matching: MatchingModel
    ) -> FeatureExtractor:
        words, forms = [x.masked_words for x in sentences], list(map(describe_form, trees))
        functions, function_counts = build_count_matrix([form.functions for form in forms])
        labels, label_counts = build_count_matrix([form.labels for form in forms])
        rows = list(map(extract_sentence_features, words))
        features, feature_counts = build_count_matrix(rows, MAX_TABLE_CELLS // len(labels))
        rows = list(map(stem_words, words))
        stems, stem_counts = build_count_matrix(rows, MAX_TABLE_CELLS // len(functions))

        weights = np.pad(fit_classifier(feature_counts, label_counts.toarray()), ((0, 0), (1, 0)))
        weights[0, 0] = UNSEEN_LABEL_LOGIT
        edges = sorted({edge for form in forms for edge in form.edges})
        translation = fit_ibm1(function_counts, stem_counts).probabilities
        return cls(features, ["", *labels], functions, stems, edges, weights, translation, matching)

    def extract_features(
        self, sentence: Sentence, candidates: Sequence[Candidate]
    ) -> Float[ndarray, "candidate feature"]:
        words, word_ids = sentence.masked_words, sentence.word_ids
        stems, triggers = stem_words(words), list(filter(None, sentence.triggers))
        rows = self._look_up_items("sentence_features", extract_sentence_features(words))
        logits = self.classifier[rows].sum(0).tolist()
        forms = [self._encode_form(candidate.form.units) for candidate in candidates]
        frequencies = np.array([form.function_frequencies for form in forms])
        ibm1 = np.log(frequencies @ self.translation[:, self._look_up_items("stems", stems)]).sum(1)
        matching = self.matching.score_forms(stems, [form.alignable_functions for form in forms])

        def build_row(candidate: Candidate, form: _EncodedForm, *alignment: float) -> Features:
            mentions = candidate.form.mentions
            copied = [word_ids[x.start : x.end] for x in mentions if not x.listed]
            return Features(
                candidate.log_probability,
                sum([logits[label] for label in form.labels]),
                *alignment,
                len(candidate.form.units),
                sum([words[x.start : x.end].count(NAME_MASK) for x in mentions]),
                sum([1 - ids.count(UNKNOWN) for ids in copied]),
                sum(map(form.stems.isdisjoint, triggers)),
                form.unseen_edges,
            )  # type: ignore[call-arg]

        scores = (column.tolist() for column in (ibm1, *matching))
        return np.array(list(map(build_row, candidates, forms, *scores, strict=True)))

    def compute_regret(self, sentence: Sentence, candidate: Candidate) -> float:
        """The feature `alignment_regret` alone."""
        functions = list_alignable_functions(candidate.form.units)
        scores = self.matching.score_forms(stem_words(sentence.masked_words), [functions])
        return float(scores.regret[0])

    @cached_property
    def _encode_form(self) -> Callable[[Units], _EncodedForm]:
        @lru_cache(1 << 13)
        def encode_form(units: Units) -> _EncodedForm:
            form, labels = describe_form(units), self._indices["labels"]
            functions = self._look_up_items("functions", form.functions)
            return _EncodedForm(
                np.bincount(functions, minlength=len(self.functions)) / len(functions),
                [labels.get(label, 0) for label in form.labels],
                len(form.edges) - len(self._look_up_items("edges", form.edges)),
                stem_functions(form.functions),
                list_alignable_functions(units),
            )

        return encode_form

    def _look_up_items(self, field: str, items: Iterable[str]) -> list[int]:
        indices = self._indices[field]
        return [indices[item] for item in items if item in indices]

    @cached_property
    def _indices(self) -> dict[str, dict[str, int]]:
        fields = ("sentence_features", "labels", "functions", "stems", "edges")
        return {field: index_items(getattr(self, field)) for field in fields}


def describe_form(units: Units) -> FormDescription:
    described = list(map(_describe_unit, units))
    top = [f"{depth}:{unit.label}" for depth, unit in enumerate(described[:2])]
    top += [f"gives:{unit.type}" for unit in units[1:2]]
    functions, edges, open_slots = [], [], ["root"]
    for name, _, unit_functions, slots in described:
        functions += unit_functions
        edges.append(f"{open_slots.pop()}: {name}")
        open_slots += slots
    return FormDescription(["", *functions], number_occurrences(functions) + top, edges)


class _UnitDescription(NamedTuple):
    name: str
    label: str
    functions: list[str]
    slots: list[str]  # from the last to the first


@lru_cache(1 << 14)
def _describe_unit(unit: Unit) -> _UnitDescription:
    subwords = [x for x in unit.subwords if x not in unit.heads and x.isalpha()]
    slots = [f"{unit} #{side}" for side in reversed(range(len(unit.slots)))]
    return _UnitDescription(str(unit), unit.label, unit.heads + subwords, slots)
