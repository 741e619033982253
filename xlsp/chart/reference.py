"""The recurrence in plain PyTorch: the definition, for every semiring, device and derivative."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import pad

from xlsp.chart import recurrence
from xlsp.chart.equations import Axis, Dimensions, Equation, Rows, Table, View
from xlsp.chart.potentials import CORES, WRAPS, Potentials
from xlsp.chart.semiring import Semiring

type Block = Float[Tensor, "#batch row column"]
_NEED_EARLIER_STEP = {Rows.PREFIX, Rows.SUFFIX, Rows.LEFT, Rows.SHORTER_CHAIN}


def compute_inside(
    potentials: Potentials,
    semiring: Semiring,
    wordless: Float[Tensor, "span unary"] | None = None,
) -> Float[Tensor, " batch"]:
    """The semiring sum over each sentence's hybrid trees.

    `wordless` is a score for each wordless node, by which their marginals can be had.
    """
    spans, chart = potentials.spans, _Chart(potentials, semiring)
    for depth in range(potentials.rules.chain + 1):
        chart.evaluate(recurrence.build_closure_equations(), depth, potentials.rules.shape.states)
    if wordless is not None:
        chart.wordless = chart.unpack_spans(wordless)
    for level in range(spans.max_length):
        chart.evaluate(
            recurrence.build_span_equations(potentials.span is not None),
            level,
            spans.max_length - level,
        )
    slots = chart.blocks[recurrence.SLOT.table]
    roots = torch.stack([block[:, 0, -1] for block in slots], 1)
    return roots.gather(1, spans.to_tensor(spans.lengths - 1)[:, None])[:, 0]


class _Chart:
    """Each table as a list of padded blocks: one for each width, or each length of chain."""

    def __init__(self, potentials: Potentials, semiring: Semiring) -> None:
        spans, rules, shape = potentials.spans, potentials.rules, potentials.rules.shape
        self.spans, self.rules, self.semiring = spans, rules, semiring
        self.dimensions = Dimensions(1, *shape)
        self.wordless: list[Block] | None = None

        pattern, transition = (x if x.dim() == 3 else x[None] for x in potentials.get_tables()[:2])
        simple, binary = pattern.split([shape.unary + shape.leaves, shape.binary], 1)
        cores = binary.unflatten(2, (len(CORES), len(WRAPS))).unbind(2)
        pattern = torch.cat([simple[..., : len(WRAPS)], *cores], 1).mT.flatten(1)[:, None]
        emission = potentials.emission.new_full(
            (spans.batch_size, spans.max_length, shape.units), -math.inf
        ).index_put((spans.token_sentence, spans.token_position), potentials.emission)
        binary = emission[..., shape.unary + shape.leaves :]
        emission = torch.cat([emission, *[binary] * (len(CORES) - 1)], 2)

        self.blocks: dict[Table, list[Block]] = defaultdict(list)
        self.blocks[recurrence.PATTERN.table] = [semiring.convert_scores(pattern)]
        self.blocks[recurrence.TRANSITION.table] = [semiring.convert_scores(transition)]
        self.blocks[recurrence.EMISSION.table] = [semiring.convert_scores(emission)]
        self.blocks[recurrence.NAME.table] = self.unpack_spans(potentials.name)
        if potentials.span is not None:
            self.blocks[recurrence.SPAN.table] = self.unpack_spans(potentials.span)

    def unpack_spans(self, scores: Float[Tensor, "span column"]) -> list[Block]:
        spans, n = self.spans, self.spans.max_length
        padded = scores.new_full((n, spans.batch_size, n, scores.shape[1]), -math.inf)
        padded = padded.index_put((spans.width - 1, spans.sentence, spans.start), scores)
        weights = self.semiring.convert_scores(padded)
        return [block[:, : n - level] for level, block in enumerate(weights)]

    def evaluate(self, equations: Sequence[Equation], step: int, row_count: int) -> None:
        """Add the block for `step` to each table that the equations define."""
        semiring, [emission] = self.semiring, self.blocks[recurrence.EMISSION.table]
        for table in {equation.target.table for equation in equations}:
            batch_size = len(emission) if table.axis is Axis.SPAN else 1
            size = batch_size, row_count, table.column_count.evaluate(self.dimensions)
            self.blocks[table].append(emission.new_full(size, semiring.zero))
        for equation in equations:
            is_recursive = any(factor.rows in _NEED_EARLIER_STEP for factor in equation.factors)
            if equation.is_base_case if step else is_recursive:
                continue
            product, blocks = self._multiply(equation, step), self.blocks[equation.target.table]
            start = equation.target.start.evaluate(self.dimensions)
            margins = start, blocks[step].shape[2] - start - product.shape[2]
            blocks[step] = semiring.add(blocks[step], pad(product, margins, value=semiring.zero))

    def _multiply(self, equation: Equation, step: int) -> Block:
        semiring = self.semiring
        factors = [self._read(factor, step) for factor in equation.factors]
        if self.wordless and equation.target == recurrence.SLOT:
            return self._sum_scored_chains(factors[0], self.wordless[step])
        if equation.is_matrix_product:
            return semiring.matmul(factors[0], factors[1][:, : factors[0].shape[2]])
        product = reduce(semiring.multiply, factors)
        return semiring.sum(product, 0) if product.dim() > 3 else product

    def _read(self, view: View, step: int) -> Tensor:
        blocks, row_count = self.blocks[view.table], self.spans.max_length - step
        match view.rows:
            case Rows.SAME:
                rows = blocks[step if view.table.axis in (Axis.SPAN, Axis.CHAIN) else 0]
            case Rows.PREFIX:
                rows = blocks[step - 1][:, :-1]
            case Rows.SUFFIX:
                rows = blocks[step - 1][:, 1:]
            case Rows.FIRST:
                rows = blocks[0][:, :row_count]
            case Rows.LAST:
                rows = blocks[0][:, step:]
            case Rows.LEFT:
                rows = torch.stack([block[:, :row_count] for block in blocks[:step]])
            case Rows.RIGHT:
                rows = torch.stack([block[:, -row_count:] for block in blocks[:step][::-1]])
            case Rows.SHORTER_CHAIN:
                rows = blocks[step - 1]
            case Rows.LONGEST_CHAIN:
                rows = blocks[-1]
        start, count = (x.evaluate(self.dimensions) for x in (view.start, view.column_count))
        return rows.narrow(-1, start, count)

    def _sum_scored_chains(self, state: Block, wordless: Block) -> Block:
        """The slots, where wordless nodes have weights by span, which rules out the closure."""
        semiring, unary = self.semiring, self.rules.shape.unary
        [transition] = self.blocks[recurrence.TRANSITION.table]
        [pattern] = self.blocks[recurrence.PATTERN.table]
        wordless = semiring.multiply(pattern[..., :unary], wordless)
        slot = direct = semiring.matmul(state, transition)
        for _ in range(self.rules.chain):
            nodes = semiring.multiply(slot[..., :unary], wordless)
            slot = semiring.add(direct, semiring.matmul(nodes, transition[:, :unary]))
        return slot
