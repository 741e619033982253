"""The inside and outside passes for one item after another, with its tables in cache.

Every hybrid tree covers each word once, so dividing a word's weights by a scale divides the total
by it, at no cost inside the recurrence. With each word's best score as its scale, the total stays
near 1 and the chart can use plain products. The result counts only if it and the weights stay well
inside the range of their type, so that whatever underflowed was too small to matter. Otherwise the
chart is filled again with corrected scales, and at last, in float64, with logarithms.
"""

import math

from jaxtyping import Float
from numpy import ndarray

from xlsp.chart import items as i
from xlsp.chart.compiler import compile_helper
from xlsp.chart.kernels import program as p
from xlsp.chart.kernels.instructions import (
    CLOSURE_ADJOINT_STAGE,
    CLOSURE_STAGE,
    SPAN_ADJOINT_STAGE,
    SPAN_STAGE,
    TRANSPOSE_STAGE,
)
from xlsp.chart.kernels.primitives import (
    split_cells,
    synchronize_threads,
)
from xlsp.chart.kernels.program import ADJOINT_OFFSET, COLUMN_COUNT, Program
from xlsp.chart.kernels.tasks import Item, Scores, Task, get_dimensions, read_item
from xlsp.chart.kernels.transfer import Transfer, transfer_rules, transfer_sentence
from xlsp.chart.kernels.workspace import (
    LOG,
    REAL,
    Workspace,
    clear_group,
    exponentiate_table,
    fill_table,
    lay_out_tables,
    locate_row,
    resolve_instructions,
    run_stage,
)

# By the size of a cell, the magnitude of a scaled log-total that counts: 55% of the type's range.
# A single score may have a third of it.
MAX_LOG_TOTALS = 48.0, 385.0
SCALING_ATTEMPTS = 4
LOADED_RULES = 0  # the cell that holds the semiring in which shared rules are loaded, or 0


def process_items(
    worker: int,
    worker_count: int,
    program: Program,
    workspace: Workspace,
    task: Task,
    scores: Scores,
    gradients: Scores,
    weights: Float[ndarray, " item"],
    log_totals: Float[ndarray, " item"],
) -> None:
    """Set `log_totals` for those of this worker's sentences that have NaN there, and add their
    gradients, times `weights`, to `gradients`. With no `weights`, there is no outside pass.

    In a workspace of float32, a total that is out of range stays NaN.
    """
    is_shared, is_narrow, correction = len(scores.pattern) == 1, _is_narrow(workspace), 0.0
    for semiring in range(REAL, (REAL if is_narrow else LOG) + 1):
        pending = -1  # an item whose shared rules still hold adjoints
        for index in range(len(task.items)):
            if task.items[index, i.SENTENCE] % worker_count != worker:
                continue
            if not math.isnan(log_totals[index]):
                continue
            item = read_item(task, index)
            log_total, total, growth = fill_chart(
                program, workspace, task, item, scores, semiring, correction
            )
            correction = growth if is_narrow else 0.0  # so that the next one fits at once
            for _ in split_cells(1):
                log_totals[index] = log_total
            synchronize_threads()
            if len(weights) == 0 or not math.isfinite(log_total):
                continue
            transfer = Transfer(True, semiring, weights[index])
            _fill_outside(program, workspace, task, item, gradients, transfer, total, pending < 0)
            if is_shared and semiring == REAL and item.nodes == i.WHOLE_GRAMMAR:
                pending = index
            else:
                grammar = worker % len(gradients.pattern) if is_shared else item.sentence
                _finish_rules(program, workspace, task, item, gradients, grammar, transfer)
        if pending >= 0:
            item, grammar = read_item(task, pending), worker % len(gradients.pattern)
            transfer = Transfer(True, semiring, 1.0)
            _finish_rules(program, workspace, task, item, gradients, grammar, transfer)


@compile_helper(_nrt=False)
def fill_chart(
    program: Program,
    workspace: Workspace,
    task: Task,
    item: Item,
    scores: Scores,
    semiring: int,
    correction: float,
) -> tuple[float, float, float]:
    """The log of an item's total, or NaN if it is beyond the real semiring; the root's cell; and
    the `correction` of each word's log-scale that suits it best."""
    memory, n, transfer = workspace.memory, item.length, Transfer(False, semiring, 1.0)
    max_log_total = _get_max_log_total(workspace)
    are_rules_loaded = memory[LOADED_RULES] == semiring
    lay_out_tables(program, get_dimensions(item), workspace.sizes, workspace.tables)
    resolve_instructions(program, workspace, semiring)
    if not are_rules_loaded:
        _load_rules(program, workspace, task, item, scores, transfer)
    for _ in range(SCALING_ATTEMPTS):
        fill_table(workspace, p.EMISSION, 0, 0, -math.inf)
        fill_table(workspace, p.NAME, n, 0, -math.inf)
        synchronize_threads()
        transfer_sentence(workspace, task, item, scores, transfer)
        log_scale = 0.0
        if semiring == REAL:
            log_scale = _scale_words(workspace, item, correction)
            exponentiate_table(workspace, p.EMISSION, 0, -math.inf, math.inf)
            exponentiate_table(workspace, p.NAME, n, -math.inf, max_log_total / 3)
            if len(scores.span):
                exponentiate_table(workspace, p.SPAN, n, -math.inf, max_log_total / 3)
        clear_group(program, workspace, p.SPAN_GROUP, n, False, semiring)
        run_stage(program, workspace, SPAN_STAGE, n, semiring)
        total = memory[_locate_root(workspace, item)] * 1.0  # in float64
        synchronize_threads()
        if semiring != REAL:
            return total, total, 0.0
        if total > 0 and abs(math.log(total)) < max_log_total:
            return math.log(total) + log_scale, total, correction + math.log(total) / n
        growth = math.log(total) / n if 0 < total < math.inf else _estimate_growth(workspace, n)
        if abs(growth) * n < max_log_total / 3:  # the cause is not the scale
            break
        correction += growth
    return math.nan, math.nan, 0.0


