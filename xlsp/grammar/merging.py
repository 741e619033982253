"""Merging types that functions don't distinguish, so that each function takes them all."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import Tree, Unit, get_item_type

MIN_OVERLOADS = 3  # functions that accept or return both of two types, from which these merge


def compute_merged_types(units: Iterable[Unit]) -> dict[str, str]:
    """The new name of each type that is merged, such as `City|State`. Names keep their types."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and only needed here

    units = set(units)
    fixed = {unit.type for unit in units if unit.is_name}
    slots = {slot for unit in units for slot in unit.slots}
    fixed |= {x for slot in slots if (item := get_item_type(slot)) for x in (slot, item)}
    seen: dict[tuple[Term | None, int], set[str]] = defaultdict(set)
    for unit in units:
        for position, type_name in enumerate((unit.type, *unit.slots)):
            seen[unit.template, position] |= {type_name} - fixed
    overloads = defaultdict(set)
    for (template, _), type_names in seen.items():
        for pair in combinations(sorted(type_names), 2):
            overloads[pair].add(template)

    classes = DisjointSet(type_name for pair in overloads for type_name in pair)
    for pair, templates in overloads.items():
        if len(templates) >= MIN_OVERLOADS:
            classes.merge(*pair)
    return {name: "|".join(sorted(group)) for group in classes.subsets() for name in group}


def retype_tree(tree: Tree, types: dict[str, str]) -> Tree:
    type_name, *slots = (types.get(x, x) for x in (tree.unit.type, *tree.unit.slots))
    children = tuple(retype_tree(child, types) for child in tree.children)
    return Tree(Unit(type_name, tree.unit.template, tuple(slots)), children, tree.value, tree.words)
