"""Runs the kernel on the CPU: sentences in parallel across threads, one workspace for each."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from xlsp.chart.compiler import compile_kernel
from xlsp.chart.items import LENGTH, Items
from xlsp.chart.kernels.beam_search import Search, search_items
from xlsp.chart.kernels.inside import LOADED_RULES, process_items
from xlsp.chart.kernels.native import compile_native_stages
from xlsp.chart.kernels.program import LAYOUT_FIELDS, Program, compile_program
from xlsp.chart.kernels.search_memory import RECORDS, SearchMemory, SearchOutput
from xlsp.chart.kernels.tasks import Scores, Task, get_dimensions, read_item
from xlsp.chart.kernels.workspace import Workspace, get_layout_sizes, lay_out_tables
from xlsp.chart.potentials import Potentials

MIN_WORKER_SPANS = 300  # with fewer for each, starting a thread costs more than it saves
MAX_RETAINED_CELLS = 1 << 24  # of a workspace that is kept for the next call
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_CACHE_LINE = 64  # bytes
_NO_WEIGHTS = np.zeros(0)

# Once glibc has freed a block this large, it keeps the memory of smaller ones for reuse. Each
# batch would otherwise spend a third of its time on page faults.
np.empty(31 << 20, np.uint8)


def run_kernel(
    potentials: Potentials, items: Items, weights: Tensor | None = None
) -> tuple[Tensor, Sequence[Tensor]]:
    """Each item's log-total and, given `weights`, the gradients of their weighted sum."""
    task, scores = build_task(potentials, items), convert_scores(potentials)
    worker_count, log_totals = count_workers(items.fields), np.full(len(items.fields), np.nan)
    gradients, item_weights, is_shared = scores, _NO_WEIGHTS, len(scores.pattern) == 1
    if weights is not None:
        item_weights = np.ascontiguousarray(weights.numpy(force=True), np.float64)
        copies = worker_count if is_shared else len(scores.pattern)
        sizes = [(copies, *x.shape[1:]) for x in scores[:2]] + [x.shape for x in scores[2:]]
        gradients = Scores(*(np.zeros(size, scores.emission.dtype) for size in sizes))
    is_whole_grammar = not len(items.records)

    def run_worker(dtype: np.dtype, worker: int) -> None:
        program = _load_program(potentials.span is not None, weights is not None, dtype)
        pool = potentials.rules.workspaces if is_whole_grammar and weights is None else []
        with borrow_workspace(pool, program, task, dtype) as workspace:
            arguments = task, scores, gradients, item_weights, log_totals
            _process_items(worker, worker_count, program, workspace, *arguments)

    # float32 is twice as fast, but span scores leave its range too often for an attempt to pay.
    is_training = weights is not None and is_whole_grammar
    if is_training and potentials.span is None and scores.emission.dtype == FLOAT32:
        run_workers(partial(run_worker, FLOAT32), worker_count)
    if np.isnan(log_totals).any():
        run_workers(partial(run_worker, FLOAT64), worker_count)
    if weights is None:
        return torch.from_numpy(log_totals), ()
    pairs = zip(gradients[:2], potentials.get_tables(), strict=False)
    rules = [x.sum(0).reshape(table.shape) if is_shared else x for x, table in pairs]
    return torch.from_numpy(log_totals), list(map(torch.from_numpy, (*rules, *gradients[2:])))


def run_search(
    potentials: Potentials, task: Task, search: Search, capacities: Sequence[int]
) -> tuple[ndarray, list[SearchOutput]]:
    """Each item's log-total, and what each worker has found."""
    program = _load_program(potentials.span is not None, False, FLOAT64)
    scores = convert_scores(potentials)
    worker_count, log_totals = count_workers(task.items, search.width), np.empty(len(task.items))

    def run_worker(worker: int) -> SearchOutput:
        memory = SearchMemory(*map(np.empty, capacities, RECORDS, strict=True))
        memory.counts.fill(0)
        with borrow_workspace(potentials.rules.workspaces, program, task, FLOAT64) as workspace:
            arguments = task, scores, search, memory, log_totals
            _search_items(worker, worker_count, program, workspace, *arguments)
        return memory.counts, memory.trees, memory.output_nodes

    return log_totals, run_workers(run_worker, worker_count)


@cache
def _load_program(has_span_scores: bool, with_adjoint: bool, dtype: np.dtype) -> Program:
    native_stages = compile_native_stages(has_span_scores, with_adjoint, dtype)
    return compile_program(has_span_scores, with_adjoint)._replace(native_stages=native_stages)


def build_task(potentials: Potentials, items: Items, maximize: bool = False) -> Task:
    rules = potentials.rules
    return Task(*items, potentials.spans.rows, (*rules.shape,), rules.chain, maximize)


def convert_scores(potentials: Potentials) -> Scores:
    """The tables as contiguous host arrays of one type."""
    arrays = [table.numpy(force=True) for table in potentials.get_tables()]
    dtype = np.float64 if arrays[2].dtype == np.float64 else np.float32
    arrays[:2] = (x if x.ndim == 3 else x[None] for x in arrays[:2])
    return Scores(*[np.ascontiguousarray(array, dtype) for array in arrays])


def count_workers(items: ndarray, beam_width: int = 1) -> int:
    if len(items) == 1:
        return 1
    lengths = items[:, LENGTH]
    work = beam_width * int(lengths @ (lengths + 1)) // 2
    return max(1, min(torch.get_num_threads(), len(items), work // MIN_WORKER_SPANS))


def run_workers[Result](function: Callable[[int], Result], worker_count: int) -> list[Result]:
    """Call `function` with each worker's index, all at once."""
    others = [_get_executor(os.getpid()).submit(function, i) for i in range(1, worker_count)]
    return [function(0), *[future.result() for future in others]]


@cache
def _get_executor(process_id: int) -> ThreadPoolExecutor:
    """One for each process, because threads don't survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), "xlsp-chart")


@contextmanager
def borrow_workspace(
    pool: list[ndarray], program: Program, task: Task, dtype: np.dtype
) -> Iterator[Workspace]:
    """Its memory is from `pool`, where the rules may be loaded already, or else new."""
    cell_count = measure_workspace(program, task)
    try:
        memory = pool.pop()
    except IndexError:
        memory = _NO_WEIGHTS
    if len(memory) < cell_count:
        memory = np.empty(cell_count + _CACHE_LINE, dtype)
        memory = memory[-memory.ctypes.data % _CACHE_LINE // dtype.itemsize :]
        memory[LOADED_RULES] = 0
    yield Workspace(memory, *[np.empty(size, np.int64) for size in get_layout_sizes(program)])
    if cell_count <= MAX_RETAINED_CELLS:
        pool.append(memory)


@compile_kernel()
def measure_workspace(program: Program, task: Task) -> int:
    """The number of cells that the largest item needs."""
    sizes = np.empty(len(program.sizes), np.int64)
    tables, cell_count = np.empty((len(program.tables), LAYOUT_FIELDS), np.int64), 0
    for index in range(len(task.items)):
        dimensions = get_dimensions(read_item(task, index))
        cell_count = max(cell_count, lay_out_tables(program, dimensions, sizes, tables))
    return cell_count


_process_items = compile_kernel(_nrt=False)(process_items)
_search_items = compile_kernel(_nrt=False)(search_items)
