"""What the kernel needs of a CPU, where one thread fills a chart. `cuda` replaces each of these."""

from numba import uintp
from numpy import ndarray

from xlsp.chart.compiler import compile_helper
from xlsp.chart.kernels.native import call_native_stage


@compile_helper(forceinline=True)
def split_rows(count: int) -> range:
    """This thread's share of an outer loop."""
    return range(count)


@compile_helper(forceinline=True)
def split_columns(count: int) -> range:
    """This thread's share of a loop within `split_rows`."""
    return range(count)


@compile_helper(forceinline=True)
def split_cells(count: int) -> range:
    """This thread's share of a loop that is not nested."""
    return range(count)


@compile_helper(forceinline=True)
def synchronize_threads() -> None:
    """Wait for the other threads that fill the same chart."""


@compile_helper(_nrt=False, forceinline=True)
def accumulate_gradient(gradient: ndarray, index: int, value: float) -> None:
    gradient[uintp(index)] += value


@compile_helper(_nrt=False, forceinline=True)
def run_native_stage(
    address: int, memory: ndarray, sizes: ndarray, tables: ndarray, step_count: int
) -> None:
    call_native_stage(address, memory, sizes, tables, step_count)
