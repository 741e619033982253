"""Runs the kernel on CUDA: one block of threads for each sentence, and no synchronization.

The source is the CPU's. Only the `primitives` differ, by which a block's threads share the loops.
"""

# Numba defines most of `cuda` and `config` at run time.
# mypy: disable-error-code="attr-defined"

from collections.abc import Callable, Sequence
from functools import cache, partial
from types import FunctionType
from typing import Any

import numpy as np
import torch
from numba import config, cuda, int64
from numpy import ndarray
from torch import Tensor

from xlsp.chart.items import Items
from xlsp.chart.kernels import beam_search, choices, inside, tasks, transfer, workspace
from xlsp.chart.kernels.beam_search import Search
from xlsp.chart.kernels.cpu import build_task, measure_workspace
from xlsp.chart.kernels.inside import LOADED_RULES
from xlsp.chart.kernels.program import Program, compile_program
from xlsp.chart.kernels.search_memory import RECORDS, SearchMemory, SearchOutput
from xlsp.chart.kernels.tasks import Scores, Task
from xlsp.chart.kernels.workspace import Workspace, get_layout_sizes
from xlsp.chart.potentials import Potentials

# numba-cuda 0.30 refers to this alias when it first compiles, but NumPy 2.5 has removed it.
vars(np).setdefault("row_stack", np.vstack)

BLOCK_SIZE = 32, 8  # threads along columns, and along rows
MAX_BLOCKS = 1024
MAX_CELLS = 1 << 27  # in all the blocks' workspaces, unless a single one needs more
SIZES_SHAPE, TABLES_SHAPE, INSTRUCTIONS_SHAPE = get_layout_sizes(compile_program(True, True))


def run_kernel(
    potentials: Potentials, items: Items, weights: Tensor | None = None
) -> tuple[Tensor, Sequence[Tensor]]:
    """Each item's log-total and, given `weights`, the gradients of their weighted sum."""
    task, scores = build_task(potentials, items), _convert_scores(potentials)
    log_totals = scores[0].new_full((len(items.fields),), torch.nan, dtype=torch.float64)
    gradients = scores if weights is None else list(map(torch.zeros_like, scores))
    item_weights = log_totals[:0] if weights is None else weights.double().contiguous()
    arguments = map(_view_tensor, (*scores, *gradients, item_weights, log_totals))
    with torch.cuda.device_of(log_totals):
        launch, _ = _prepare_launch(_process_items, potentials, task, weights is not None)
        launch(*arguments)
    if weights is None:
        return log_totals, ()
    tables = potentials.get_tables()
    return log_totals, [x.view_as(table) for x, table in zip(gradients, tables, strict=True)]


