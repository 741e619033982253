"""From fragments to typed units of at most two slots.

Two slots get one type when some function is seen in both. That is generous on purpose: the grammar
then allows unseen pairs, and the transition scores learn which pairs are likely. The type `T/2` is
for the terms of type `T` that need exactly two enclosing binders, so every whole form is closed.
Likewise `T[a=]*` is for the lists of keywords that contain the required key `a`.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import combinations, pairwise, product
from typing import NamedTuple

from xlsp.grammar.fragments import Fragment, Parameter
from xlsp.grammar.generalization import (
    combine_keywords,
    generalize_macros,
    generate_composite_units,
)
from xlsp.grammar.grammar import CONSTRUCTION_SUFFIX, ROOT_TYPE
from xlsp.grammar.nodes import HEAD, KEYWORDS, ROOT, Node, Slot
from xlsp.grammar.signatures import binarize_unit
from xlsp.logical_forms import macros
from xlsp.logical_forms.keywords import is_keyword
from xlsp.logical_forms.notations.functional import FunctionalNotation
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import HOLE, OWNER_SEPARATOR, Unit, get_item_type


def induce_units(
    fragments: Sequence[Fragment], unordered: Container[str] = (), generalize: bool = False
) -> tuple[set[Unit], dict[Hashable, str]]:
    """The units of some `fragments`, and the types of the slots that names fill.

    With `generalize`, there are also units for unseen combinations of functions and constants.
    """
    types = _Types(fragments, unordered)
    counts = Counter(map(types.build_macro, fragments))
    units = set(counts)
    if generalize:
        units.update(generalize_macros(counts), combine_keywords(counts))
    binary = {part for unit in units for part in _binarize_macro(unit, unordered)}
    binary = {
        x for x in binary if not (x.is_intermediate and get_item_type(x.type))
    }  # see `_add_list`
    binary |= generate_composite_units(
        binary, {x.root.symbol for x in fragments if x.root.is_composite}
    )
    boilerplate = _find_boilerplate(fragments)
    binary = {_select_symbols(unit, boilerplate) for unit in binary}
    names: dict[Hashable, str] = {
        x.root.slot: types.get_type(x.root) for x in fragments if x.body is None
    }
    return binary | types.list_units, names


def _find_boilerplate(fragments: Iterable[Fragment]) -> set[str]:
    """The functions whose first argument names the real function, and wrappers named that way."""
    nodes = (node for x in fragments if x.root.slot == ROOT for node in x.root.walk())
    calls = [node for node in nodes if node.has_selector]
    wrappers = {node.children[0].term.head for node in calls if node.is_merged}
    return {node.term.head for node in calls} | wrappers


def _select_symbols(unit: Unit, boilerplate: set[str]) -> Unit:
    if boilerplate.isdisjoint(unit.heads):
        return unit
    return unit._replace(symbols=tuple(x for x in unit.heads if x not in boilerplate))


def induce_bracket_units(terms: Sequence[Term], per_label: bool) -> set[Unit]:
    """For TOP forms without their words: a bracket's one slot is the list of the brackets in it.

    With `per_label`, each label gets a list type of its own.
    """
    edges = {(Slot(x.head, 0), y) for term in terms for x in term.walk() for y in x.args or ()}
    edges = {(slot, x) for slot, x in edges if x.args is not None} | {(ROOT, x) for x in terms}
    types = _name_types((slot, bracket.head) for slot, bracket in edges)
    lists = {x.head for _, x in edges if len(x.args or ()) > 1}
    units: set[Unit] = set()
    for slot, (label, args) in edges:
        if not any(arg.args is not None for arg in args or ()):
            units.add(Unit(types[slot], Term(label, args)))
            continue
        suffix = f"+{OWNER_SEPARATOR}{label}" if per_label else "+"
        inner = types[Slot(label, 0)] + suffix * (label in lists)
        units.update(binarize_unit(Unit(types[slot], Term(label, (HOLE,)), (inner,))))
    return units


def _name_types(fillers: Iterable[tuple[Slot, Hashable]]) -> dict[Slot, str]:
    """The type of each slot, given pairs of a slot and something that fills it."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and only needed here

    classes = DisjointSet([ROOT])
    for slot, filler in fillers:
        classes.add(slot)
        classes.add(filler)
        classes.merge(slot, filler)
    groups = [sorted(x for x in y if isinstance(x, Slot)) for y in classes.subsets()]
    names: dict[Slot, str] = {}
    for index, slots in enumerate(sorted(groups, key=lambda slots: (-len(slots), slots))):
        name = _format_slot(slots[0]) if len(slots) == 1 else f"T{index + 1}"
        names |= dict.fromkeys(slots, ROOT_TYPE if ROOT in slots else name)
    return names


