"""The interface of a scorer, with the grammar's constraints on its scores."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, ClassVar, Concatenate, NamedTuple, Self, cast

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from numpy import ndarray
from torch import Tensor, nn

from xlsp.alignment.ibm1 import index_items
from xlsp.chart.potentials import PATTERNS, WRAPS, Potentials, RulePotentials
from xlsp.errors import XlspError
from xlsp.logical_forms.units import Unit
from xlsp.scorers.batch import ABSENT, Batch, split_batches
from xlsp.scorers.pruning import Budgets, UnitPruner
from xlsp.scorers.slot_prior import SlotPrior
from xlsp.scorers.vocabulary import Sentence, Vocabulary
from xlsp.settings import ModelSettings

type LinkRates = Mapping[str, Float[ndarray, " word"]]  # by function: P(aligned with it | word)
MAX_DENSE_UNITS = 2_000  # beyond this, no table can have a cell for each pair of units
# Of flat models, with slots and without: their network and their priors count evidence twice.
SLOT_TEMPERATURE, INTENT_TEMPERATURE = 1.7, 2.2
OPEN_WORD_PENALTY = 20.0  # in parsing, for a form that leaves out a word of an open class
_BARE_XY, _BARE_XWY = 0, 2 * len(WRAPS)


@dataclass(frozen=True)
class ScorerConfig:
    """With the vocabulary, this determines the shapes of a scorer's tensors."""

    settings: ModelSettings
    J: int | None = None
    rank: int = 0
    encoder: dict[str, Any] | None = None  # a pretrained encoder's configuration and tokenizer
    budgets: Budgets | None = None  # of each kind of unit, if each sentence has its own grammar
    is_flat: bool = False  # its forms are labelled spans, or intents alone: none needs an alignment
    is_format_7: bool = False  # it resumes from a checkpoint of that format


class InitialWeights(NamedTuple):
    """What is known before training. A scorer uses any part of it."""

    unit_embeddings: Float[Tensor, "unit rank"] | None
    link_rates: LinkRates
    encoder_state: Mapping[str, Tensor]


