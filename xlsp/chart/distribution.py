"""The chart as a distribution over hybrid trees, for potentials of any origin."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.autograd.functional import jvp
from torch.distributions import Distribution
from torch.distributions.constraints import Constraint

from xlsp.chart.forest import GREEDY, Beam, Derivation, search_forests
from xlsp.chart.forms import FormBatch
from xlsp.chart.items import FormGrammar, encode_sentences
from xlsp.chart.partition import compute_log_totals
from xlsp.chart.potentials import PATTERNS, Potentials, RulePotentials, Shape
from xlsp.chart.reference import compute_inside
from xlsp.chart.semiring import COUNTING, LOG, MAX
from xlsp.chart.spans import SpanFilter, Spans


class Marginals(NamedTuple):
    word: Float[Tensor, "batch n unit"]  # P(the word is one of the unit's own)
    span: Float[Tensor, "batch first last state"]  # expected nodes of a state over exactly a span


class HybridTreeCRF(Distribution):
    """P(hybrid tree | sentence), proportional to the exponential of the tree's summed scores.

    States are the units, in the order of `arity`, and then the names. -inf forbids a thing.
    With a `batch` axis on `pattern`, `transition` or `root`, each sentence has rules of its own.

    Args:
        arity: each unit's number of slots, 0, 1 or 2.
        emission: a word as one of a unit's own.
        pattern: a unit's arrangement of words and children, numbered as in `potentials`.
        transition: a parent's first or second slot filled by a state.
        root: a state at the root.
        lengths: the sentences' lengths, if they are padded.
        name: a name over the span from its first word to its last.
        span: a unit over such a span, unless the node is wordless (pattern X).
        chain: the most wordless nodes in a row.
        keep: given arrays of starts, ends and sentence lengths, the spans that nodes may cover.
    """

    arg_constraints: ClassVar[dict[str, Constraint]] = {}
    has_rsample = True

    # Marginals are gradients, so the tensors kept here must not be inference tensors.
    @torch.inference_mode(False)
    def __init__(
        self,
        arity: Sequence[int],
        emission: Float[Tensor, "batch n unit"],
        pattern: Float[Tensor, "*batch unit 16"],
        transition: Float[Tensor, "*batch unit 2 state"],
        root: Float[Tensor, "*batch state"],
        lengths: Sequence[int] | Int[Tensor, " batch"] | None = None,
        name: Float[Tensor, "batch n n name"] | None = None,
        span: Float[Tensor, "batch n n unit"] | None = None,
        chain: int = 3,
        keep: SpanFilter | None = None,
    ) -> None:
        batch, n, units = emission.shape
        name = emission.new_zeros(batch, n, n, 0) if name is None else name
        unary, leaves, binary = ([u for u, x in enumerate(arity) if x == k] for k in (1, 0, 2))
        shape = Shape(len(unary), len(leaves), len(binary), name.shape[-1])
        sizes = [n] * batch if lengths is None else [int(length) for length in lengths]
        if not shape.units == len(arity) == units:
            raise ValueError(f"arity must give 0, 1 or 2 for each of the {units} units")
        if len(sizes) != batch or not all(0 < size <= n for size in sizes):
            raise ValueError(f"lengths must be {batch} numbers from 1 to {n}")
        rules = {
            "pattern": (pattern, (units, PATTERNS)),
            "transition": (transition, (units, 2, shape.states)),
            "root": (root, (shape.states,)),
        }
        for label, (table, axes) in rules.items():
            if table.shape not in (axes, (batch, *axes)):
                raise ValueError(
                    f"{label} must have shape {axes} or {(batch, *axes)}, not {tuple(table.shape)}"
                )
        if any(table.shape != axes for table, axes in rules.values()):
            pattern, transition, root = (x.expand(batch, *axes) for x, axes in rules.values())
        if keep and span is None:
            span = emission.new_zeros(()).expand(batch, n, n, units)

        # The chart orders states kind by kind.
        order = [*unary, *leaves, *binary, *range(units, shape.states)]
        slots = transition[..., unary + binary, 0, :], transition[..., binary, 1, :]
        transition = torch.cat([*slots, root[..., None, :]], -2)[..., order].mT
        spans = Spans(sizes, emission.device, keep)
        cells = spans.sentence, spans.start, spans.start + spans.width - 1
        potentials = Potentials(
            spans,
            RulePotentials(shape, chain, pattern[..., order[:units], :], transition),
            emission[spans.token_sentence, spans.token_position][:, order[:units]],
            name[cells],
            None if span is None else span[cells][:, order[:units]],
            np.tile(order, (batch, 1)),
        )
        self._set_potentials(potentials, n, shape.units)

    @classmethod
    def from_potentials(cls, potentials: Potentials, unit_count: int | None = None) -> Self:
        """For scores in the chart's own layout. If each sentence has a subset of a grammar's
        units, `unit_count` is the whole grammar's."""
        crf = cls.__new__(cls)
        unit_count = unit_count or potentials.rules.shape.units
        crf._set_potentials(potentials, potentials.spans.max_length, unit_count)
        return crf

    def _set_potentials(self, potentials: Potentials, padded_length: int, unit_count: int) -> None:
        super().__init__(torch.Size([potentials.spans.batch_size]), validate_args=False)
        self.potentials = potentials
        self._padded_length, self._unit_count = padded_length, unit_count

    @property
    def log_partition(self) -> Float[Tensor, " batch"]:
        """log Z, the denominator of equation 1."""
        return self._log_totals.to(self.potentials.emission.dtype)

    @property
    def recognized(self) -> Bool[Tensor, " batch"]:
        """Whether each sentence has any hybrid tree."""
        return self._log_totals > -math.inf

    @cached_property
    def count(self) -> Float[Tensor, " batch"]:
        """The number of hybrid trees, in float64: exact up to 2**53."""
        return compute_inside(self.potentials.map_scores(Tensor.double), COUNTING)

    @cached_property
    def max(self) -> Float[Tensor, " batch"]:
        """The best tree's score."""
        return compute_inside(self.potentials, MAX)

    @cached_property
    def argmax(self) -> list[Derivation | None]:
        """Each sentence's best tree (equation 7), or None if it has none."""
        return [trees[0] if trees else None for trees in self.topk(1)]

    @cached_property
    def marginals(self) -> Marginals:
        return self._compute_marginals(lambda scores: scores)

    def topk(self, k: int) -> list[list[Derivation]]:
        """Each sentence's `k` best trees, best first, or as many as it has."""
        results = search_forests(self.potentials, None, Beam(k), maximize=True)
        return [
            [Derivation(nodes, min(share + best - log_z, 0.0)) for nodes, share in trees]
            for (best, trees), log_z in zip(results, self._log_totals.tolist(), strict=True)
        ]

    def search(
        self, beam: Beam = GREEDY, sentences: Sequence[int] | None = None
    ) -> list[list[Derivation]]:
        """The trees that a beam finds down the chart of sums, best first, for each of `sentences`
        or for all. Where the beam merges a form's alignments, `log_prob` is their sum."""
        results = search_forests(self.potentials, sentences, beam)
        if sentences is None and not torch.is_grad_enabled():
            log_totals = np.array([result.log_total for result in results])
            self._log_totals = self.potentials.spans.to_tensor(log_totals)
        return [result.trees for result in results]

    def sample(self, count: int | Sequence[int] = 1) -> list[list[Derivation]]:  # type: ignore[override]
        """`count` exact and independent samples for each sentence that has a tree."""
        count = count if isinstance(count, int) else math.prod(count)
        results = search_forests(self.potentials, None, sample_count=count)
        return [result.trees[:count] for result in results]

    def rsample(self, temperature: float = 1.0) -> Marginals:  # type: ignore[override]
        """A differentiable perturb-and-parse sample: Gumbel noise, then a softened max.

        It tends to the indicators of one tree as the temperature falls. Noise on the potentials,
        not on whole trees, makes it approximate; `sample` is exact.
        """

        def perturb_scores(scores: Tensor) -> Tensor:
            return (scores - torch.empty_like(scores).exponential_().log()) / temperature

        return self._compute_marginals(perturb_scores)

    def log_prob(  # type: ignore[override]
        self, forms: FormBatch | Sequence[FormGrammar | Sequence[int]]
    ) -> Float[Tensor, " form"]:
        """log P(form | sentence), summed over alignments (equation 1).

        A form is its states in pre-order, one for each sentence. A `FormGrammar` also says where
        each name may lie, and a `FormBatch` may have any number of forms for a sentence.
        """
        if not isinstance(forms, FormBatch):
            pairs = zip(forms, self.potentials.spans.lengths.tolist(), strict=True)
            forms = self.encode_forms([[self._allow_any_names(*pair)] for pair in pairs])
        log_z = self._log_totals.nan_to_num(nan=math.nan, neginf=0)
        if list(forms.sentences) != list(range(len(log_z))):
            log_z = log_z[self.potentials.spans.to_tensor(np.array(forms.sentences, np.int64))]
        log_prob = forms.compute_log_sums(self.potentials) - log_z
        # Rounding can exceed 0. Subtracting the excess leaves the gradient as it is.
        return (log_prob - log_prob.detach().clamp(min=0)).to(self.potentials.emission.dtype)

    def encode_forms(
        self, forms: Sequence[Sequence[FormGrammar]], sentences: Sequence[int] | None = None
    ) -> FormBatch:
        """For `log_prob`: forms, each as all the trees that write it, of these sentences."""
        spans, rules, *_, states = self.potentials
        return FormBatch(rules.shape, spans, forms, sentences, states)

    def entropy(self) -> Float[Tensor, " batch"]:
        """log Z less the expected score, which is log Z's derivative as all scores are scaled."""

        def compute_log_z(extra: Tensor) -> Tensor:
            scaled = self.potentials.map_scores(
                lambda x: x.double() + extra * x.nan_to_num(neginf=0)
            )
            return compute_inside(scaled, LOG).nan_to_num(neginf=0)

        differentiable = torch.is_grad_enabled()
        with torch.inference_mode(False):
            zero = self.potentials.emission.new_zeros(())
            total, expected = jvp(compute_log_z, zero, zero + 1, create_graph=differentiable)
        entropy: Tensor = (total - expected).to(zero.dtype)
        return entropy

    @cached_property
    def _log_totals(self) -> Float[Tensor, " batch"]:
        return compute_log_totals(self.potentials, encode_sentences(self.potentials.spans))

    def _allow_any_names(self, form: FormGrammar | Sequence[int], length: int) -> FormGrammar:
        if isinstance(form, FormGrammar):
            return form
        names = [node for node, state in enumerate(form) if state >= self._unit_count]
        spans = [(node, i, j) for node in names for j in range(length + 1) for i in range(j)]
        return FormGrammar([int(state) for state in form], spans)

    def _compute_marginals(self, transform: Callable[[Tensor], Tensor]) -> Marginals:
        differentiable, (spans, rules, *_, states) = torch.is_grad_enabled(), self.potentials
        shape = rules.shape
        with torch.inference_mode(False), torch.enable_grad():
            given = self.potentials.map_scores(lambda scores: transform(scores).double().clone())
            word = torch.zeros_like(given.emission, requires_grad=True)
            node = word.new_zeros(spans.row_count, shape.states + shape.unary, requires_grad=True)
            span, name, wordless = node.split([shape.units, shape.names, shape.unary], 1)
            probed = given._replace(
                emission=given.emission + word,
                name=given.name + name,
                span=span if given.span is None else given.span + span,
            )
            log_z = compute_inside(probed, LOG, wordless).sum()
            word, node = torch.autograd.grad(log_z, (word, node), create_graph=differentiable)
        word, node = (x.to(self.potentials.emission.dtype) for x in (word, node))
        node, wordless = node.split([shape.states, shape.unary], 1)
        node = node + torch.nn.functional.pad(wordless, (0, shape.states - shape.unary))

        batch, n, units = spans.batch_size, self._padded_length, self._unit_count
        all_states = np.tile(np.arange(shape.states), (batch, 1))
        columns = spans.to_tensor(all_states if states is None else states)
        tokens = spans.token_sentence[:, None], spans.token_position[:, None]
        cells = (x[:, None] for x in (spans.sentence, spans.start, spans.start + spans.width - 1))
        return Marginals(
            word.new_zeros(batch, n, units).index_put(
                (*tokens, columns[spans.token_sentence, : shape.units]), word
            ),
            node.new_zeros(batch, n, n, units + shape.names).index_put(
                (*cells, columns[spans.sentence]), node
            ),
        )
