"""The notation in which the recurrence is written: sums of products of table columns.

Nothing here computes. `reference` evaluates equations with PyTorch, in any semiring, and
`kernels.program` compiles them, and their adjoints, into instructions.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple


class Dimensions(NamedTuple):
    """The variables on which the size of a table depends."""

    one: int
    unary: int
    leaves: int
    binary: int
    names: int
    length: int = 0
    squared_length: int = 0
    chain_times_states: int = 0


@dataclass(frozen=True)
class Size:
    """A linear combination of the `Dimensions`, so that one equation serves every grammar."""

    coefficients: tuple[int, ...]

    @classmethod
    def of(cls, dimension: str) -> Size:
        return cls(tuple(int(name == dimension) for name in Dimensions._fields))

    def __add__(self, other: Size) -> Size:
        return Size(
            tuple(a + b for a, b in zip(self.coefficients, other.coefficients, strict=True))
        )

    def __sub__(self, other: Size) -> Size:
        return self + -1 * other

    def __rmul__(self, factor: int) -> Size:
        return Size(tuple(factor * x for x in self.coefficients))

    def evaluate(self, dimensions: Dimensions) -> int:
        return sum(a * b for a, b in zip(self.coefficients, dimensions, strict=True))


ONE, UNARY, LEAVES, BINARY, NAMES, LENGTH, SQUARED_LENGTH, CHAIN_TIMES_STATES = map(
    Size.of, Dimensions._fields
)
ZERO = 0 * ONE
STATES = UNARY + LEAVES + BINARY + NAMES


class Axis(Enum):
    """What the rows of a table stand for."""

    CONSTANT = auto()  # a single row
    STATE = auto()
    CHAIN = auto()  # a state, for each bound on the length of wordless chains
    TOKEN = auto()
    SPAN = auto()


class Rows(Enum):
    """Which rows an equation reads, relative to the rows that it writes."""

    SAME = auto()
    PREFIX = auto()  # the span without its last token
    SUFFIX = auto()  # the span without its first token
    FIRST = auto()  # the span's first token
    LAST = auto()
    LEFT = auto()  # the part before a split point; a product is summed over the split points
    RIGHT = auto()
    SHORTER_CHAIN = auto()
    LONGEST_CHAIN = auto()


@dataclass(frozen=True)
class Table:
    name: str
    axis: Axis
    column_count: Size


@dataclass(frozen=True)
class View:
    """Adjacent columns of a table."""

    table: Table
    start: Size
    column_count: Size
    rows: Rows = Rows.SAME

    def __getitem__(self, rows: Rows) -> View:
        return replace(self, rows=rows)

    def split(self, *column_counts: Size) -> list[View]:
        """Consecutive views of these sizes, from the first column on."""
        starts = accumulate(column_counts, initial=self.start)
        return [
            replace(self, start=start, column_count=count)
            for start, count in zip(starts, column_counts, strict=False)
        ]


class Equation(NamedTuple):
    """`target` gains the elementwise product of `factors`, or the matrix product of two.

    A product that reads rows which don't exist, such as the prefix of one token, is zero.
    """

    target: View
    factors: tuple[View, ...]
    is_matrix_product: bool = False
    is_base_case: bool = False  # it holds only for spans of one token


def declare_table(name: str, axis: Axis, column_count: Size) -> View:
    return View(Table(name, axis, column_count), ZERO, column_count)


def add_product(target: View, *factors: View) -> Equation:
    return Equation(target, factors)


def add_matrix_product(target: View, left: View, right: View) -> Equation:
    """Reads as many of the first rows of `right` as `left` has columns."""
    return Equation(target, (left, right), is_matrix_product=True)
