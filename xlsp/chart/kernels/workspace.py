"""One chart's memory: where its tables lie, and the interpreter that runs instructions on it."""

import math
from typing import NamedTuple

from jaxtyping import Float, Int
from numba import uintp
from numpy import ndarray

from xlsp.chart.compiler import compile_helper
from xlsp.chart.kernels import program as p
from xlsp.chart.kernels.instructions import SPAN_ADJOINT_STAGE
from xlsp.chart.kernels.native import MAX_OVERRUN
from xlsp.chart.kernels.primitives import (
    run_native_stage,
    split_cells,
    split_columns,
    split_rows,
    synchronize_threads,
)
from xlsp.chart.kernels.program import (
    ADJOINT_OFFSET,
    COLUMN_COUNT,
    LAYOUT_FIELDS,
    OFFSET,
    ROW_COUNT,
    STRIDE,
    Program,
)

REAL, LOG, MAX = range(1, 4)  # the semirings
HEADER_CELLS = ROW_ALIGNMENT = 8  # cells
_SQUARINGS = 12  # in `compute_exponential`


class Workspace(NamedTuple):
    """The other arrays are the program's, resolved for one grammar and sentence."""

    memory: Float[ndarray, " cell"]
    sizes: Int[ndarray, " size"]
    tables: Int[ndarray, "table field"]
    instructions: Int[ndarray, "instruction part field"]


class Operand(NamedTuple):
    """A cell of the workspace, and the stride of each loop."""

    start: int
    row: int
    column: int
    run: int


def get_layout_sizes(program: Program) -> tuple[tuple[int, ...], ...]:
    """The sizes of a workspace's arrays after `memory`."""
    instructions = len(program.instructions), p.EXTENTS + 1, p.TABLE
    return (len(program.sizes),), (len(program.tables), LAYOUT_FIELDS), instructions


@compile_helper(_nrt=False)
def lay_out_tables(
    program: Program, dimensions: tuple[int, ...], sizes: ndarray, tables: ndarray
) -> int:
    """Resolve `sizes` and `tables`, and return the number of cells to one of the threads.

    The rules' tables come first, so that they stay where they are from sentence to sentence.
    """
    for index in split_cells(len(program.sizes)):
        size = 0
        for dimension in range(len(dimensions)):
            size += program.sizes[index, dimension] * dimensions[dimension]
        sizes[index] = size
    synchronize_threads()
    offset = HEADER_CELLS
    for _ in split_cells(1):
        for group in range(p.SPAN_GROUP + 1):
            for table in range(len(program.tables)):
                if program.tables[table, p.GROUP] == group:
                    row_count = sizes[program.tables[table, ROW_COUNT]]
                    column_count = sizes[program.tables[table, COLUMN_COUNT]]
                    stride = (column_count + ROW_ALIGNMENT - 1) // ROW_ALIGNMENT * ROW_ALIGNMENT
                    adjoint_offset = row_count * stride * program.tables[table, p.HAS_ADJOINT]
                    tables[table, OFFSET], tables[table, ADJOINT_OFFSET] = offset, adjoint_offset
                    tables[table, ROW_COUNT], tables[table, COLUMN_COUNT] = row_count, column_count
                    tables[table, STRIDE] = stride
                    offset += row_count * stride + adjoint_offset
    synchronize_threads()
    return offset + MAX_OVERRUN


@compile_helper(_nrt=False)
def resolve_instructions(program: Program, workspace: Workspace, semiring: int) -> None:
    """Turn the instructions' sizes into offsets and extents. An extent's change is in HEADER."""
    if semiring == REAL and program.native_stages[0]:
        return
    _, sizes, tables, resolved = workspace
    code = program.instructions
    for index in split_cells(len(code)):
        for loop in range(p.ROW, p.RUN + 1):
            resolved[index, p.EXTENTS, loop] = sizes[code[index, p.EXTENTS, loop, 0]]
            resolved[index, p.HEADER, loop] = sizes[code[index, p.EXTENTS, loop, 1]]
        if resolved[index, p.EXTENTS, p.COLUMN] == 0:
            continue
        for part in range(p.TARGET, p.C + 1):
            table, is_adjoint = code[index, part, p.TABLE, 0], code[index, part, p.TABLE, 1]
            stride = tables[table, STRIDE]
            for field in range(p.TABLE):
                rows, columns = code[index, part, field, 0], code[index, part, field, 1]
                resolved[index, part, field] = sizes[uintp(rows)] * stride + sizes[uintp(columns)]
            offset = tables[table, OFFSET] + is_adjoint * tables[table, ADJOINT_OFFSET]
            resolved[index, part, p.ORIGIN] += offset
    synchronize_threads()