def cache_in_inference[S: Scorer, **P, T](
    method: Callable[Concatenate[S, P], T],
) -> Callable[Concatenate[S, P], T]:
    """For a result that depends only on the weights: parsing computes it once after `eval()`."""

    @wraps(method)
    def get_cached(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if not torch.is_inference_mode_enabled():
            return method(self, *args, **kwargs)
        if method.__name__ not in self.inference_cache:
            self.inference_cache[method.__name__] = method(self, *args, **kwargs)
        return cast(T, self.inference_cache[method.__name__])

    return get_cached


class Scorer(nn.Module, ABC):
    """Computes the potentials of a batch: F in equations 2 and 3, term by term.

    It is an abstract class and not a `Protocol` because a protocol cannot extend `nn.Module`.
    """

    uses_unit_embeddings: ClassVar[bool] = False  # whether `rank` applies
    supports_pruning: ClassVar[bool] = False  # whether `forward` heeds `Batch.states`
    reads_foreign_text: ClassVar[bool] = False  # whether it parses languages that training lacks
    transition: Float[nn.Parameter, "#state slot"]  # every scorer has this table
    state_types: Int[Tensor, " state"]
    slot_types: Int[Tensor, " slot"]
    fits_slot: Bool[Tensor, "state_type slot_type"]
    pattern_mask: Float[Tensor, "unit pattern"]

    def __init__(self, vocabulary: Vocabulary, config: ScorerConfig) -> None:
        super().__init__()
        self.vocabulary, self.config, self.shape = vocabulary, config, vocabulary.shape
        if self.shape.units > MAX_DENSE_UNITS and not self.supports_pruning:
            raise XlspError(
                f"the forms have {self.shape.units:,} different units; "
                f"model={config.settings.name} takes {MAX_DENSE_UNITS:,}: use model=best"
            )
        self.pruner = UnitPruner(vocabulary, config.budgets) if config.budgets else None
        self.slot_prior = SlotPrior(vocabulary) if config.is_flat and vocabulary.top_codec else None
        self.inference_cache: dict[str, object] = {}
        grammar = vocabulary.grammar
        units = grammar.units[: self.shape.units]
        # The parent and side of each slot but the root, in the chart's order.
        self.slots = [(unit, 0) for unit in units if len(unit.slots) == 1]
        self.slots += [(unit, side) for side in (0, 1) for unit in units if len(unit.slots) == 2]
        slot_types = index_items(dict.fromkeys(unit.slots[side] for unit, side in self.slots))
        state_types, root = index_items(grammar.compatible_slots), len(slot_types)
        fits_slot = np.zeros((len(state_types), root + 1), bool)
        for row, slots in zip(fits_slot, grammar.compatible_slots.values(), strict=True):
            row[[slot_types[x] for x in slots if x in slot_types]] = True
            row[root] = not slots.isdisjoint(grammar.roots)
        tables = {
            "state_types": [state_types[unit.type] for unit in grammar.units],
            "slot_types": [*(slot_types[unit.slots[side]] for unit, side in self.slots), root],
            "fits_slot": fits_slot,
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.as_tensor(table), persistent=False)

        patterns = np.zeros((len(units), PATTERNS), bool)
        for allowed, unit in zip(patterns, units, strict=True):
            if vocabulary.top_codec and unit.is_intermediate:  # its parent has the words around it
                allowed[[_BARE_XY, _BARE_XWY]] = True
                continue
            allowed[: (1, len(WRAPS), PATTERNS)[len(unit.slots)]] = True
            if len(unit.slots) == 2 and grammar.is_unordered(unit):
                allowed.reshape(2, 2, len(WRAPS))[:, 1] = False
        self.register_buffer(
            "pattern_mask", torch.from_numpy(patterns).float().log(), persistent=False
        )

    @abstractmethod
    def forward(self, batch: Batch) -> Potentials: ...

    def embed_sentences(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Add `Sentence.vectors` and `similarity` where they are missing, if a scorer uses them."""
        return list(sentences)

    def embed_training_sentences(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """The same, called once before training."""
        return list(sentences)

    def create_batches(
        self, sentences: Sequence[Sentence], widening: int = 1
    ) -> Iterator[tuple[list[int], Batch]]:
        """For parsing: batches with their sentences' indices. `widening` multiplies the budgets."""
        pruner = self.pruner
        state_count = widening * sum(pruner.budgets) + self.shape.names if pruner else None
        for indices in split_batches(sentences, self.shape, state_count):
            own = [sentences[index] for index in indices]
            if not pruner:
                yield indices, Batch(self.vocabulary, own, self.device)
                continue
            first_pass = pruner.score_units(own)
            states = pruner.select_best(first_pass.relevance, widening)
            batch = Batch(self.vocabulary, own, self.device, states=states)
            batch.rule_priors = first_pass.build_rule_priors(batch.shape, states)
            yield indices, batch

    def predict_potentials(self, batch: Batch) -> Potentials:
        """For parsing: with the priors, and divided by the temperature."""
        potentials: Potentials = self(batch)
        if batch.rule_priors is not None:
            potentials.rules.transition.add_(batch.spans.to_tensor(batch.rule_priors))
        if (priors := self._compute_word_priors(batch)) is not None:
            spans, span = batch.spans, potentials.span
            own, first, last = spans.to_tensor(priors).unbind(1)
            if span is not None:
                span = span + first.index_select(0, spans.first) + last.index_select(0, spans.last)
            potentials = potentials._replace(emission=potentials.emission + own, span=span)
        is_shared = potentials.rules.pattern.dim() == 2
        rules = self._prepare_shared_rules(potentials.rules) if is_shared else None
        return potentials.map_scores(self._prepare_scores, rules)

    def _compute_word_priors(self, batch: Batch) -> Float[ndarray, "token role unit"] | None:
        """What parsing adds for a token as a unit's own word, as its first and as its last."""
        if self.slot_prior:
            return self.slot_prior.score_words(batch)
        if not (placeholders := self.vocabulary.lexicon.open_classes.placeholders):
            return None
        priors = np.zeros((len(batch.word_ids), 3, batch.shape.units), np.float32)
        is_open = [x.word in placeholders for sentence in batch.sentences for x in sentence.tokens]
        priors[is_open, 0] = -OPEN_WORD_PENALTY
        return priors

    @cache_in_inference
    def _prepare_shared_rules(self, rules: RulePotentials) -> RulePotentials:
        """The kernels keep their closure with them, so that it too is computed once."""
        return rules.map_scores(self._prepare_scores)

    def _prepare_scores(self, scores: Tensor) -> Tensor:
        return scores if self.temperature == 1 else scores / self.temperature

    @property
    def temperature(self) -> float:
        factor = SLOT_TEMPERATURE if self.slot_prior else INTENT_TEMPERATURE
        return self.config.settings.temperature * (factor if self.config.is_flat else 1)

    def initialize_weights(self, initial: InitialWeights) -> None:
        """Called once before training, with gradients disabled."""

    def get_parameter_groups(self) -> dict[str, list[nn.Parameter]]:
        """By learning rate: "table" for single features' weights, "network" and "encoder"."""
        tables = [table for table in self.parameters(recurse=False) if table.numel()]
        return {"table": tables, "network": [p for x in self.children() for p in x.parameters()]}

    def get_trained_tensors(self) -> dict[str, Tensor]:
        """What training can change, detached: parameters, and buffers such as running means."""
        state = self.state_dict()
        weights = {
            f"weights.{k}": x.detach() for k, x in self.named_parameters() if x.requires_grad
        }
        return weights | {f"buffers.{k}": x for k, x in self.named_buffers() if k in state}

    def get_word_vectors(self) -> Float[Tensor, "word width"] | None:
        return None

    def get_unit_vectors(self) -> Float[Tensor, "unit width"] | None:
        """For the TensorBoard projector and the report's figure."""
        return None

    def train(self, mode: bool = True) -> Self:
        self.inference_cache = {}
        return super().train(mode)

    @cached_property
    def trained_parameters(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    @property
    def device(self) -> torch.device:
        return self.pattern_mask.device

    @property
    def transition_mask(self) -> Float[Tensor, "state slot"]:
        return self.fits_slot[self.state_types[:, None], self.slot_types].float().log()

    @torch.no_grad()
    def normalize_transitions(self) -> None:
        """Make each slot's transitions a uniform distribution. At zero, the many large trees would
        take all the probability, and waste the first epochs."""
        type_counts = self.state_types.bincount(minlength=len(self.fits_slot)).float()
        filler_counts = (type_counts @ self.fits_slot.float())[self.slot_types]
        self.transition.sub_(filler_counts.clamp(min=1).log())

    @torch.no_grad()
    def penalize_edges(self, penalties: Mapping[tuple[Unit, Unit], float]) -> None:
        """Lower the transition scores from some one-slot parents to some children."""
        states = self.vocabulary.grammar.state_indices  # a one-slot unit's is also its slot's index
        for (parent, child), penalty in penalties.items():
            self.transition[states[child], states[parent]] -= penalty

    def build_rules(
        self,
        pattern: Float[Tensor, "*batch unit pattern"],
        transition: Float[Tensor, "*batch state slot"],
        batch: Batch | None = None,
    ) -> RulePotentials:
        """These scores where the grammar allows them, and -inf elsewhere. They are for each
        sentence's own states, if `batch` has those."""
        shape, pattern_mask = self.shape, self.pattern_mask
        state_types, slot_types = self.state_types, self.slot_types
        if batch and batch.states is not None:
            states, slots = map(batch.spans.to_tensor, (batch.states, batch.slots))
            shape, pattern_mask = batch.shape, pattern_mask[states[:, : batch.shape.units]]
            state_types, slot_types = state_types[states], slot_types[slots]
        is_allowed = self.fits_slot[state_types[..., None], slot_types[..., None, :]]
        masked = pattern + pattern_mask, torch.where(is_allowed, transition, -math.inf)
        return RulePotentials(shape, self.vocabulary.grammar.max_chain, *masked)

    @staticmethod
    def mask_names(batch: Batch, scores: Float[Tensor, "span name"]) -> Float[Tensor, "span name"]:
        """These scores where a span is a mention, and -inf elsewhere."""
        return torch.where(batch.names != ABSENT, scores, -math.inf)
