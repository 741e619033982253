"""Moving an item's scores into a workspace, and their gradients out of it."""

import math
from typing import NamedTuple

from numba import uintp
from numpy import ndarray

from xlsp.chart import items as i
from xlsp.chart.compiler import compile_helper
from xlsp.chart.kernels import program as p
from xlsp.chart.kernels.primitives import (
    accumulate_gradient,
    split_cells,
    split_columns,
    split_rows,
    synchronize_threads,
)
from xlsp.chart.kernels.program import ADJOINT_OFFSET, COLUMN_COUNT
from xlsp.chart.kernels.tasks import Item, Scores, Task
from xlsp.chart.kernels.workspace import (
    REAL,
    Workspace,
    locate_row,
)
from xlsp.chart.potentials import WRAPS
from xlsp.chart.spans import PRUNED

WRAP_COUNT = len(WRAPS)


class Transfer(NamedTuple):
    """How to move values between a workspace and `Scores`: scores in, or gradients out."""

    is_gradient: bool
    semiring: int
    weight: float  # of the gradients, in the log semiring


@compile_helper(_nrt=False)
def transfer_rules(
    workspace: Workspace, task: Task, item: Item, scores: Scores, grammar: int, how: Transfer
) -> None:
    column_count = workspace.tables[p.EMISSION, COLUMN_COUNT]
    for column in split_cells(column_count):
        unit, core = _split_column(item, column)
        row = scores.pattern[grammar, _get_state(task, item, unit)]
        for wrap in range(WRAP_COUNT):
            cell = locate_row(workspace, p.PATTERN, 0) + wrap * column_count + column
            _transfer_cell(workspace, p.PATTERN, cell, row, WRAP_COUNT * core + wrap, how)
    for state in split_rows(item.unary + item.leaves + item.binary + item.names):
        start = locate_row(workspace, p.TRANSITION, state)
        row = scores.transition[grammar, _get_state(task, item, state)]
        if item.nodes == i.WHOLE_GRAMMAR:
            for slot in split_columns(len(row)):
                _transfer_cell(workspace, p.TRANSITION, start + slot, row, slot, how)
        else:
            node = item.nodes + i.NODE_FIELDS * state
            slot, index = task.records[node + i.SLOT], task.records[node + i.GRAMMAR_SLOT]
            for _ in split_columns(1):
                _transfer_cell(workspace, p.TRANSITION, start + slot, row, index, how)
    synchronize_threads()


@compile_helper(_nrt=False)
def transfer_sentence(
    workspace: Workspace, task: Task, item: Item, scores: Scores, how: Transfer
) -> None:
    n, records, units = item.length, task.records, item.unary + item.leaves + item.binary
    for token in split_rows(n):
        start = locate_row(workspace, p.EMISSION, token)
        row = scores.emission[item.token_offset + token]
        for column in split_columns(workspace.tables[p.EMISSION, COLUMN_COUNT]):
            unit, _ = _split_column(item, column)
            if item.owners:
                owner, is_owner = records[item.owners + token], records[item.owners + n + unit]
                if owner != unit and (owner != i.NO_OWNER or is_owner):
                    continue
            index = _get_state(task, item, unit)
            _transfer_cell(workspace, p.EMISSION, start + column, row, index, how)

    for level in range(n):
        for first in split_rows(n - level):
            source = _get_span_row(task, item, level, first)
            if len(scores.span):
                start = locate_row(workspace, p.SPAN, level * n + first)
                if source != PRUNED:
                    row = scores.span[source]
                    for unit in split_columns(units):
                        index = _get_state(task, item, unit)
                        _transfer_cell(workspace, p.SPAN, start + unit, row, index, how)
                elif not how.is_gradient:
                    for unit in split_columns(units):
                        workspace.memory[start + unit] = -math.inf
            if item.nodes == i.WHOLE_GRAMMAR and source != PRUNED:
                start, row = locate_row(workspace, p.NAME, level * n + first), scores.name[source]
                for name in split_columns(item.names):
                    _transfer_cell(workspace, p.NAME, start + name, row, name, how)

    for index in split_cells(item.name_span_count):
        field = item.nodes + i.NODE_FIELDS * (units + item.names) + 3 * index
        state, first, end = records[field], records[field + 1], records[field + 2]
        source = _get_span_row(task, item, end - first - 1, first)
        if source != PRUNED:
            cell = locate_row(workspace, p.NAME, (end - first - 1) * n + first) + state - units
            name = _get_state(task, item, state) - scores.emission.shape[1]
            _transfer_cell(workspace, p.NAME, cell, scores.name[source], name, how)
    synchronize_threads()


@compile_helper(_nrt=False, forceinline=True)
def _transfer_cell(
    workspace: Workspace, table: int, cell: int, row: ndarray, index: int, how: Transfer
) -> None:
    memory = workspace.memory
    if not how.is_gradient:
        memory[uintp(cell)] = row[uintp(index)]
        return
    inside = memory[uintp(cell)]
    outside = memory[uintp(cell + workspace.tables[table, ADJOINT_OFFSET])]
    value = inside * outside if how.semiring == REAL else how.weight * math.exp(inside + outside)
    accumulate_gradient(row, index, value)


@compile_helper(_nrt=False, forceinline=True)
def _get_state(task: Task, item: Item, state: int) -> int:
    """The index in `Scores` of one of the item's states."""
    if item.nodes == i.WHOLE_GRAMMAR:
        return state
    index: int = task.records[uintp(item.nodes + i.NODE_FIELDS * state + i.STATE)]
    return index


@compile_helper(forceinline=True)
def _split_column(item: Item, column: int) -> tuple[int, int]:
    """A column's unit and core."""
    core = 0
    while column >= item.unary + item.leaves + item.binary:
        column, core = column - item.binary, core + 1
    return column, core


@compile_helper(_nrt=False, forceinline=True)
def _get_span_row(task: Task, item: Item, level: int, first: int) -> int:
    narrower = level * item.length - level * (level - 1) // 2
    row: int = task.span_rows[item.span_offset + narrower + first]
    return row