class _Tag(NamedTuple):
    """What a type says about its terms, besides the slots that they can fill."""

    binder_count: int  # that must enclose them
    keys: frozenset[str]  # the required keywords among them


class _Types:
    def __init__(self, fragments: Sequence[Fragment], unordered: Container[str]) -> None:
        self.unordered, self.list_units = unordered, set[Unit]()
        self.arities: dict[Slot, set[int]] = defaultdict(set)
        self.keys: dict[Slot, set[str]] = defaultdict(set)
        self.key_tags: dict[Slot, set[_Tag]] = defaultdict(set)
        fillers: set[tuple[Slot, Hashable]] = set()
        for root, body, parameters, _ in fragments:
            if is_key := root.slot.position == KEYWORDS:
                self.keys[root.slot].add(root.symbol)
                self.key_tags[root.slot].add(_get_tag(root))
            # An open-class atom has the symbol of its class, and so the type of that class's calls.
            is_plain_name = body is None and root.symbol == root.term.head
            function = root.symbol, "open" if root.required_binders else "closed"
            fillers.add((root.slot, root.slot if is_key or is_plain_name else function))
            for nodes in (parameter.nodes for parameter in parameters if parameter.kind):
                self.arities[nodes[0].slot].add(len(nodes))
        self.names = _name_types(fillers)

    def get_type(self, *nodes: Node) -> str:
        """Of a node, or of the items of a list."""
        return _format_type(self.names[nodes[0].slot], reduce(_join_tags, map(_get_tag, nodes)))

    def build_macro(self, fragment: Fragment) -> Unit:
        """A unit with any number of slots."""
        if fragment.body is None:
            return Unit(self.get_type(fragment.root))
        values, slots, arguments = [], list[str](), []
        for parameter in fragment.parameters:
            value = []
            for slot, kind in self._list_slots(parameter):
                name = Term(macros.format_parameter(len(slots)))
                value.append(Term(kind, (name,)) if kind else name)
                arguments.append(Term(kind, (HOLE,)) if kind else HOLE)
                slots.append(slot)
            values.append(value)
        [body] = macros.substitute_parameters(fragment.body, values)
        head = macros.CONSTRUCTION if fragment.is_construction else macros.MACRO
        return Unit(self.get_type(fragment.root), Term(head, (body, *arguments)), tuple(slots))

    def _list_slots(self, parameter: Parameter) -> list[tuple[str, str]]:
        """The type and the kind of each slot. A list of two or more items has two slots."""
        nodes, kind = parameter
        arities, slot = self.arities[nodes[0].slot], nodes[0].slot
        if kind == macros.SET:
            is_list = len(self.keys[slot]) > 1
            return [(self._add_list(nodes, "*") if is_list else self.get_type(*nodes), kind)]
        if not kind or max(arities) <= min(*arities, 2):
            return [(self.get_type(node), "") for node in nodes]
        suffix = "*" if slot.symbol in self.unordered else "+"
        first = [(self.get_type(nodes[0]), "")] * (min(arities) > 1)
        return [*first, (self._add_list(nodes[len(first) :], suffix), kind)]

    def _add_list(self, items: Sequence[Node], suffix: str) -> str:
        """Return the type of a list, and add the units that build it."""
        name, slot = self.names[items[0].slot], items[0].slot
        tags = self.key_tags[slot] if slot.position == KEYWORDS else set(map(_get_tag, items))
        list_tags = {
            reduce(_join_tags, x) for n in range(len(tags)) for x in combinations(tags, n + 1)
        }
        for first, rest in product(tags, list_tags):
            if first.keys.isdisjoint(rest.keys):
                slots = _format_type(name, first), _format_type(name, rest) + suffix
                type_name = _format_type(name, _join_tags(first, rest)) + suffix
                self.list_units.add(Unit(type_name, Term("", (HOLE, HOLE)), slots))
        return self.get_type(*items) + suffix


