"""Emits a stage's instructions as LLVM IR.

A chart's rows are so short that interpreting, or the checks and remainder loops of automatic
vectorization, would cost more than the arithmetic. So consecutive instructions share one loop, and
a row's last vector is masked. Loads and stores may touch a block of cells beyond a row, which is
why a workspace ends in padding and belongs to one thread.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, reduce
from itertools import groupby, product
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from xlsp.chart.equations import ONE, ZERO, Dimensions, Size, Table
from xlsp.chart.kernels.instructions import (
    ELEMENTWISE,
    MATRIX_PRODUCT,
    NO_OFFSET,
    Instruction,
    Offset,
    Operand,
)
from xlsp.chart.kernels.program import ADJOINT_OFFSET, LAYOUT_FIELDS, OFFSET, STRIDE, list_tables

# By its row count, the vectors of columns in a block of a matrix product, to fill the registers.
BLOCK_VECTORS = {6: 2, 5: 2, 4: 3, 3: 3, 2: 4, 1: 4}
_INDEX, _LANE = ir.IntType(64), ir.IntType(32)
_ONCE, _AT_FIRST_STEP = (ONE, ZERO), (ONE, ZERO - ONE)  # extents of a run
_CONTRACT = ("contract",)  # allows fused multiply-add
type Value = Any  # of LLVM


class StageEmitter:
    def __init__(
        self,
        builder: Any,
        vector_type: Any,
        memory: Value,
        sizes: Value,
        tables: Value,
        step_count: Value,
    ) -> None:
        self.builder, self.memory, self.step_count = builder, memory, step_count
        self.vector_type, self.vector_size = vector_type, vector_type.count
        self.step: Value = None  # of the enclosing loop
        self.preamble = builder.block  # where what no loop changes is computed, once
        self._evaluate_size = cache(self._evaluate_size)  # type: ignore[method-assign]
        self._evaluate_offset = cache(self._evaluate_offset)  # type: ignore[method-assign]

        def load_indices(array: Value, start: int, count: int) -> list[Value]:
            return [builder.load(builder.gep(array, [_INDEX(start + i)])) for i in range(count)]

        self.dimensions = load_indices(sizes, 0, len(Dimensions._fields))
        self.layouts = {
            table: load_indices(tables, index * LAYOUT_FIELDS, LAYOUT_FIELDS)
            for index, table in enumerate(list_tables())
        }

    def emit_stage(self, instructions: Sequence[Instruction], is_downward: bool) -> None:
        """A product into a table that has no steps runs last, once, as a sum over all steps."""
        builder = self.builder
        deferred = [
            x for x in instructions if x.kind == MATRIX_PRODUCT and x.operands[0].step == NO_OFFSET
        ]
        stepwise = [x for x in instructions if x not in deferred]
        with self._loop(self.step_count) as count:
            last = builder.sub(self.step_count, _INDEX(1))
            self.step = builder.sub(last, count) if is_downward else count
            is_first = builder.icmp_signed("==", self.step, _INDEX(0))
            for kind, group in groupby(stepwise, lambda x: x.kind):
                self._emit_step(kind, list(group), is_first)
        self.step = _INDEX(0)
        for instruction in deferred:
            self._emit_matrix_product(instruction, sums_steps=True)

    def _emit_step(self, kind: int, instructions: list[Instruction], is_first: Value) -> None:
        builder = self.builder
        if kind == ELEMENTWISE:
            with builder.if_else(is_first) as (first, later):
                with first:
                    self._emit_groups([x for x in instructions if not x.first_step])
                with later:
                    self._emit_groups([x for x in instructions if x.extents[2] != _AT_FIRST_STEP])
            return
        emit = self._emit_matrix_product if kind == MATRIX_PRODUCT else self._emit_transposition
        for instruction in instructions:
            with builder.if_then(
                builder.icmp_signed(">=", self.step, _INDEX(instruction.first_step))
            ):
                emit(instruction)

    def _emit_groups(self, instructions: list[Instruction]) -> None:
        for extents, group in groupby(instructions, lambda x: x.extents):
            for fused in [list(group)] if extents[2] == _ONCE else [[x] for x in group]:
                self._emit_elementwise(fused)

    def _emit_elementwise(self, group: Sequence[Instruction]) -> None:
        """Two operands with the same extents are the same cells, or have none in common within
        an iteration. So a target's terms are added up in a register until it is read."""
        builder = self.builder
        row_count, column_count, run_count = map(self._evaluate_extent, group[0].extents)
        with (
            builder.if_then(builder.icmp_signed(">", column_count, _INDEX(0))),
            self._loop(run_count) as run,
            self._loop(row_count) as row,
            self._loop(column_count, self.vector_size) as column,
        ):
            values: dict[Operand, Value] = {}
            pending: dict[Operand, Value] = {}

            def read_operand(operand: Operand) -> Value:
                cell = self._locate_cell(operand, row, column, run)
                if operand in pending:
                    count = builder.sub(column_count, column)
                    values[operand] = self._add_to_memory(cell, pending.pop(operand), count)
                elif operand not in values:
                    values[operand] = self._load_vector(cell)
                return values[operand]

            for target, *factors in (instruction.operands for instruction in group):
                term = reduce(self._multiply_vectors, map(read_operand, factors))
                if target in pending:
                    term = builder.fadd(pending[target], term, flags=_CONTRACT)
                pending[target] = term
            for target in list(pending):
                read_operand(target)

    def _emit_matrix_product(self, instruction: Instruction, sums_steps: bool = False) -> None:
        builder, block_size = self.builder, max(BLOCK_VECTORS)
        row_count, column_count = map(self._evaluate_extent, instruction.extents[:2])
        with self._loop(row_count, block_size) as row:
            remaining = builder.sub(row_count, row)
            for size, vector_count in BLOCK_VECTORS.items():
                comparison = ">=" if size == block_size else "=="
                with (
                    builder.if_then(builder.icmp_signed(comparison, remaining, _INDEX(size))),
                    self._loop(column_count, vector_count * self.vector_size) as column,
                ):
                    rows = [builder.add(row, _INDEX(i)) for i in range(size)]
                    columns = [
                        builder.add(column, _INDEX(i * self.vector_size))
                        for i in range(vector_count)
                    ]
                    self._emit_block(instruction, rows, columns, sums_steps)

    def _emit_block(
        self, instruction: Instruction, rows: list[Value], columns: list[Value], sums_steps: bool
    ) -> None:
        builder, (target, a, b), step = self.builder, instruction.operands, self.step
        sums = [
            cgutils.alloca_once_value(builder, self.vector_type(None))
            for _ in product(rows, columns)
        ]
        with ExitStack() as loops:
            if sums_steps:
                first_step = instruction.first_step
                self.step = loops.enter_context(self._loop(self.step_count, start=first_step))
            run = loops.enter_context(self._loop(self._evaluate_extent(instruction.extents[2])))
            vectors = [self._load_vector(self._locate_cell(b, rows[0], x, run)) for x in columns]
            totals = iter(sums)
            for row in rows:
                scalar = self._repeat_scalar(
                    builder.load(self._locate_cell(a, row, columns[0], run))
                )
                for vector, total in zip(vectors, totals, strict=False):
                    term = self._multiply_vectors(scalar, vector)
                    builder.store(builder.fadd(builder.load(total), term, flags=_CONTRACT), total)
        self.step, column_count = step, self._evaluate_extent(instruction.extents[1], step)
        for index, column in enumerate(columns):
            count = builder.sub(column_count, column)
            with builder.if_then(builder.icmp_signed(">", count, _INDEX(0))):
                for row, total in zip(rows, sums[index :: len(columns)], strict=True):
                    cell = self._locate_cell(target, row, column, _INDEX(0))
                    self._add_to_memory(cell, builder.load(total), count)

    def _emit_transposition(self, instruction: Instruction) -> None:
        row_count, column_count = map(self._evaluate_extent, instruction.extents[:2])
        with self._loop(row_count) as row, self._loop(column_count) as column:
            cells = [self._locate_cell(x, row, column, _INDEX(0)) for x in instruction.operands]
            self.builder.store(self.builder.load(cells[1]), cells[0])

    @contextmanager
    def _loop(self, end: Value, increment: int = 1, start: int = 0) -> Iterator[Value]:
        """It is marked so that LLVM doesn't unroll it, which would only add set-up."""
        builder, module = self.builder, self.builder.module
        with cgutils.for_range_slice(builder, _INDEX(start), end, _INDEX(increment)) as (index, _):
            yield index
            latch = builder.block
        hint = module.add_metadata(["llvm.loop.unroll.disable"])
        identity = ir.MDValue(module, [], str(len(module.metadata)))
        identity.operands = identity, hint
        latch.terminator.set_metadata("llvm.loop", identity)

    def _evaluate_size(self, size: Size) -> Value:
        with self.builder.goto_block(self.preamble):
            return self._sum_products(_INDEX(0), map(_INDEX, size.coefficients), self.dimensions)

    def _evaluate_offset(self, table: Table, offset: Offset) -> Value:
        rows, columns = map(self._evaluate_size, offset)
        with self.builder.goto_block(self.preamble):
            return self._sum_products(columns, [rows], [self.layouts[table][STRIDE]])

    def _evaluate_extent(self, extent: tuple[Size, Size], step: Value = None) -> Value:
        initial, change = map(self._evaluate_size, extent)
        return self._sum_products(initial, [change], [step or self.step])

    def _locate_cell(self, operand: Operand, row: Value, column: Value, run: Value) -> Value:
        layout, builder = self.layouts[operand.table], self.builder
        parts = operand.origin, operand.step, *operand.strides
        offsets = [self._evaluate_offset(operand.table, offset) for offset in parts]
        start = builder.add(layout[OFFSET], offsets[0])
        start = builder.add(start, layout[ADJOINT_OFFSET]) if operand.is_adjoint else start
        cell = self._sum_products(start, offsets[1:], [self.step, row, column, run])
        return builder.gep(self.memory, [cell])

    def _sum_products(self, total: Value, factors: Any, others: Sequence[Value]) -> Value:
        for factor, other in zip(factors, others, strict=True):
            if getattr(factor, "constant", None) != 0:
                total = self.builder.add(total, self.builder.mul(factor, other))
        return total

    def _load_vector(self, cell: Value) -> Value:
        return self.builder.load(
            self.builder.bitcast(cell, self.vector_type.as_pointer()), align=4, typ=self.vector_type
        )

    def _add_to_memory(self, cell: Value, vector: Value, count: Value) -> Value:
        """Add the first `count` elements of `vector` to the cells from `cell` on."""
        builder, old = self.builder, self._load_vector(cell)
        positions = ir.VectorType(_LANE, self.vector_size)(list(range(self.vector_size)))
        mask = builder.icmp_signed("<", positions, self._repeat_scalar(builder.trunc(count, _LANE)))
        # Adding zeros is many times faster than a masked store on some processors.
        new = builder.fadd(old, builder.select(mask, vector, self.vector_type(None)))
        pointer = builder.bitcast(cell, self.vector_type.as_pointer())
        builder.store(new, pointer, align=4)
        return new

    def _multiply_vectors(self, a: Value, b: Value) -> Value:
        return self.builder.fmul(a, b, flags=_CONTRACT)

    def _repeat_scalar(self, value: Value) -> Value:
        empty = ir.VectorType(value.type, self.vector_size)(None)
        vector = self.builder.insert_element(empty, value, _LANE(0))
        return self.builder.shuffle_vector(
            vector, vector, ir.VectorType(_LANE, self.vector_size)(None)
        )
