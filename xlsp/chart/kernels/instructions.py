"""Lowers the recurrence's equations to instructions, and derives their adjoints.

An instruction is a contraction over three loops, for one step (a width, or a length of chain):

    target[row, column, run] += a[row, column, run] * b[row, column, run] * c[row, column, run]

Every operand has a stride for each loop, and a stride of 0 broadcasts or sums. The adjoint of
such a product is another: the target and one factor trade roles, and both become adjoints.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from xlsp.chart import recurrence
from xlsp.chart.equations import (
    CHAIN_TIMES_STATES,
    LENGTH,
    ONE,
    STATES,
    ZERO,
    Axis,
    Equation,
    Rows,
    Size,
    Table,
    View,
)

CLOSURE_STAGE, SPAN_STAGE, TRANSPOSE_STAGE, SPAN_ADJOINT_STAGE, CLOSURE_ADJOINT_STAGE = range(5)
ELEMENTWISE, MATRIX_PRODUCT, TRANSPOSITION = range(3)
ROW_LOOP, COLUMN_LOOP, RUN_LOOP = range(3)

type Offset = tuple[Size, Size]  # in rows and in columns
NO_OFFSET, _DOWN, _RIGHT = (ZERO, ZERO), (ONE, ZERO), (ZERO, ONE)


@dataclass(frozen=True)
class TransposedTable(Table):
    row_count: Size


class Operand(NamedTuple):
    table: Table
    origin: Offset
    step: Offset
    strides: tuple[Offset, ...]  # by row, column and run
    is_adjoint: bool = False


class Instruction(NamedTuple):
    operands: tuple[Operand, ...]  # the target, then the factors
    extents: tuple[tuple[Size, Size], ...]  # of each loop: at step 0, and the change by step
    kind: int = ELEMENTWISE
    first_step: int = 0

    def swap_loops(self, first: int, second: int) -> Instruction:
        order = [{first: second, second: first}.get(loop, loop) for loop in range(3)]
        operands = (x._replace(strides=tuple(x.strides[i] for i in order)) for x in self.operands)
        return self._replace(operands=(*operands,), extents=tuple(self.extents[i] for i in order))


# The first row that is read, and how it changes by step and by run. The span from token i with
# step + 1 tokens has row step * length + i.
_ROW_OFFSETS = {
    Rows.PREFIX: (ZERO - LENGTH, LENGTH, ZERO),
    Rows.SUFFIX: (ONE - LENGTH, LENGTH, ZERO),
    Rows.FIRST: (ZERO, ZERO, ZERO),
    Rows.LAST: (ZERO, ONE, ZERO),
    Rows.LEFT: (ZERO, ZERO, LENGTH),
    Rows.RIGHT: (ONE - LENGTH, LENGTH, ONE - LENGTH),
    Rows.SHORTER_CHAIN: (ZERO - STATES, STATES, ZERO),
    Rows.LONGEST_CHAIN: (CHAIN_TIMES_STATES, ZERO, ZERO),
}


@cache
def build_stages(has_span_scores: bool) -> tuple[list[Instruction], ...]:
    """The instructions of each stage."""
    closure = list(map(_lower_equation, recurrence.build_closure_equations()))
    spans = list(map(_lower_equation, recurrence.build_span_equations(has_span_scores)))
    transpositions: list[Instruction] = []
    adjoints = [
        [adjoint for x in reversed(stage) for adjoint in _derive_adjoints(x, transpositions)]
        for stage in (spans, closure)
    ]
    return closure, spans, transpositions, *adjoints


def _lower_equation(equation: Equation) -> Instruction:
    target, rows = equation.target, {factor.rows for factor in equation.factors}
    operands = [_lower_view(view) for view in (target, *equation.factors)]
    row_count = (LENGTH, ZERO - ONE) if target.table.axis is Axis.SPAN else (STATES, ZERO)
    run_count, kind = (ONE, ZERO), ELEMENTWISE
    if equation.is_matrix_product:
        run_count, kind = (equation.factors[0].column_count, ZERO), MATRIX_PRODUCT
        operands[1] = operands[1]._replace(strides=(_DOWN, NO_OFFSET, _RIGHT))
        operands[2] = operands[2]._replace(strides=(NO_OFFSET, _RIGHT, _DOWN))
    elif equation.is_base_case:
        run_count = ONE, ZERO - ONE
    elif Rows.LEFT in rows:
        run_count = ZERO, ONE
    is_recursive = not rows.isdisjoint({Rows.PREFIX, Rows.SUFFIX, Rows.SHORTER_CHAIN})
    extents = row_count, (target.column_count, ZERO), run_count
    return Instruction(tuple(operands), extents, kind, int(is_recursive))


def _lower_view(view: View) -> Operand:
    axis = view.table.axis
    same = ZERO, {Axis.SPAN: LENGTH, Axis.CHAIN: STATES}.get(axis, ZERO), ZERO
    origin, step, run = _ROW_OFFSETS.get(view.rows, same)
    strides = NO_OFFSET if axis is Axis.CONSTANT else _DOWN, _RIGHT, (run, ZERO)
    return Operand(view.table, (origin, view.start), (step, ZERO), strides)


def _derive_adjoints(
    instruction: Instruction, transpositions: list[Instruction]
) -> Iterator[Instruction]:
    """One instruction for each factor. A matrix product's loops are reordered so that the run is
    the one that is summed, and so that columns stay contiguous."""
    for index in range(1, len(instruction.operands)):
        operands = list(instruction.operands)
        operands[0], operands[index] = (operands[i]._replace(is_adjoint=True) for i in (index, 0))
        adjoint, strides = instruction._replace(operands=tuple(operands)), operands[0].strides
        if instruction.kind == MATRIX_PRODUCT and strides[ROW_LOOP] == NO_OFFSET:
            yield adjoint.swap_loops(ROW_LOOP, RUN_LOOP)
        elif strides[COLUMN_LOOP] == NO_OFFSET:
            matrix = _transpose_matrix(instruction, transpositions)
            adjoint = adjoint.swap_loops(COLUMN_LOOP, RUN_LOOP)
            yield adjoint._replace(operands=(*adjoint.operands[:2], matrix))
        else:
            yield adjoint


def _transpose_matrix(product: Instruction, transpositions: list[Instruction]) -> Operand:
    """A transposed copy of a matrix product's right factor, which `transpositions` will make."""
    matrix, (_, columns, rows) = product.operands[2], product.extents
    table = TransposedTable(f"{matrix.table.name}.T", Axis.CONSTANT, rows[0], columns[0])
    target = Operand(table, NO_OFFSET, NO_OFFSET, (_DOWN, _RIGHT, NO_OFFSET))
    source = matrix._replace(strides=(_RIGHT, _DOWN, NO_OFFSET))
    extents = columns, rows, (ONE, ZERO)
    transpositions.append(Instruction((target, source), extents, TRANSPOSITION))
    return target._replace(strides=(NO_OFFSET, _RIGHT, _DOWN))