def _format_slot(slot: Slot) -> str:
    suffix = {HEAD: "head", KEYWORDS: "key"}.get(slot.position, slot.position + 1)
    return f"{slot.symbol}.{suffix}"


def _get_tag(node: Node) -> _Tag:
    return _Tag(node.required_binders, frozenset([node.symbol] * node.is_required))


def _join_tags(first: _Tag, second: _Tag) -> _Tag:
    return _Tag(max(first.binder_count, second.binder_count), first.keys | second.keys)


def _format_type(name: str, tag: _Tag) -> str:
    keys = f"[{' '.join(sorted(tag.keys))}]" if tag.keys else ""
    return f"{name}{keys}/{tag.binder_count}" if tag.binder_count else name + keys


def _binarize_macro(unit: Unit, unordered: Container[str]) -> Iterable[Unit]:
    if unit.template is None:
        return [unit]
    if template := _inline_macro(unit.template):
        return binarize_unit(unit._replace(template=template), unordered)
    if unit.template.head == macros.CONSTRUCTION:
        return _binarize_construction(unit)
    body, *arguments = unit.template.args or ()
    label = _name_macro(unit)
    return [
        part._replace(template=Term(macros.MACRO, (body, *(part.template.args or ()))))
        if part.template and part.template.head == label
        else part
        for part in binarize_unit(unit._replace(template=Term(label, tuple(arguments))))
    ]


def _name_macro(unit: Unit) -> str:
    """A name that no other macro has, for the types of its intermediate nodes."""
    assert unit.template is not None
    body = macros.describe_body(macros.get_body(unit.template))
    return f"({FunctionalNotation().format_term(body)} of {' '.join(unit.slots)})"


def _inline_macro(macro: Term) -> Term | None:
    """An ordinary template that writes the same terms, if there is one."""
    body, *arguments = macro.args or ()
    parts = list(body.walk())
    uses = [x for x in parts if macros.get_parameter_index(x.head) is not None]
    if uses != [Term(macros.format_parameter(i)) for i in range(len(arguments))]:
        return None
    if any(is_keyword(x) or x.head in (macros.SET, macros.DEFAULT) for x in parts[1:]):
        return None
    [template] = macros.substitute_parameters(body, [[HOLE]] * len(arguments))
    is_flat = all(list(arg.walk()).count(HOLE) < 2 for arg in template.args or ())
    return template if is_flat or len(arguments) <= 2 else None


def _binarize_construction(unit: Unit) -> Iterator[Unit]:
    """Right-branching, since the order of its slots is known."""
    assert unit.template is not None
    body, *arguments = unit.template.args or ()
    tails = [
        f"{_name_macro(unit)}[{i}:]{CONSTRUCTION_SUFFIX}" for i in range(1, len(arguments) - 1)
    ]
    head, prefix = unit.template.head, (body,)
    for index, (type_name, tail) in enumerate(pairwise([unit.type, *tails])):
        yield Unit(
            type_name, Term(head, (*prefix, arguments[index], HOLE)), (unit.slots[index], tail)
        )
        head, prefix = "", ()  # type: ignore[assignment]
    rest = len(tails)
    yield Unit([unit.type, *tails][-1], Term(head, (*prefix, *arguments[rest:])), unit.slots[rest:])
