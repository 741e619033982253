"""Compiles each stage, in the real semiring, to a function of vector code for this CPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from jaxtyping import Int
from llvmlite import binding, ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import ndarray

from xlsp.chart.compiler import compile_callback
from xlsp.chart.kernels.emitter import BLOCK_VECTORS, StageEmitter
from xlsp.chart.kernels.instructions import (
    SPAN_ADJOINT_STAGE,
    SPAN_STAGE,
    TRANSPOSE_STAGE,
    build_stages,
)

_FEATURES = binding.get_host_cpu_features()
VECTOR_BYTES = 64 if _FEATURES.get("avx512f") else 32
FLUSH_SUBNORMALS = 0x8040  # bits of x86's MXCSR; some processors take 100 cycles for each
MAX_OVERRUN = VECTOR_BYTES // 4 * max(BLOCK_VECTORS.values())

_INDEX, _LANE = ir.IntType(64), ir.IntType(32)
_define_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic(prefer_literal=True)


@cache
def compile_native_stages(
    has_span_scores: bool, with_adjoint: bool, dtype: np.dtype
) -> Int[ndarray, " stage"]:
    """The address of each stage's function. Kernels call it by that, so it is compiled once."""
    functions = [
        _compile_stage(stage, has_span_scores and stage in (SPAN_STAGE, SPAN_ADJOINT_STAGE), dtype)
        for stage in range(len(build_stages(True)) if with_adjoint else TRANSPOSE_STAGE)
    ]
    return np.array([function.address for function in functions], np.int64)


@_define_intrinsic
def call_native_stage(
    _: Any, address: Any, memory: Any, sizes: Any, tables: Any, step_count: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = zip(signature.args[1:4], arguments[1:4], strict=True)
        values = [context.make_array(kind)(context, builder, x).data for kind, x in arrays]
        function_type = ir.FunctionType(ir.VoidType(), [x.type for x in values] + [_INDEX])
        function = builder.inttoptr(arguments[0], function_type.as_pointer())
        builder.call(function, [*values, arguments[4]])

    return types.void(types.int64, memory, sizes, tables, types.int64), generate


@cache
def _compile_stage(stage: int, has_span_scores: bool, dtype: np.dtype) -> Any:
    def run_stage(memory: Any, sizes: Any, tables: Any, step_count: int) -> None:
        _emit_stage(memory, sizes, tables, step_count, stage, has_span_scores)

    run_stage.__qualname__ = f"stage_{stage}_{has_span_scores}_{dtype}"
    pointers = map(types.CPointer, (from_dtype(dtype), types.int64, types.int64))
    return compile_callback(types.void(*pointers, types.int64), run_stage)


@_define_intrinsic
def _emit_stage(
    _: Any, memory: Any, sizes: Any, tables: Any, step_count: Any, stage: Any, has_span_scores: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        instructions = build_stages(has_span_scores.literal_value)[stage.literal_value]
        is_downward = stage.literal_value >= SPAN_ADJOINT_STAGE
        size = 8 * VECTOR_BYTES // memory.dtype.bitwidth
        vector_type = ir.VectorType(context.get_value_type(memory.dtype), size)
        with _flush_subnormals(builder):
            StageEmitter(builder, vector_type, *arguments[:4]).emit_stage(instructions, is_downward)

    return types.void(memory, sizes, tables, step_count, stage, has_span_scores), generate


@contextmanager
def _flush_subnormals(builder: Any) -> Iterator[None]:
    """Treat them as zero, which the kernel's check of the range already allows for."""
    if not _FEATURES.get("sse2"):
        yield
        return
    register = cgutils.alloca_once(builder, _LANE)
    function_type = ir.FunctionType(ir.VoidType(), [register.type])
    save, restore = (
        cgutils.get_or_insert_function(builder.module, function_type, f"llvm.x86.sse.{name}")
        for name in ("stmxcsr", "ldmxcsr")
    )
    builder.call(save, [register])
    before = builder.load(register)
    builder.store(builder.or_(before, _LANE(FLUSH_SUBNORMALS)), register)
    builder.call(restore, [register])
    yield
    builder.store(before, register)
    builder.call(restore, [register])