@compile_helper(_nrt=False)
def run_stage(
    program: Program, workspace: Workspace, stage: int, step_count: int, semiring: int
) -> None:
    """Run a stage's instructions for each step: upward or, for an adjoint stage, downward."""
    code, resolved, memory = program.instructions, workspace.instructions, workspace.memory
    if semiring == REAL and program.native_stages[0]:
        address = program.native_stages[stage]
        run_native_stage(address, memory, workspace.sizes, workspace.tables, step_count)
        return
    for count in range(step_count):
        step = step_count - 1 - count if stage >= SPAN_ADJOINT_STAGE else count
        for index in range(program.stages[stage], program.stages[stage + 1]):
            fields = resolved[index]
            if fields[p.EXTENTS, p.COLUMN] == 0 or step < code[index, p.HEADER, p.FIRST_STEP, 0]:
                continue
            row_count = fields[p.EXTENTS, p.ROW] + step * fields[p.HEADER, p.ROW]
            run_count = fields[p.EXTENTS, p.RUN] + step * fields[p.HEADER, p.RUN]
            if row_count <= 0 or run_count <= 0:
                continue
            extents = row_count, fields[p.EXTENTS, p.COLUMN], run_count
            target, a = _get_operand(fields[p.TARGET], step), _get_operand(fields[p.A], step)
            b, c = _get_operand(fields[p.B], step), _get_operand(fields[p.C], step)
            _run_instruction(memory, semiring, extents, target, a, b, c)
            synchronize_threads()


@compile_helper(_nrt=False, forceinline=True)
def _get_operand(fields: ndarray, step: int) -> Operand:
    start = fields[p.ORIGIN] + step * fields[p.STEP]
    return Operand(start, fields[p.ROW], fields[p.COLUMN], fields[p.RUN])


@compile_helper(_nrt=False)
def _run_instruction(
    memory: ndarray,
    semiring: int,
    extents: tuple[int, int, int],
    target: Operand,
    a: Operand,
    b: Operand,
    c: Operand,
) -> None:
    row_count, column_count, run_count = extents
    for row in split_rows(row_count):
        for column in split_columns(column_count):
            w = target.start + row * target.row + column
            x = a.start + row * a.row + column * a.column
            y = b.start + row * b.row + column * b.column
            z = c.start + row * c.row + column * c.column
            total = memory[uintp(w)]
            for run in range(run_count):
                if run and target.run:
                    memory[uintp(w)] = total
                    w += target.run
                    total = memory[uintp(w)]
                first, second, third = memory[uintp(x)], memory[uintp(y)], memory[uintp(z)]
                if semiring == REAL:
                    total += first * second * third
                elif semiring == MAX:
                    total = max(total, first + second + third)
                else:
                    total = add_logs(total, first + second + third)
                x, y, z = x + a.run, y + b.run, z + c.run
            memory[uintp(w)] = total


@compile_helper(forceinline=True)
def add_logs(a: float, b: float) -> float:
    low, high = (a, b) if a < b else (b, a)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


@compile_helper(_nrt=False, forceinline=True)
def locate_row(workspace: Workspace, table: int, row: int) -> int:
    cell: int = workspace.tables[table, OFFSET] + row * workspace.tables[table, STRIDE]
    return cell


@compile_helper(_nrt=False, forceinline=True)
def _locate_block(workspace: Workspace, table: int, length: int, level: int) -> tuple[int, int]:
    """The first cell and the cell count of the spans of one width, or of a table of `length` 0."""
    layout = workspace.tables[table]
    start = layout[OFFSET] + level * length * layout[STRIDE]
    row_count = length - level if length else layout[ROW_COUNT]
    return start, row_count * layout[STRIDE]


@compile_helper(_nrt=False)
def fill_table(workspace: Workspace, table: int, length: int, shift: int, value: float) -> None:
    """Set the cells that are in use. `length` is 0 unless the table's rows are spans."""
    if workspace.tables[table, STRIDE]:
        for level in range(max(length, 1)):
            start, count = _locate_block(workspace, table, length, level)
            for cell in split_cells(count):
                workspace.memory[uintp(start + shift + cell)] = value


@compile_helper(_nrt=False)
def clear_group(
    program: Program, workspace: Workspace, group: int, length: int, adjoints: bool, semiring: int
) -> None:
    """Set a group's computed tables, or its adjoints, to the semiring's zero."""
    for table in range(len(program.tables)):
        is_selected = program.tables[table, p.HAS_ADJOINT if adjoints else p.IS_COMPUTED]
        if is_selected and program.tables[table, p.GROUP] == group:
            shift = workspace.tables[table, ADJOINT_OFFSET] if adjoints else 0
            fill_table(workspace, table, length, shift, 0.0 if semiring == REAL else -math.inf)
    synchronize_threads()


@compile_helper(_nrt=False, fastmath={"contract"})
def exponentiate_table(
    workspace: Workspace, table: int, length: int, min_score: float, max_score: float
) -> None:
    """Turn scores into weights. A finite score outside the bounds becomes NaN."""
    for level in range(max(length, 1)):
        start, count = _locate_block(workspace, table, length, level)
        for cell in split_cells(count):
            score = workspace.memory[uintp(start + cell)]
            is_unsafe = (score > max_score) | ((score < min_score) & (score > -math.inf))
            weight = compute_exponential(math.nan if is_unsafe else score)
            workspace.memory[uintp(start + cell)] = weight


@compile_helper(fastmath={"contract"}, forceinline=True)
def compute_exponential(score: float) -> float:
    """exp(score) to 12 digits, as a power of a Taylor polynomial: `math.exp` isn't vectorized."""
    x, result = (-800.0 if score < -800.0 else score) / 2**_SQUARINGS, 1.0
    for degree in range(12):
        result = 1.0 + result * x * (1.0 / (12 - degree))
    for _ in range(_SQUARINGS):
        result *= result
    return result
