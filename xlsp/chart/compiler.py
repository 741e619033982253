"""Numba, as the compiled loops use it."""

import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import register_jitable


def compile_kernel[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Compile a function on its first call, and keep the result on disk for later processes."""
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    create_decorator = partial(numba.njit, **options)
    return partial(_compile_cached, create_decorator)


def compile_callback(signature: Any, function: Callable[..., Any]) -> Any:
    """Compile a function now, or load it from disk, to be called by its `address`."""
    return _compile_cached(partial(numba.cfunc, signature, error_model="numpy"), function)


def compile_helper[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """For what only compiled functions call. It is compiled once, and not for each constant."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Callable[[Function], Function], register_jitable(**options))


def _compile_cached(create_decorator: Callable[..., Any], function: Callable[..., Any]) -> Any:
    # Numba checks only the function's own file for changes, but names its cache by this.
    function.__qualname__ += f"_{_compute_source_checksum():x}"
    try:
        return create_decorator(cache=True)(function)
    except RuntimeError:  # neither the package's directory nor the user's cache is writable
        return create_decorator()(function)


@cache
def _compute_source_checksum() -> int:
    paths = sorted(Path(__file__).parent.rglob("*.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))
