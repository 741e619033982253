"""Redistributing probability among a decoder's candidates, by a linear model of their features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from numpy import ndarray

from xlsp.chart.forest import Beam
from xlsp.decoding.decoder import MAX_ALIGNMENTS, Candidate, Candidates, Decoder
from xlsp.domains.base import Domain
from xlsp.reranking.features import FeatureExtractor, Features
from xlsp.scorers.vocabulary import Sentence

# Fitted on held-out parts of the training sets of GeoQuery and Jobs.
DEFAULT_WEIGHTS = Features(
    chart_score=0.72, classifier_score=0.11, ibm1_score=0.04, matching_score=0.43,
    alignment_regret=0, node_count=-0.43, entity_tokens=1.8, copied_names=-1.85,
    unused_triggers=-0.23, unseen_edges=-1.6, violations=-4.7,
)  # fmt: skip
RERANK_BEAM, WIDE_BEAM = Beam(16, 5.0, MAX_ALIGNMENTS), Beam(64, 8.0, MAX_ALIGNMENTS)
# A greedy form is reranked below the first probability, or below the second if it is suspect.
RERANK_THRESHOLD, SUSPECT_THRESHOLD = 0.8, 0.99
MAX_REGRET = 2.2  # log-odds, above which a form is suspect
PRUNING_MARGIN = 4.0  # a log ratio: a form this far below the best is not validated
PRIOR_STDDEV = 0.4  # of a weight in tuning, as a fraction of its default
_VIOLATIONS = Features._fields.index("violations")
_WORDLESS = "chart_score", "node_count", "entity_tokens", "violations"  # for a foreign sentence
_LEXICAL = [index for index, name in enumerate(Features._fields) if name not in _WORDLESS]


@dataclass(frozen=True, eq=False)
class Reranker:
    weights: Features
    extractor: FeatureExtractor
    domain: Domain | None

    def rerank_candidates(self, decoder: Decoder) -> list[Candidates]:
        """Each sentence's greedy form and, if that is uncertain, its rescored competitors."""
        greedy, sentences = decoder.decode_greedy(), decoder.sentences
        results, uncertain = list(greedy), set(decoder.select_uncertain(greedy, RERANK_THRESHOLD))
        indices = [
            i
            for i in decoder.select_uncertain(greedy, SUSPECT_THRESHOLD)
            if i in uncertain or self._is_suspect(sentences[i], greedy[i])
        ]
        for beam in (RERANK_BEAM, WIDE_BEAM):
            if beam is WIDE_BEAM:
                indices = [i for i in indices if self._is_suspect(sentences[i], results[i])]
            for i, found in zip(indices, decoder.search_candidates(indices, beam), strict=True):
                results[i] = self._rescore_candidates(sentences[i], found | greedy[i])
        return results

    def compute_features(
        self, sentence: Sentence, candidates: Sequence[Candidate], margin: float = math.inf
    ) -> Float[ndarray, "candidate feature"]:
        """Validation is slow and only lowers a score, so it skips forms `margin` below the best."""
        table = self.extractor.extract_features(sentence, candidates)
        if sentence.is_foreign:
            table[:, _LEXICAL] = 0
        if self.domain:
            scores, best = (table @ self.weights).tolist(), -math.inf
            for i in sorted(range(len(scores)), key=scores.__getitem__, reverse=True):
                if scores[i] < best - margin:
                    break
                count = self.domain.count_violations(candidates[i].form.template)
                table[i, _VIOLATIONS] = count
                best = max(best, scores[i] + self.weights.violations * count)
        return table

    def tune_weights(self, lists: Sequence[tuple[Sentence, Sequence[Candidate], int]]) -> Features:
        """The MAP weights for held-out candidate lists, each with the index of its gold form."""
        from scipy.optimize import minimize  # slow to import
        from scipy.special import log_softmax

        # Padded to one array, in which a missing candidate has a score of -inf.
        size = len(lists), max((len(candidates) for _, candidates, _ in lists), default=1)
        tables, mask = np.zeros((*size, len(self.weights))), np.full(size, -math.inf)
        for table, row, (sentence, candidates, _) in zip(tables, mask, lists, strict=True):
            table[: len(candidates)] = self.compute_features(sentence, candidates)
            row[: len(candidates)] = 0
        gold = np.arange(len(lists)), np.array([index for *_, index in lists], np.int64)

        def compute_loss(scales: ndarray) -> float:
            prior, weights = np.square((scales - 1) / PRIOR_STDDEV).sum() / 2, scales * self.weights
            return float(prior - log_softmax(tables @ weights + mask, 1)[gold].sum())

        scales = minimize(compute_loss, np.ones(len(self.weights)), method="L-BFGS-B").x
        return Features(*(scales * self.weights).tolist())

    def _rescore_candidates(self, sentence: Sentence, candidates: Candidates) -> Candidates:
        """The `candidates` keep their total probability."""
        if len(candidates) == 1:
            return candidates
        table = self.compute_features(sentence, list(candidates.values()), PRUNING_MARGIN)
        scores, log_sum = table @ self.weights, np.logaddexp.reduce
        scores += min(log_sum(table[:, 0]), 0) - log_sum(scores)
        rescored = zip(scores.tolist(), candidates.values(), strict=True)
        return {form.key: Candidate(score, form) for score, (_, form) in rescored}

    def _is_suspect(self, sentence: Sentence, candidates: Candidates) -> bool:
        """Whether the best of `candidates` has a violation, or leaves a significant word unused."""
        if not self.domain:  # a wider search gains nothing then
            return False
        best = max(candidates.values(), key=lambda candidate: candidate.log_probability)
        if not sentence.is_foreign and self.extractor.compute_regret(sentence, best) > MAX_REGRET:
            return True
        return bool(self.weights.violations and self.domain.count_violations(best.form.template))
