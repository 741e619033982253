"""The scorer of `model=best`: a BiLSTM scores words and spans, for units that share features."""

from collections.abc import Mapping
from typing import NamedTuple, cast

import numpy as np
import torch
from jaxtyping import Float, Int
from numpy import ndarray
from torch import Tensor, nn
from torch.nn.functional import embedding, linear, normalize, pad

from xlsp.chart.potentials import PATTERNS, Potentials, RulePotentials
from xlsp.chart.spans import copy_to_device
from xlsp.logical_forms.units import Unit
from xlsp.scorers.base import (
    MAX_DENSE_UNITS,
    InitialWeights,
    Scorer,
    ScorerConfig,
    cache_in_inference,
)
from xlsp.scorers.batch import COPIED, Batch
from xlsp.scorers.encoder import Encoder
from xlsp.scorers.features import FeatureBags, FeatureMatrix, list_unit_features
from xlsp.scorers.pretrained import PretrainedEncoder
from xlsp.scorers.pruning import MAX_EXACT_UNITS, index_triggered_states
from xlsp.scorers.vocabulary import UNKNOWN, Vocabulary

ROLE_COUNT = 3  # of a word: a node's own, and the first and the last of its span
SPAN_WIDTH = 64
EMBEDDING_NORM = 0.7  # of a unit's cross-lingual embedding; its feature vector has norm 1
SHARED_TRANSITION_WEIGHT = 0.5  # of transitions between features, against those between units
TRANSITION_RANK = 32


class StateWeights(NamedTuple):
    """The weights of some states, and of some slots: sums over their features."""

    states: Int[ndarray, " state"]  # sorted
    slots: Int[ndarray, " slot"]
    features: FeatureBags
    roles: Float[Tensor, "role_and_state width"]
    role_biases: Float[Tensor, " role_and_state"]
    span_output: Float[Tensor, "state span_width"]
    pattern: Float[Tensor, "state pattern"]
    transition: Float[Tensor, "state slot"]