@compile_helper(_nrt=False, forceinline=True)
def _is_narrow(workspace: Workspace) -> bool:
    return workspace.memory.itemsize == 4


@compile_helper(_nrt=False, forceinline=True)
def _get_max_log_total(workspace: Workspace) -> float:
    return MAX_LOG_TOTALS[0] if _is_narrow(workspace) else MAX_LOG_TOTALS[1]


@compile_helper(_nrt=False)
def _estimate_growth(workspace: Workspace, length: int) -> float:
    """The log-weight per word of the widest spans that neither overflowed nor underflowed."""
    growth, column_count = 0.0, workspace.tables[p.STATE, COLUMN_COUNT]
    for level in range(length - 1, -1, -1):
        total = 0.0
        for first in range(length - level):
            start = locate_row(workspace, p.STATE, level * length + first)
            for column in range(column_count):
                total += workspace.memory[start + column]
        if 0 < total < math.inf:
            growth = math.log(total) / (level + 1)
            break
    synchronize_threads()
    return growth


@compile_helper(_nrt=False)
def _load_rules(
    program: Program, workspace: Workspace, task: Task, item: Item, scores: Scores, how: Transfer
) -> None:
    is_shared, semiring = len(scores.pattern) == 1, how.semiring
    fill_table(workspace, p.IDENTITY, 0, 0, 1.0 if semiring == REAL else 0.0)
    fill_table(workspace, p.TRANSITION, 0, 0, -math.inf)
    synchronize_threads()
    transfer_rules(workspace, task, item, scores, 0 if is_shared else item.sentence, how)
    if semiring == REAL:
        limit = _get_max_log_total(workspace) / 3
        exponentiate_table(workspace, p.PATTERN, 0, -limit, limit)
        exponentiate_table(workspace, p.TRANSITION, 0, -limit, limit)
    clear_group(program, workspace, p.RULE_GROUP, 0, False, semiring)
    run_stage(program, workspace, CLOSURE_STAGE, item.chain + 1, semiring)
    if len(program.stages) > TRANSPOSE_STAGE + 1:
        run_stage(program, workspace, TRANSPOSE_STAGE, 1, semiring)
    is_reusable = is_shared and item.nodes == i.WHOLE_GRAMMAR
    for _ in split_cells(1):
        workspace.memory[LOADED_RULES] = semiring if is_reusable else 0


@compile_helper(_nrt=False)
def _scale_words(workspace: Workspace, item: Item, correction: float) -> float:
    """Subtract each word's log-scale from the scores that cover it, and return their sum."""
    memory, n = workspace.memory, item.length
    for token in split_cells(n):
        start, best = locate_row(workspace, p.EMISSION, token), -math.inf
        row = memory[start : start + workspace.tables[p.EMISSION, COLUMN_COUNT]]
        for column in range(item.unary + item.leaves + item.binary):
            best = row[column] if row[column] > best else best
        scale = correction + (best if best > -math.inf else 0.0)
        memory[locate_row(workspace, p.SCALE, token)] = scale
        for column in range(len(row)):
            row[column] -= scale
    synchronize_threads()
    for first in split_cells(n if item.names else 0):
        scale = 0.0
        for level in range(n - first):
            scale += memory[locate_row(workspace, p.SCALE, first + level)]
            start = locate_row(workspace, p.NAME, level * n + first)
            for name in range(item.names):
                memory[start + name] -= scale
    log_scale = 0.0
    for token in range(n):
        log_scale += memory[locate_row(workspace, p.SCALE, token)]
    synchronize_threads()
    return log_scale


@compile_helper(_nrt=False)
def _fill_outside(
    program: Program,
    workspace: Workspace,
    task: Task,
    item: Item,
    gradients: Scores,
    how: Transfer,
    total: float,
    clear_rules: bool,
) -> None:
    if clear_rules:
        clear_group(program, workspace, p.RULE_GROUP, 0, True, how.semiring)
    clear_group(program, workspace, p.TOKEN_GROUP, 0, True, how.semiring)
    clear_group(program, workspace, p.SPAN_GROUP, item.length, True, how.semiring)
    for _ in split_cells(1):
        root = _locate_root(workspace, item) + workspace.tables[p.SLOT, ADJOINT_OFFSET]
        workspace.memory[root] = how.weight / total if how.semiring == REAL else -total
    synchronize_threads()
    run_stage(program, workspace, SPAN_ADJOINT_STAGE, item.length, how.semiring)
    transfer_sentence(workspace, task, item, gradients, how)


@compile_helper(_nrt=False)
def _finish_rules(
    program: Program,
    workspace: Workspace,
    task: Task,
    item: Item,
    gradients: Scores,
    grammar: int,
    how: Transfer,
) -> None:
    run_stage(program, workspace, CLOSURE_ADJOINT_STAGE, item.chain + 1, how.semiring)
    transfer_rules(workspace, task, item, gradients, grammar, how)


@compile_helper(_nrt=False, forceinline=True)
def _locate_root(workspace: Workspace, item: Item) -> int:
    last_slot = item.unary + 2 * item.binary
    return locate_row(workspace, p.SLOT, (item.length - 1) * item.length) + last_slot
