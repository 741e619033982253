"""The probability that a sentence is in scope and that its form is right."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from xlsp.confidence.analysis import Analysis
from xlsp.confidence.cues import CueModel
from xlsp.confidence.polarity import PolarityModel
from xlsp.confidence.scope import ScopeFeatures, ScopeModel
from xlsp.lexicon.mentions import NUMBER_MASK
from xlsp.text.features import STEM_LENGTH

MIN_CONFIDENCE = 0.2  # the default threshold
# docs/confidence.md says how these were chosen.
SCOPE_WEIGHTS = ScopeFeatures(
    word_evidence=1.1, label_support=0.5, value_evidence=0.37, has_listed_name=3.3,
    known_bigrams=3.8, unknown_words=-0.7, novel_values=-0.8, closed_slot_surprisal=-0.6,
    replaced_keyword=-4.0, rejected_words=-1.5,
)  # fmt: skip
FOLD_COUNT, MAX_HELD_OUT = 10, 2_000
# The scope factor is one half at a low quantile of the held-out training scores, within limits. A
# small corpus has fewer paraphrases than its users, so the upper limit grows with its size.
SCOPE_QUANTILE, MIN_OFFSET, SMALL_LIMIT, LARGE_LIMIT, HALF_SIZE = 0.1, 3.0, 4.3, 8.5, 300
# With a multilingual encoder, the score is mostly the similarity to the nearest training sentence.
# It counts from a low quantile of training's own, within limits.
SIMILARITY_WEIGHT, WORDS_WEIGHT = 20.0, 0.5
SIMILARITY_QUANTILE, MIN_SIMILARITY, MAX_SIMILARITY = 0.03, 0.55, 0.65
SYNONYM_SIMILARITY = 0.85
CONFLICT_FACTOR = 0.15  # below the threshold, but it keeps such sentences in order
DROPPED_VALUE_RATE = 0.2  # of the wrong forms, that leave a value out
FOREIGN_NAME_FACTOR = 0.6  # a listed name may be an ordinary word too, which training cannot show
_NUMBER_STEMS = NUMBER_MASK, NUMBER_MASK[:STEM_LENGTH]


class Doubt(NamedTuple):
    """A factor of the confidence, with its cause and the tokens behind it."""

    factor: float
    cause: str
    token_indices: Sequence[int] = ()


@dataclass(frozen=True)
class ConfidenceEstimator:
    scope: ScopeModel
    cues: CueModel
    polarity: PolarityModel
    scope_offset: float = 0.0
    dropped_value_factor: float = 1.0
    similarity_offset: float = 0.0

    @classmethod
    def from_examples(
        cls, examples: Sequence[Analysis], rejected: Sequence[Analysis], polarity: PolarityModel
    ) -> ConfidenceEstimator:
        """Calibrate by cross-validation on `examples` and any out-of-scope ones, `rejected`."""
        scores, rejected_scores, dropped = [], [], []
        for fold in range(min(FOLD_COUNT, math.ceil(FOLD_COUNT * MAX_HELD_OUT / len(examples)))):
            model = ScopeModel.from_examples(_omit_fold(examples, fold), _omit_fold(rejected, fold))
            scores += [_score_scope(model, x) for x in examples[fold::FOLD_COUNT]]
            rejected_scores += [_score_scope(model, x) for x in rejected[fold::FOLD_COUNT]]
            dropped += [bool(model.find_dropped_values(x)) for x in examples[fold::FOLD_COUNT]]
        size = len(examples) / (len(examples) + HALF_SIZE)
        limit = SMALL_LIMIT + size * (LARGE_LIMIT - SMALL_LIMIT)
        if rejected_scores:
            limit = max(limit, np.quantile(rejected_scores, 1 - SCOPE_QUANTILE) + 2)
        offset = float(np.clip(np.quantile(scores, SCOPE_QUANTILE), MIN_OFFSET, limit))
        factor = min((sum(dropped) + 0.5) / (len(dropped) + 30) / DROPPED_VALUE_RATE, 1)
        models = ScopeModel.from_examples(examples, rejected), CueModel.from_examples(examples)
        return cls(*models, polarity, offset, factor, _fit_similarity_offset(examples, rejected))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> ConfidenceEstimator:
        models = {"scope": ScopeModel, "cues": CueModel, "polarity": PolarityModel}
        return cls(**state | {key: model(**state[key]) for key, model in models.items()})

    def estimate_confidence(self, analysis: Analysis, probability: float) -> float:
        """For a form that the model gives `probability`."""
        factors = [doubt.factor for doubt in self._find_conflicts(analysis)]
        return probability * self._estimate_scope(analysis, probability) * math.prod(factors)

    def explain_doubt(self, analysis: Analysis, probability: float) -> Doubt:
        """The main cause of a low confidence."""
        scope = self._estimate_scope(analysis, probability)
        conflict = next(self._find_conflicts(analysis), None)
        if conflict and conflict.factor < 1 and (conflict.token_indices or scope > MIN_CONFIDENCE):
            return conflict
        cause = "out of scope" if scope <= probability else "several forms are likely"
        indices = [] if analysis.is_foreign else self.scope.find_unexplained(analysis)
        return Doubt(min(scope, probability), cause, indices)

    def _estimate_scope(self, analysis: Analysis, probability: float) -> float:
        score = 0.0
        if not analysis.is_foreign:
            lacks_keyword = self.cues.lacks_keyword(analysis)
            score = _score_scope(self.scope, analysis, lacks_keyword) - self.scope_offset
        if analysis.similarity is not None:
            score *= WORDS_WEIGHT
            score += SIMILARITY_WEIGHT * (analysis.similarity - self.similarity_offset)
        return 1 / (1 + math.exp(min(-score, 700)) / (probability + 0.02))

    def _find_conflicts(self, analysis: Analysis) -> Iterator[Doubt]:
        if indices := self.polarity.find_conflicts(analysis):
            yield Doubt(CONFLICT_FACTOR, "the best form lacks a negation or reversal", indices)
        if indices := self.scope.find_dropped_values(analysis):
            factor = self.dropped_value_factor
            stems = {word.stem for word in analysis.words if word.token_index in indices}
            if analysis.is_foreign and stems.isdisjoint(_NUMBER_STEMS):
                factor = max(factor, FOREIGN_NAME_FACTOR)
            yield Doubt(factor, "the best form leaves out a value", indices)
        if analysis.is_foreign:
            return
        if indices := self.cues.find_ignored_words(analysis):
            yield Doubt(CONFLICT_FACTOR, "the best form ignores a word", indices)
        if (analysis.similarity or 0) > SYNONYM_SIMILARITY and self.scope.find_unexplained(
            analysis
        ):
            return  # the encoder may know a new word as a synonym
        if labels := self.cues.find_unsupported_labels(analysis):
            yield Doubt(CONFLICT_FACTOR, f"no word expresses the best form's {labels[0]}")


def _fit_similarity_offset(examples: Sequence[Analysis], rejected: Sequence[Analysis]) -> float:
    own, other = ([x.similarity for x in group if x.similarity] for group in (examples, rejected))
    if not own:
        return MIN_SIMILARITY
    limit = max(MAX_SIMILARITY, np.quantile(other or [0], 1 - SCOPE_QUANTILE))
    return float(np.clip(np.quantile(own, SIMILARITY_QUANTILE), MIN_SIMILARITY, limit))


def _omit_fold(examples: Sequence[Analysis], fold: int) -> list[Analysis]:
    return [example for index, example in enumerate(examples) if index % FOLD_COUNT != fold]


def _score_scope(model: ScopeModel, analysis: Analysis, lacks_keyword: bool = False) -> float:
    return math.sumprod(SCOPE_WEIGHTS, model.extract_features(analysis, lacks_keyword))