class BiLstmScorer(Scorer):
    """Every score is learned for the features of units. A unit's score is their weighted sum.

    In a flat model and beyond `MAX_DENSE_UNITS`, the transitions between features have low rank, as
    in a TD-PCFG, and a word scores a unit only through its vector. Beyond that size, no table at
    all is quadratic.
    """

    uses_unit_embeddings = supports_pruning = True
    unit_embeddings: Float[Tensor, "unit rank"]

    def __init__(
        self,
        vocabulary: Vocabulary,
        config: ScorerConfig,
        pretrained: PretrainedEncoder | None = None,
    ) -> None:
        super().__init__(vocabulary, config)
        shape, self.is_dense = self.shape, self.shape.units <= MAX_DENSE_UNITS
        self.is_low_rank = config.is_flat or not self.is_dense
        features = {x: list_unit_features(x, config.is_flat) for x in vocabulary.grammar.units}
        slots = [[(x, side) for x in features[unit]] for unit, side in self.slots]
        self.state_features = FeatureMatrix(features.values())
        self.slot_features = FeatureMatrix([*slots, ["root"]])
        self.triggered_states = index_triggered_states(vocabulary)
        self.register_buffer("unit_embeddings", torch.zeros(shape.units, config.rank))

        size = len(self.state_features.columns) + config.rank
        slot_size = len(self.slot_features.columns)
        word_count = 0 if self.is_low_rank else len(vocabulary.words) + 1
        self.emission = nn.Parameter(torch.zeros(word_count, size))
        self.pattern = nn.Parameter(torch.zeros(size, PATTERNS))
        row_count = shape.states if self.is_dense else 1  # else only a bias for each slot
        self.transition = nn.Parameter(torch.zeros(row_count, shape.slots))
        if self.is_low_rank:
            self.child_factors = nn.Parameter(torch.zeros(size, TRANSITION_RANK))
            factors = torch.randn(slot_size, TRANSITION_RANK) / TRANSITION_RANK**0.5
            self.slot_factors = nn.Parameter(factors)
        else:
            self.shared_transition = nn.Parameter(torch.zeros(size, slot_size))
        self.copying = nn.Parameter(torch.zeros(shape.names))
        self.encoder = Encoder(vocabulary, config, pretrained)
        self.roles = nn.Linear(self.encoder.width, ROLE_COUNT * size)
        self.span_ends = nn.Linear(self.encoder.width, 2 * SPAN_WIDTH)
        self.span_output = nn.Linear(SPAN_WIDTH, size, bias=False)
        for weight in (*self.roles.parameters(), self.span_output.weight):
            nn.init.zeros_(weight)

    def initialize_weights(self, initial: InitialWeights) -> None:
        if (rows := initial.unit_embeddings) is not None:
            self.unit_embeddings.copy_(EMBEDDING_NORM * normalize(rows - rows.mean(0), dim=1))
        if self.encoder.pretrained:
            self.encoder.pretrained.model.load_state_dict(initial.encoder_state)
        if self.is_low_rank:
            return
        # Without this prior, the network predicts a rare function from its sentences' other words.
        triggers, features = self.vocabulary.triggers, self.state_features
        untriggered = torch.tensor([not triggers.match_word(x) for x in self.vocabulary.words])
        for function in initial.link_rates.keys() & features.columns.keys():
            rates = torch.from_numpy(initial.link_rates[function])
            prior = self.config.settings.alignment_bonus * rates * untriggered
            self.emission[1:, features.columns[function]] = prior / features.get_max_weight(
                function
            )

    def penalize_edges(self, penalties: Mapping[tuple[Unit, Unit], float]) -> None:
        if self.is_dense:  # else a single edge has no weight
            super().penalize_edges(penalties)

    def get_parameter_groups(self) -> dict[str, list[nn.Parameter]]:
        groups, pretrained = super().get_parameter_groups(), self.encoder.pretrained
        own = set(pretrained.parameters() if pretrained else ())
        groups["encoder"] = [p for p in groups["network"] if p in own and p.requires_grad]
        # Few steps see any one word, as few see a single feature. Pretrained vectors move slowly.
        if not (self.config.is_format_7 or self.config.settings.vectors):
            tables = self.encoder.words.weight, self.encoder.ngrams.weight, self.encoder.shapes
            vectors = [cast(nn.Parameter, table) for table in tables if table is not None]
            groups["table"] += vectors
            own.update(vectors)
        groups["network"] = [p for p in groups["network"] if p not in own]
        return groups

    def get_word_vectors(self) -> Tensor:
        return self.encoder.words.weight

    def get_unit_vectors(self) -> Tensor:
        units = np.arange(self.shape.units)
        features = self.state_features.select_rows(units, self.device)
        return self._sum_features(self.roles.weight.chunk(ROLE_COUNT)[0], units, features)

    def forward(self, batch: Batch) -> Potentials:
        spans, units, settings = batch.spans, batch.shape.units, self.config.settings
        if batch.states is None or (self.shape.units <= MAX_EXACT_UNITS and not self.training):
            weights = self._compute_all_weights()
        else:
            weights = self._compute_weights(np.unique(batch.states), np.unique(batch.slots))

        def add_boundaries(first: Tensor, last: Tensor) -> Tensor:
            return first.index_select(0, spans.first) + last.index_select(0, spans.last)

        words = self.encoder(batch)
        roles = linear(words, weights.roles, weights.role_biases).unflatten(1, (ROLE_COUNT, -1))
        hidden = self.encoder.dropout(add_boundaries(*self.span_ends(words).chunk(2, 1)).relu())
        lexical = self._score_words(batch, weights)
        if batch.states is None:
            rules, span = self._build_shared_rules(weights), linear(hidden, weights.span_output)
        else:
            columns = spans.to_tensor(np.searchsorted(weights.states, batch.states))
            token_columns = columns.index_select(0, spans.token_sentence)
            roles = roles.gather(2, token_columns[:, None].expand(-1, ROLE_COUNT, -1))
            lexical = lexical.gather(1, token_columns)
            rules = self._build_sentence_rules(batch, weights, columns)
            span = spans.multiply_by_sentence(hidden, embedding(columns, weights.span_output).mT)
        emission, first, last = roles.unbind(1)
        emission, span = emission + lexical, span + add_boundaries(first, last)
        if settings.span_dropout:  # so that the words' own scores have to suffice
            kept = span.new_full((spans.batch_size, 1), 1 - settings.span_dropout)
            kept = kept.bernoulli() if self.training else kept
            span = span * kept.index_select(0, spans.sentence)
        if not self.shape.names:
            return Potentials(spans, rules, emission, span.detach()[:, :0], span, batch.states)

        span, name = span.split_with_sizes([units, self.shape.names], 1)
        name = name + spans.sum_tokens(emission[:, units:]) + self.copying * (batch.names == COPIED)
        name = self.mask_names(batch, name)
        return Potentials(spans, rules, emission[:, :units], name, span, batch.states)

    def _score_words(self, batch: Batch, weights: StateWeights) -> Float[Tensor, "token state"]:
        """The part of an emission that depends on the word alone."""
        bonus = np.zeros((len(batch.word_ids), self.shape.states), np.float32)
        for row, stems in enumerate(x for sentence in batch.sentences for x in sentence.triggers):
            for stem in stems:
                if stem in self.triggered_states:
                    bonus[row][self.triggered_states[stem]] = self.config.settings.trigger_bonus
        scores = batch.spans.to_tensor(bonus.take(weights.states, 1)).to(weights.roles.dtype)
        if self.is_low_rank:
            return scores
        rows = embedding(batch.words, self.emission, UNKNOWN, sparse=batch.has_sparse_gradients)
        return scores + self._sum_features(rows.T, weights.states, weights.features).T

    @cache_in_inference
    def _build_shared_rules(self, weights: StateWeights) -> RulePotentials:
        return self.build_rules(weights.pattern[: self.shape.units], weights.transition)

    def _build_sentence_rules(
        self, batch: Batch, weights: StateWeights, columns: Int[Tensor, "batch state"]
    ) -> RulePotentials:
        slots = batch.spans.to_tensor(np.searchsorted(weights.slots, batch.slots))
        cells = columns[:, :, None] * len(weights.slots) + slots[:, None]
        transition = weights.transition.flatten().index_select(0, cells.flatten()).view_as(cells)
        pattern = embedding(columns[:, : batch.shape.units], weights.pattern)
        return self.build_rules(pattern, transition, batch)

    @cache_in_inference
    def _compute_all_weights(self) -> StateWeights:
        return self._compute_weights(np.arange(self.shape.states), np.arange(self.shape.slots))

    def _compute_weights(self, states: ndarray, slots: ndarray) -> StateWeights:
        features = self.state_features.select_rows(states, self.device)
        slot_features = self.slot_features.select_rows(slots, self.device)

        def sum_features(table: Tensor) -> Tensor:
            return self._sum_features(table, states, features)

        if self.config.rank:
            roles = torch.cat(list(map(sum_features, self.roles.weight.chunk(ROLE_COUNT))))
        else:  # the same in one operation, whose gradient needs no copy
            roles = features.tile_rows(ROLE_COUNT, len(self.pattern)).sum_rows(self.roles.weight)
        narrow = [self.roles.bias.view(ROLE_COUNT, -1).T, self.span_output.weight, self.pattern]
        summed = sum_features(torch.cat(narrow, 1))
        biases, span_output, pattern = summed.split([ROLE_COUNT, SPAN_WIDTH, PATTERNS], 1)
        transition: Tensor = self.transition
        if self.is_low_rank:
            shared = sum_features(self.child_factors) @ slot_features.sum_rows(self.slot_factors).T
        else:
            shared = slot_features.sum_rows(sum_features(self.shared_transition).T).T
        if self.is_dense and len(states) < self.shape.states:
            transition = transition.index_select(0, copy_to_device(states, self.device))
        if len(slots) < self.shape.slots:
            transition = transition.index_select(1, copy_to_device(slots, self.device))
        transition = transition.add(shared, alpha=SHARED_TRANSITION_WEIGHT)
        return StateWeights(
            states, slots, features, roles, biases.T.flatten(), span_output, pattern, transition
        )

    def _sum_features(
        self, table: Float[Tensor, "feature n"], states: ndarray, features: FeatureBags
    ) -> Float[Tensor, "state n"]:
        if not self.config.rank:
            return features.sum_rows(table)
        sparse, dense = table.split([len(self.state_features.columns), self.config.rank])
        embeddings = pad(self.unit_embeddings, (0, 0, 0, self.shape.names))
        embeddings = embeddings.index_select(0, copy_to_device(states, self.device))
        return features.sum_rows(sparse).addmm(embeddings, dense)
