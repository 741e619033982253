"""Whether a form has any hybrid tree over its sentence."""

from collections.abc import Sequence

import numpy as np
import torch

from xlsp.chart.forms import FormBatch, collect_states
from xlsp.chart.items import FormGrammar
from xlsp.chart.potentials import Potentials
from xlsp.scorers.base import Scorer, ScorerConfig
from xlsp.scorers.batch import MIN_COLUMNS, Batch, split_batches
from xlsp.scorers.pruning import select_best_states
from xlsp.scorers.vocabulary import Sentence, Vocabulary
from xlsp.settings import ModelSettings


class _UniformScorer(Scorer):
    supports_pruning = True

    def forward(self, batch: Batch) -> Potentials:
        zero = torch.zeros(())
        rules, names = self.build_rules(zero, zero, batch), self.mask_names(batch, zero)
        emission = zero.expand(len(batch.words), batch.shape.units)
        return Potentials(batch.spans, rules, emission, names, states=batch.states)


def check_derivability(
    vocabulary: Vocabulary,
    settings: ModelSettings,
    examples: Sequence[tuple[Sentence, Sequence[FormGrammar]]],
) -> list[bool]:
    """For each sentence and the trees of its form, in a grammar of those trees' units alone."""
    scorer, results = _UniformScorer(vocabulary, ScorerConfig(settings)), [False] * len(examples)
    shape = vocabulary.shape
    for chunk in split_batches([sentence for sentence, _ in examples], shape, MIN_COLUMNS):
        sentences, forms = zip(*(examples[i] for i in chunk), strict=True)
        scores = np.zeros((len(chunk), shape.units))
        states = select_best_states(shape, scores, (0, 0, 0), collect_states(forms))
        batch = Batch(vocabulary, sentences, scorer.device, states=states)
        encoded = FormBatch(batch.shape, batch.spans, forms, states=states)
        is_derivable = encoded.compute_log_sums(scorer(batch)).isfinite().tolist()
        for index, result in zip(chunk, is_derivable, strict=True):
            results[index] = result
    return results
