"""HT-g (Lu et al., 2008): multinomial transitions, patterns and emissions."""

import torch
from torch import Tensor, nn

from xlsp.chart.potentials import Potentials
from xlsp.scorers.base import Scorer, ScorerConfig
from xlsp.scorers.batch import COPIED, Batch
from xlsp.scorers.vocabulary import UNKNOWN, Vocabulary


class GenerativeScorer(Scorer):
    """Its scores are log-probabilities, so a hybrid tree's score is log P(sentence, form, tree).

    Words are emitted independently, with no term for how many there are. A name type chooses
    uniformly among its phrases.
    """

    def __init__(self, vocabulary: Vocabulary, config: ScorerConfig) -> None:
        super().__init__(vocabulary, config)
        self.emission = nn.Parameter(torch.zeros(len(vocabulary.words) + 1, self.shape.units))
        self.pattern = nn.Parameter(torch.zeros_like(self.pattern_mask))
        self.transition = nn.Parameter(torch.zeros_like(self.transition_mask))
        entries = vocabulary.lexicon.entries.values()
        phrases = [1 + sum(name in types for types in entries) for name in vocabulary.name_types]
        self.register_buffer("name", -torch.tensor(phrases).float().log(), persistent=False)
        self.name: Tensor
        self.estimate_probabilities(smoothing=1.0)

    def forward(self, batch: Batch) -> Potentials:
        unseen = self.emission.detach()[UNKNOWN].mean() * batch.spans.width[:, None]
        name = self.name + unseen * (batch.names == COPIED)
        rules = self.build_rules(self.pattern, self.transition)
        emission = self.emission.index_select(0, batch.words)
        return Potentials(batch.spans, rules, emission, self.mask_names(batch, name))

    @torch.no_grad()
    def estimate_probabilities(self, smoothing: float) -> None:
        """The M step: turn the expected counts in `.grad` into smoothed relative frequencies."""
        for table, mask, axis in (
            (self.emission, torch.zeros_like(self.emission), 0),
            (self.pattern, self.pattern_mask, 1),
            (self.transition, self.transition_mask, 0),
        ):
            counts = torch.zeros_like(table) if table.grad is None else table.grad
            logs = (counts + max(smoothing, 1e-9)).log() + mask
            table.copy_(logs.log_softmax(axis).nan_to_num(neginf=0))