def run_search(
    potentials: Potentials, task: Task, search: Search, capacities: Sequence[int]
) -> tuple[ndarray, list[SearchOutput]]:
    """Each item's log-total, and what each block has found. Only these are copied to the host."""
    scores = _convert_scores(potentials)
    log_totals = scores[0].new_empty(len(task.items), dtype=torch.float64)
    search_cells = sum(size * x.itemsize // 8 for size, x in zip(capacities, RECORDS, strict=True))
    with torch.cuda.device_of(log_totals):
        launch, block_count = _prepare_launch(_search_items, potentials, task, False, search_cells)
        stream = _get_stream(log_totals)
        memory = SearchMemory(
            *(
                cuda.device_array((block_count, size), record, stream=stream)
                for size, record in zip(capacities, RECORDS, strict=True)
            )
        )
        launch(*map(_view_tensor, (*scores, log_totals)), *search, *memory)
        host_totals = log_totals.numpy(force=True)  # waits for the stream
        outputs = [x.copy_to_host() for x in (memory.counts, memory.trees, memory.output_nodes)]
    return host_totals, list(zip(*outputs, strict=True))


def _convert_scores(potentials: Potentials) -> list[Tensor]:
    tables = potentials.get_tables()
    dtype = torch.float64 if tables[2].dtype == torch.float64 else torch.float32
    scores = [table.detach().to(dtype).contiguous() for table in tables]
    return [*(x if x.dim() == 3 else x[None] for x in scores[:2]), *scores[2:]]


def _prepare_launch(
    kernel: Any, potentials: Potentials, task: Task, with_adjoint: bool, extra_cells: int = 0
) -> tuple[Callable[..., None], int]:
    """`kernel` with its program, task and workspaces; and its number of blocks."""
    spans, variant = potentials.spans, (potentials.span is not None, with_adjoint)
    cell_count = measure_workspace(compile_program(*variant), task)
    block_count = max(1, min(spans.batch_size, MAX_BLOCKS, MAX_CELLS // (cell_count + extra_cells)))
    memory = torch.empty(block_count, cell_count, dtype=torch.float64, device=spans.device)
    arrays = map(_view_tensor, (*map(spans.to_tensor, task[:3]), memory))
    launch = kernel[block_count, BLOCK_SIZE, _get_stream(memory)]
    return partial(
        launch, *_upload_program(*variant, spans.device), *arrays, *task[3:]
    ), block_count


@cache
def _upload_program(has_span_scores: bool, with_adjoint: bool, device: torch.device) -> list[Any]:
    program = compile_program(has_span_scores, with_adjoint)
    return [_view_tensor(torch.from_numpy(array).to(device)) for array in program]


def _view_tensor(tensor: Tensor) -> Any:
    """The simulator works on host memory."""
    return tensor.numpy() if config.ENABLE_CUDASIM else cuda.as_cuda_array(tensor, sync=False)


def _get_stream(tensor: Tensor) -> Any:
    handle = torch.cuda.current_stream().cuda_stream if tensor.is_cuda else 0
    return cuda.external_stream(handle) if handle else 0


def split_rows(count: int) -> range:
    return range(cuda.threadIdx.y, count, cuda.blockDim.y)


def split_columns(count: int) -> range:
    return range(cuda.threadIdx.x, count, cuda.blockDim.x)


def split_cells(count: int) -> range:
    thread = cuda.threadIdx.y * cuda.blockDim.x + cuda.threadIdx.x
    return range(thread, count, cuda.blockDim.y * cuda.blockDim.x)


def synchronize_threads() -> None:
    cuda.syncthreads()


def accumulate_gradient(gradient: ndarray, index: int, value: float) -> None:
    if value != 0:
        cuda.atomic.add(gradient, index, value)


def run_native_stage(address: int, memory: Any, sizes: Any, tables: Any, step_count: int) -> None:
    """Never called: a block's threads share the interpreter's loops."""


def _retarget_kernels(*primitives: Callable[..., Any]) -> tuple[Any, Any]:
    """The code of `process_items` and `search_items` as device functions, with `primitives`."""
    functions = {x.__name__: cuda.jit(device=True)(x) for x in primitives}
    for module in (workspace, tasks, transfer, inside, choices, beam_search):
        namespace = dict(vars(module))
        for name, value in vars(module).items():
            if isinstance(value, FunctionType) and value.__module__ == module.__name__:
                functions[name] = cuda.jit(device=True)(FunctionType(value.__code__, namespace))
        namespace |= functions
    return functions["process_items"], functions["search_items"]


_process_block, _search_block = _retarget_kernels(
    *(split_rows, split_columns, split_cells),
    *(synchronize_threads, accumulate_gradient, run_native_stage),
)


@cuda.jit(device=True)  # type: ignore[untyped-decorator]
def _create_workspace(memory: Any) -> Workspace:
    own = memory[cuda.blockIdx.x]
    own[LOADED_RULES] = 0
    sizes = cuda.shared.array(SIZES_SHAPE, int64)
    tables = cuda.shared.array(TABLES_SHAPE, int64)
    instructions = cuda.shared.array(INSTRUCTIONS_SHAPE, int64)
    cuda.syncthreads()
    return Workspace(own, sizes, tables, instructions)


def _run_block(  # type: ignore[no-untyped-def]
    sizes, tables, instructions, stages, native_stages,
    items, records, span_rows, memory, shape, chain, maximize,
    pattern, transition, emission, name, span,
    pattern_gradient, transition_gradient, emission_gradient, name_gradient, span_gradient,
    weights, log_totals,
):  # fmt: skip
    _process_block(
        cuda.blockIdx.x,
        cuda.gridDim.x,
        Program(sizes, tables, instructions, stages, native_stages),
        _create_workspace(memory),
        Task(items, records, span_rows, shape, chain, maximize),
        Scores(pattern, transition, emission, name, span),
        Scores(
            pattern_gradient, transition_gradient, emission_gradient, name_gradient, span_gradient
        ),
        weights,
        log_totals,
    )


def _run_search_block(  # type: ignore[no-untyped-def]
    sizes, tables, instructions, stages, native_stages,
    items, records, span_rows, memory, shape, chain, maximize,
    pattern, transition, emission, name, span, log_totals,
    width, margin, alignments, sample_count, seed,
    counts, hypotheses, members, groups, choices, moves, heap, open_slots, nodes, trees, output,
):  # fmt: skip
    i = cuda.blockIdx.x
    for index in range(counts.shape[1]):
        counts[i, index] = 0
    _search_block(
        i,
        cuda.gridDim.x,
        Program(sizes, tables, instructions, stages, native_stages),
        _create_workspace(memory),
        Task(items, records, span_rows, shape, chain, maximize),
        Scores(pattern, transition, emission, name, span),
        Search(width, margin, alignments, sample_count, seed),
        SearchMemory(
            counts[i], hypotheses[i], members[i], groups[i], choices[i], moves[i], heap[i],
            open_slots[i], nodes[i], trees[i], output[i],
        ),
        log_totals,
    )  # fmt: skip


# Fewer registers let more blocks share a multiprocessor. The simulator has no such option.
_OPTIONS = {} if config.ENABLE_CUDASIM else {"max_registers": 128}
_process_items = cuda.jit(cache=True, **_OPTIONS)(_run_block)
_search_items = cuda.jit(cache=True, **_OPTIONS)(_run_search_block)
