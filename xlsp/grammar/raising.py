"""Quantifier raising: modifiers that are lower in the surface tree than in the logical tree.

"The state that borders the most states" has the surface tree `state(next_to(most(state(all))))`,
and the logical tree `most(state(next_to(state(all))))`. A node's own words cannot lie inside its
child's span, so the chart holds the surface tree, with a `most` whose `raise_depth` is 2.

Trees are lists of states in pre-order, in which raising moves a node to an ancestor's index.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import Unit

RAISE_DEPTHS = (1, 2)
MIN_INTERIOR_RATE = 0.25  # of a function's informative examples, from which it is raised
type Positions = Mapping[str, set[int]]  # the tokens that trigger or name each head of a form


class QuantifierRaising:
    def __init__(self, units: Sequence[Unit]) -> None:
        indices = {unit: state for state, unit in enumerate(units)}
        self.units = units
        self.raised_states: dict[int, list[int]] = {}  # by the state of the unraised unit
        for state, unit in enumerate(units):
            if unit.raise_depth:
                self.raised_states.setdefault(indices[unit.unraised], []).append(state)

    def raise_nodes(self, surface: Sequence[int]) -> list[int]:
        """The node indices of a `surface` tree, in the pre-order of its logical tree."""
        order: list[int] = []
        for node, state in enumerate(surface):
            is_raised = self.units[state].raise_depth
            index = self._find_target([surface[i] for i in order], state) if is_raised else node
            order.insert(index, node)
        return order

    def enumerate_surface_trees(
        self, logical: list[int], next_type: str = ""
    ) -> Iterator[list[int]]:
        """All the trees that are raised to `logical`, beginning with itself.

        It undoes the last step of `raise_nodes` in every possible way. `next_type` is the type of
        the node after these, which a raised one has to modify.
        """
        if self.raised_states.keys().isdisjoint(logical):
            yield logical
            return
        steps = [(logical[:-1], logical[-1])]
        for index in self._find_ancestors(logical):
            if self.units[logical[index]].type == next_type:
                rest = logical[:index] + logical[index + 1 :]
                raised = self.raised_states.get(logical[index], ())
                steps += [(rest, x) for x in raised if self._find_target(rest, x) == index]
        for rest, last in steps:
            for surface in self.enumerate_surface_trees(rest, self.units[last].type):
                yield [*surface, last]

    def _find_target(self, prefix: Sequence[int], state: int) -> int:
        """The index of the node after `prefix`. It only passes functions of its own type."""
        unit, index = self.units[state], len(prefix)
        ancestors = reversed(self._find_ancestors(prefix))
        functions = [i for i in ancestors if not self.units[prefix[i]].is_intermediate]
        for ancestor in functions[: unit.raise_depth]:
            if self.units[prefix[ancestor]].type != unit.type:
                break
            index = ancestor
        return index

    def _find_ancestors(self, prefix: Sequence[int]) -> list[int]:
        """Of the node after `prefix`, from the root down."""
        open_slots: list[list[int]] = [[]]  # each as its ancestors
        for node, state in enumerate(prefix):
            open_slots += [[*open_slots.pop(), node]] * len(self.units[state].slots)
        return open_slots[-1] if open_slots else []


def generate_raised_units(
    units: Iterable[Unit], examples: Iterable[tuple[Term, Positions]]
) -> set[Unit]:
    """Raised copies of the modifiers whose word often lies between their argument's words."""
    counts = Counter(case for example in examples for case in _locate_functions(*example))
    totals = {head: counts[head, False] + counts[head, True] for head, _ in counts}
    heads = {x for x, total in totals.items() if counts[x, True] >= MIN_INTERIOR_RATE * total}
    modifiers = [unit for unit in units if unit.slots == (unit.type,) and unit.heads[0] in heads]
    return {unit._replace(raise_depth=depth) for unit in modifiers for depth in RAISE_DEPTHS}


def _locate_functions(term: Term, positions: Positions) -> Iterator[tuple[str, bool]]:
    """Each function that has a word, and whether its argument has words on both sides of it."""
    counts = Counter(subterm.head for subterm in term.walk())
    for head, args in term.walk():
        if args and counts[head] == 1 and (own := positions[head]):
            inner = Counter(subterm.head for arg in args for subterm in arg.walk())
            others = {i for x in inner if inner[x] == counts[x] for i in positions[x]} - own
            if len(others) > 1:
                yield head, any(min(others) < index < max(others) for index in own)
