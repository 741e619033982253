"""The choices that a search down a filled chart has at each step, with their inside weights."""

import math
from typing import NamedTuple

import numpy as np
from numba import uintp
from numpy import ndarray

from xlsp.chart.compiler import compile_helper
from xlsp.chart.kernels import program as p
from xlsp.chart.kernels.tasks import Item
from xlsp.chart.kernels.workspace import MAX, REAL, Workspace, add_logs
from xlsp.chart.potentials import CORES

CHOOSE_CORE, LOCATE_CORE, SPLIT_CORE, FILL, DONE = range(5)  # the actions, which make choices
CORE_COUNT = len(CORES)
# What `a` and `b` are depends on the action: a state and whether it is wordless, a core's column,
# the ends of a core, or the end of its first child and the start of its second.
CHOICE = np.dtype([("weight", "f8"), ("a", "i8"), ("b", "i8")])


class Chart(NamedTuple):
    """One sentence's filled chart."""

    memory: ndarray
    tables: ndarray
    semiring: int
    length: int
    unary: int
    simple: int  # the unary units and the leaves
    binary: int
    state_count: int
    chain: int


@compile_helper(_nrt=False)
def view_chart(workspace: Workspace, item: Item, semiring: int) -> Chart:
    simple = item.unary + item.leaves
    return Chart(
        workspace.memory, workspace.tables, semiring, item.length,
        item.unary, simple, item.binary, simple + item.binary + item.names, item.chain,
    )  # fmt: skip


@compile_helper(_nrt=False)
def list_fillers(
    chart: Chart, span: int, slot: int, chain: int, threshold: float, ratio: float, choices: ndarray
) -> int:
    """The states for a slot, and their count. It may skip those whose weight is at most
    `threshold`, or at most `ratio` times the best."""
    count = 0
    for state in range(chart.state_count):
        edge = _read_cell(chart, p.CLOSURE, state, slot)
        weight = multiply_weights(chart, edge, _read_cell(chart, p.STATE, span, state))
        if weight > threshold:
            count = _add_choice(choices, count, weight, state, 0)
            threshold = max(threshold, multiply_weights(chart, weight, ratio))
    for state in range(chart.unary if chain else 0):
        edge = _read_cell(chart, p.CLOSURE, state, slot)
        edge = multiply_weights(chart, edge, _read_cell(chart, p.PATTERN, 0, state))
        # No shorter chain weighs more than the longest.
        if multiply_weights(chart, edge, _read_cell(chart, p.SLOT, span, state)) > threshold:
            weight = multiply_weights(chart, edge, sum_slot(chart, span, state, chain - 1))
            count = _add_choice(choices, count, weight, state, 1)
    return count


@compile_helper(_nrt=False)
def list_layouts(
    chart: Chart, action: int, start: int, end: int, column: int, choices: ndarray
) -> int:
    """The ways to lay out a node, and their count."""
    count, simple, column_count = 0, chart.simple, chart.simple + CORE_COUNT * chart.binary
    if action == CHOOSE_CORE:
        for core in range(column, column_count, chart.binary):
            weight = _read_cell(
                chart, p.WRAPPED_CORE, locate_span(chart, start, end), core - simple
            )
            count = _add_choice(choices, count, weight, core, 0)
        return count

    before = one = convert_score(chart, 0.0)
    if action == LOCATE_CORE:  # the unit's own words lie outside a and b
        table, inner = (p.SLOT, column) if column < simple else (p.CORE, column - simple)
        for a in range(start, end):
            words = before
            for b in range(end, a, -1):
                wrap = (a > start) + 2 * (b < end)
                if wrap or column >= simple:
                    pattern = _read_cell(chart, p.PATTERN, 0, wrap * column_count + column)
                    weight = _read_cell(chart, table, locate_span(chart, a, b), inner)
                    weight = multiply_weights(
                        chart, multiply_weights(chart, weight, words), pattern
                    )
                    count = _add_choice(choices, count, weight, a, b)
                words = multiply_weights(chart, words, _read_cell(chart, p.EMISSION, b - 1, column))
            before = multiply_weights(chart, before, _read_cell(chart, p.EMISSION, a, column))
        return count

    core, slot = (column - simple) // chart.binary, chart.unary + (column - simple) % chart.binary
    left, right = slot + core % 2 * chart.binary, slot + (1 - core % 2) * chart.binary
    for a in range(start + 1, end):  # they lie between a and b
        first, words = _read_cell(chart, p.SLOT, locate_span(chart, start, a), left), one
        for b in range(a, end if core >= 2 else a + 1):
            if b > a or core < 2:
                second = _read_cell(chart, p.SLOT, locate_span(chart, b, end), right)
                weight = multiply_weights(chart, multiply_weights(chart, first, words), second)
                count = _add_choice(choices, count, weight, a, b)
            words = multiply_weights(chart, words, _read_cell(chart, p.EMISSION, b, column))
    return count


@compile_helper(_nrt=False)
def sum_slot(chart: Chart, span: int, slot: int, chain: int) -> float:
    """The weight of a slot, which the chart has only for the longest chain."""
    if chain == chart.chain:
        return _read_cell(chart, p.SLOT, span, slot)
    total = convert_score(chart, -math.inf)
    for state in range(chart.state_count):
        link = _read_cell(chart, p.CLOSURE, chain * chart.state_count + state, slot)
        weight = multiply_weights(chart, _read_cell(chart, p.STATE, span, state), link)
        total = add_weights(chart, total, weight)
    return total


@compile_helper(_nrt=False, forceinline=True)
def locate_span(chart: Chart, start: int, end: int) -> int:
    return (end - start - 1) * chart.length + start


@compile_helper(_nrt=False, forceinline=True)
def add_weights(chart: Chart, a: float, b: float) -> float:
    if chart.semiring == REAL:
        return a + b
    return max(a, b) if chart.semiring == MAX else add_logs(a, b)


@compile_helper(_nrt=False, forceinline=True)
def multiply_weights(chart: Chart, a: float, b: float) -> float:
    return a * b if chart.semiring == REAL else a + b


@compile_helper(_nrt=False, forceinline=True)
def convert_score(chart: Chart, score: float) -> float:
    return math.exp(score) if chart.semiring == REAL else score


@compile_helper(_nrt=False, forceinline=True)
def convert_weight(chart: Chart, weight: float) -> float:
    return math.log(weight) if chart.semiring == REAL else weight


@compile_helper(_nrt=False, forceinline=True)
def _read_cell(chart: Chart, table: int, row: int, column: int) -> float:
    cell = chart.tables[table, p.OFFSET] + row * chart.tables[table, p.STRIDE] + column
    value: float = chart.memory[uintp(cell)]
    return value


@compile_helper(_nrt=False, forceinline=True)
def _add_choice(choices: ndarray, count: int, weight: float, a: int, b: int) -> int:
    choice = choices[uintp(count)]
    choice["weight"], choice["a"], choice["b"] = weight, a, b
    return count + 1
