"""The paper's scorer: sparse features (HT-d), unit embeddings (+o) and a window network (nn)."""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from xlsp.chart.potentials import PATTERNS, Potentials, RulePotentials
from xlsp.scorers.base import InitialWeights, Scorer, ScorerConfig, cache_in_inference
from xlsp.scorers.batch import COPIED, Batch
from xlsp.scorers.dropout import ByteDropout
from xlsp.scorers.vocabulary import UNKNOWN, Vocabulary
from xlsp.settings import NetworkSettings


class WindowNetwork(nn.Module):
    """G in equation 3: a score for each unit from the 2J + 1 words around a word."""

    def __init__(self, words: int, units: int, J: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.J, self.padding_id = J, words
        self.vectors = nn.Embedding(words + 1, settings.width)  # the last is padding
        self.dropout = ByteDropout(settings.dropout)
        self.hidden = nn.Linear((2 * J + 1) * settings.width, settings.hidden)
        self.output = nn.Linear(settings.hidden, units, bias=False)
        nn.init.normal_(self.vectors.weight, std=0.3)
        nn.init.zeros_(self.output.weight)  # G is zero initially

    def forward(self, batch: Batch) -> Float[Tensor, "token unit"]:
        # The sentences end to end, with J padding ids around each.
        lengths, tokens = batch.spans.lengths, np.arange(len(batch.word_ids))
        starts = tokens + self.J * np.arange(len(lengths)).repeat(lengths)
        padded = np.full(starts[-1] + 2 * self.J + 1, self.padding_id)
        padded[starts + self.J] = batch.word_ids
        windows = padded[starts[:, None] + np.arange(2 * self.J + 1)]
        vectors = self.vectors(batch.spans.to_tensor(windows)).flatten(1)
        scores: Tensor = self.output(self.dropout(self.hidden(self.dropout(vectors)).tanh()))
        return scores


class PaperScorer(Scorer):
    """`J=None` leaves out the window network, and `rank=0` the embeddings."""

    uses_unit_embeddings = True
    unit_embeddings: Float[Tensor, "unit rank"]

    def __init__(self, vocabulary: Vocabulary, config: ScorerConfig) -> None:
        super().__init__(vocabulary, config)
        settings, J, rank = config.settings, config.J, config.rank
        shape, words = self.shape, len(vocabulary.words) + 1
        copied = shape.names if vocabulary.lexicon.copy_formats else 0
        self.emission = nn.Parameter(torch.zeros(words, shape.units))
        self.pattern = nn.Parameter(torch.zeros(shape.units, PATTERNS))
        self.transition = nn.Parameter(torch.zeros(shape.units, shape.slots))
        self.cross_lingual = nn.Parameter(torch.zeros(words, rank))
        self.copy = nn.Parameter(torch.zeros(words, copied))
        self.register_buffer("unit_embeddings", torch.zeros(shape.units, rank))
        self.window = None if J is None else WindowNetwork(words, shape.units, J, settings)

    def initialize_weights(self, initial: InitialWeights) -> None:
        if initial.unit_embeddings is not None:
            self.unit_embeddings.copy_(initial.unit_embeddings)

    def get_word_vectors(self) -> Tensor | None:
        return self.window.vectors.weight if self.window else None

    def get_unit_vectors(self) -> Tensor | None:
        return self.unit_embeddings if self.unit_embeddings.numel() else None

    def forward(self, batch: Batch) -> Potentials:
        emission = embedding(batch.words, self.emission, UNKNOWN)
        if self.cross_lingual.numel():
            weights = embedding(batch.words, self.cross_lingual, UNKNOWN)
            emission = emission.addmm(weights, self.unit_embeddings.T)
        if self.window:
            emission = emission + self.window(batch)

        # A listed name scores 0, and so does the transition to it. A copied one scores by word.
        name = emission.new_zeros(())
        if self.copy.numel():
            name = batch.spans.sum_tokens(embedding(batch.words, self.copy))
            name = name * (batch.names == COPIED)
        return Potentials(batch.spans, self._get_rules(), emission, self.mask_names(batch, name))

    @cache_in_inference
    def _get_rules(self) -> RulePotentials:
        return self.build_rules(self.pattern, pad(self.transition, (0, 0, 0, self.shape.names)))
