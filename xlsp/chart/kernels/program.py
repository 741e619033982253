"""The instructions and their tables as arrays, which a kernel reads."""

from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from numpy import ndarray

from xlsp.chart import recurrence
from xlsp.chart.equations import (
    CHAIN_TIMES_STATES,
    LENGTH,
    ONE,
    SQUARED_LENGTH,
    STATES,
    ZERO,
    Axis,
    Dimensions,
    Size,
    Table,
)
from xlsp.chart.kernels.instructions import (
    NO_OFFSET,
    ROW_LOOP,
    RUN_LOOP,
    TRANSPOSE_STAGE,
    Operand,
    TransposedTable,
    build_stages,
)

# The tables that the kernel and the beam search refer to have fixed indices.
_IDENTITY = Table("identity", Axis.CONSTANT, ONE)  # stands in for an absent factor
_SCALE = Table("scale", Axis.TOKEN, ONE)
_FIXED_TABLES = (
    _IDENTITY,
    _SCALE,
    *(recurrence.PATTERN.table, recurrence.TRANSITION.table, recurrence.CLOSURE.table),
    *(recurrence.EMISSION.table, recurrence.NAME.table, recurrence.SPAN.table),
    *(recurrence.CORE.table, recurrence.WRAPPED_CORE.table),
    *(recurrence.STATE.table, recurrence.SLOT.table),
)
IDENTITY, SCALE, PATTERN, TRANSITION, CLOSURE, EMISSION, NAME, SPAN = range(8)
CORE, WRAPPED_CORE, STATE, SLOT = range(8, len(_FIXED_TABLES))

# The fields of a table, and the groups that tables are allocated and cleared in.
GROUP, ROW_COUNT, COLUMN_COUNT, HAS_ADJOINT, IS_COMPUTED = range(5)
RULE_GROUP, TOKEN_GROUP, SPAN_GROUP = range(3)
# The fields of a table's layout in a workspace, after those two counts.
OFFSET, STRIDE, ADJOINT_OFFSET, LAYOUT_FIELDS = 0, 3, 4, 5

# An instruction has a header, four operands, and the extents of its loops.
HEADER, TARGET, A, B, C, EXTENTS = range(6)
ORIGIN, STEP, ROW, COLUMN, RUN, TABLE = range(6)  # an operand's fields; TABLE is (index, adjoint)
FIRST_STEP = 0  # a header's field

_ABSENT = Operand(_IDENTITY, NO_OFFSET, NO_OFFSET, (NO_OFFSET,) * 3)
_ROW_COUNTS = {
    Axis.CONSTANT: ONE,
    Axis.STATE: STATES,
    Axis.CHAIN: CHAIN_TIMES_STATES + STATES,
    Axis.TOKEN: LENGTH,
    Axis.SPAN: SQUARED_LENGTH,
}


class Program(NamedTuple):
    """It serves grammars and sentences of any size: each size is an index into `sizes`."""

    sizes: Int[ndarray, "size dimension"]  # the first are the `Dimensions` themselves
    tables: Int[ndarray, "table field"]
    instructions: Int[ndarray, "instruction part field 2"]
    stages: Int[ndarray, " stage"]  # the index of each one's first instruction
    native_stages: Int[ndarray, " stage"]  # addresses of code for the real semiring; 0 for none


@cache
def list_tables() -> list[Table]:
    """A table has the same index in every program."""
    operands = (x for stage in build_stages(True) for y in stage for x in y.operands)
    return list(dict.fromkeys([*_FIXED_TABLES, *(operand.table for operand in operands)]))


@cache
def compile_program(has_span_scores: bool, with_adjoint: bool) -> Program:
    stages = build_stages(has_span_scores)[: None if with_adjoint else TRANSPOSE_STAGE]
    # Threads share the rows and columns, so a sum over rows has to become a run.
    instructions = [
        x.swap_loops(ROW_LOOP, RUN_LOOP) if x.operands[0].strides[ROW_LOOP] == NO_OFFSET else x
        for stage in stages
        for x in stage
    ]
    tables, operands = list_tables(), [x for y in instructions for x in y.operands]
    used = {_IDENTITY, _SCALE, *(operand.table for operand in operands)}
    sizes = {Size.of(name): index for index, name in enumerate(Dimensions._fields)}

    def index_sizes(*values: Size) -> list[int]:
        return [sizes.setdefault(value, len(sizes)) for value in values]

    def encode_table(table: Table) -> list[int]:
        group = {Axis.TOKEN: TOKEN_GROUP, Axis.SPAN: SPAN_GROUP}.get(table.axis, RULE_GROUP)
        row_count = (
            table.row_count if isinstance(table, TransposedTable) else _ROW_COUNTS[table.axis]
        )
        sizes = index_sizes(row_count if table in used else ZERO, table.column_count)
        has_adjoint = any(x.is_adjoint and x.table == table for x in operands)
        return [group, *sizes, has_adjoint, table in targets]

    targets = {x.operands[0].table for x in instructions if not x.operands[0].is_adjoint}
    encoded = np.zeros((len(instructions), EXTENTS + 1, TABLE + 1, 2), np.int64)
    for fields, instruction in zip(encoded, instructions, strict=True):
        fields[HEADER, FIRST_STEP, 0] = instruction.first_step
        fields[EXTENTS, ROW : RUN + 1] = [index_sizes(*extent) for extent in instruction.extents]
        for part, x in zip(
            (TARGET, A, B, C), (*instruction.operands, *[_ABSENT] * 2), strict=False
        ):
            offsets = [index_sizes(*offset) for offset in (x.origin, x.step, *x.strides)]
            fields[part] = [*offsets, (tables.index(x.table), x.is_adjoint)]
    encoded_tables = np.array(list(map(encode_table, tables)), np.int64)
    coefficients = np.array([size.coefficients for size in sizes])
    starts = np.cumsum([0, *map(len, stages)])
    return Program(coefficients, encoded_tables, encoded, starts, np.zeros_like(starts))
