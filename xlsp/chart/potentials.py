"""What the chart is given: the scores of everything that a hybrid tree can contain."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from jaxtyping import Float, Int
from numpy import ndarray
from torch import Tensor

from xlsp.chart.spans import Spans

# A pattern is a core in a wrap, and has index 4 * core + wrap. A leaf's W is pattern 0.
WRAPS = ("{}", "W{}", "{}W", "W{}W")
CORES = ("XY", "YX", "XWY", "YWX")
PATTERNS = len(CORES) * len(WRAPS)


class Shape(NamedTuple):
    """How many states of each kind a grammar has, in the order in which they are indexed.

    The first three kinds are the semantic units, with one slot, none and two. A name covers a
    span as a whole and emits no word. The slots are those of the unary units, the binary units'
    X, their Y, and the root.
    """

    unary: int
    leaves: int
    binary: int
    names: int

    @property
    def units(self) -> int:
        return self.unary + self.leaves + self.binary

    @property
    def states(self) -> int:
        return self.units + self.names

    @property
    def slots(self) -> int:
        return self.unary + 2 * self.binary + 1

    def get_slot[Index: (int, ndarray)](self, unit: Index, side: int) -> Index:
        """The index of a unit's first (`side` 0) or second (1) slot."""
        slot: Index = unit + (unit >= self.unary) * (side * self.binary - self.leaves)
        return slot


@dataclass(frozen=True, eq=False)
class RulePotentials:
    """The scores that depend on no word: the same for a whole batch, or for each sentence its own.

    Kernels keep what they derive from shared rules in `workspaces`, so the tensors must not be
    changed in place.
    """

    shape: Shape
    chain: int  # the most nodes in a row that have no word of their own and one child
    pattern: Float[Tensor, "*batch unit pattern"]
    transition: Float[Tensor, "*batch state slot"]
    workspaces: list[ndarray] = field(default_factory=list, init=False, repr=False)

    def map_scores(self, function: Callable[[Tensor], Tensor]) -> RulePotentials:
        pattern, transition = function(self.pattern), function(self.transition)
        return RulePotentials(self.shape, self.chain, pattern, transition)


class Potentials(NamedTuple):
    """All the scores of a batch. A hybrid tree's score is the sum of those that it uses.

    With `states`, each sentence has a grammar of its own: the tables are indexed by position in
    the sentence's row of `states`, while forms and hybrid trees consist of that row's values.
    """

    spans: Spans
    rules: RulePotentials
    emission: Float[Tensor, "token unit"]
    name: Float[Tensor, "span name"]
    span: Float[Tensor, "span unit"] | None = None  # for each node but the wordless ones
    states: Int[ndarray, "batch state"] | None = None

    def map_scores(
        self, function: Callable[[Tensor], Tensor], rules: RulePotentials | None = None
    ) -> Potentials:
        """Apply `function` to every table of scores, but to the rules only if `rules` is None."""
        return self._replace(
            rules=rules or self.rules.map_scores(function),
            emission=function(self.emission),
            name=function(self.name),
            span=None if self.span is None else function(self.span),
        )

    def get_tables(self) -> tuple[Tensor, ...]:
        """The pattern, transition, emission, name and span scores. The last may have no rows."""
        span = self.emission[:0] if self.span is None else self.span
        return self.rules.pattern, self.rules.transition, self.emission, self.name, span
