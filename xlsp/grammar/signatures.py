"""Units with any number of slots: reading their signatures, and binarizing them for the chart."""

from collections.abc import Container, Sequence
from functools import cache

from xlsp.errors import XlspError
from xlsp.grammar.grammar import Grammar
from xlsp.logical_forms.notations.functional import FunctionalNotation
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import HOLE, Unit, get_item_type

MAX_PERMUTABLE_SLOTS = 5  # a function with more slots is only right-branching


def binarize_unit(unit: Unit, unordered: Container[str] = ()) -> list[Unit]:
    """Units of at most two slots that together derive the same terms as `unit`.

    A sentence can give the arguments in any order, and each bracketing of them fits only some
    orders, so a function of a few arguments gets every bracketing.
    """
    if unit.template is None or not unit.slots:
        return [unit]
    head, args = unit.template.head, unit.template.args or ()
    slots = [x[:-1] + "*" if head in unordered and x.endswith("+") else x for x in unit.slots]
    lists = [Unit(x, Term("", (HOLE, HOLE)), (y, x)) for x in slots if (y := get_item_type(x))]
    if len(slots) <= 2:
        return [unit._replace(slots=tuple(slots)), *lists]
    hole_indices = [i for i, arg in enumerate(args) for part in arg.walk() if part == HOLE]
    if len(set(hole_indices)) < len(hole_indices):
        raise XlspError(f"{unit}: give the inner function a signature of its own")
    edges = [0, *hole_indices[1:], len(args)]  # slot i and its trailing constants start at edges[i]
    units: dict[Unit, None] = {}

    @cache
    def build_constituent(start: int, end: int) -> tuple[tuple[Term, ...], str]:
        """The arguments and the slot that stand for the slots from `start` to `end`."""
        arguments = args[edges[start] : edges[end]]
        if end - start == 1:
            return arguments, slots[start]
        constituent = Unit("", Term(head, arguments), tuple(slots[start:end]))
        type_name = str(constituent).removeprefix(" -> ")
        add_splits(type_name, "", start, end)
        return (HOLE,), type_name

    def add_splits(type_name: str, name: str, start: int, end: int) -> None:
        for split in range(start + 1, end if len(slots) <= MAX_PERMUTABLE_SLOTS else start + 2):
            (left, x), (right, y) = build_constituent(start, split), build_constituent(split, end)
            units[Unit(type_name, Term(name, left + right), (x, y))] = None

    add_splits(unit.type, head, 0, len(slots))
    return [*units, *lists]


def build_declared_grammar(signatures: Sequence[Unit], unordered: Sequence[str]) -> Grammar:
    """A type that no signature returns is a type of name."""
    units = {part for unit in signatures for part in binarize_unit(unit, unordered)}
    types = {unit.type for unit in units}
    names = {Unit(slot) for unit in units for slot in unit.slots if slot not in types}
    return Grammar.from_units(units | names, (unit.type for unit in signatures), unordered)


def parse_signature(line: str) -> Unit:
    """`State -> next_to(State)`. An argument that starts with a capital is a slot of that type."""
    type_name, arrow, body = (part.strip() for part in line.partition("->"))
    if not arrow or not type_name.isidentifier():
        raise XlspError("expected a signature such as State -> next_to(State)")
    slots: list[str] = []

    def build_template(term: Term) -> Term:
        if term.args is not None:
            return Term(term.head, tuple(map(build_template, term.args)))
        if not term.head[0].isupper():
            return term
        slots.append(term.head)
        return HOLE

    unit = Unit(type_name, build_template(FunctionalNotation().parse_form(body)), tuple(slots))
    if unit.template == HOLE:
        raise XlspError("a signature needs a function or a constant after ->")
    return unit
