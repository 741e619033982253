"""The grammar: every well-typed pair of the training units."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice, permutations, product

from xlsp.errors import XlspError
from xlsp.grammar.raising import QuantifierRaising
from xlsp.logical_forms import macros
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import HOLE, Tree, Unit, get_item_type
from xlsp.logical_forms.variables import CONNECTIVES, is_variable

ROOT_TYPE = "Form"  # of an induced grammar
MAX_UNITS = 20_000
MAX_TYPINGS = 256
MAX_ORDERS = 720
MAX_CHAIN = 8
CONSTRUCTION_SUFFIX = "…"  # of the types that binarize a construction
CACHE_SIZE = 1 << 14
ARITIES = (1, 0, 2, None)  # the order of states in the chart; None stands for names
_ANY_HEAD = macros.format_parameter(0)
type Terms = tuple[Term, ...]
type Permute = Callable[[Terms], Iterable[Terms]]  # the orders to try for unordered arguments
type TypeChecker = Callable[[Terms, str], list[Tree]]  # the trees of some terms in a slot


@dataclass(frozen=True)
class Grammar:
    units: tuple[Unit, ...]  # in the chart's order
    roots: tuple[str, ...]  # the types of whole forms
    max_chain: int = 0  # the most wordless nodes in a row
    unordered: tuple[str, ...] = ()  # functions whose arguments have no order

    @classmethod
    def from_units(
        cls, units: Iterable[Unit], roots: Iterable[str], unordered: Iterable[str] = ()
    ) -> Grammar:
        ordered = sorted(set(units), key=lambda x: (ARITIES.index(_get_arity(x)), str(x), repr(x)))
        if len(ordered) > MAX_UNITS:
            count = len(ordered)
            raise XlspError(f"the forms have {count:,} different units; the limit is {MAX_UNITS:,}")
        return cls(tuple(ordered), tuple(sorted(set(roots))), unordered=tuple(unordered))

    @cached_property
    def arity_counts(self) -> tuple[int, ...]:
        """The number of units of each arity."""
        return tuple(sum(_get_arity(unit) == arity for unit in self.units) for arity in ARITIES)

    @cached_property
    def state_indices(self) -> dict[Unit, int]:
        return {unit: state for state, unit in enumerate(self.units)}

    @cached_property
    def constants(self) -> frozenset[str]:
        """The atoms that are written into units."""
        templates = (unit.template for unit in self.units if unit.template)
        return frozenset(x.head for term in templates for x in term.walk() if x.args is None)

    @cached_property
    def compatible_slots(self) -> dict[str, set[str]]:
        """For each type of unit, the types of the slots that it can fill."""
        compatible_slots = {unit.type: {unit.type} for unit in self.units}
        for slot in {slot for unit in self.units for slot in unit.slots}:
            compatible_slots.get(get_item_type(slot) or "", set()).add(slot)
        return compatible_slots

    @cached_property
    def raising(self) -> QuantifierRaising:
        return QuantifierRaising(self.units)

    @cached_property
    def commutative(self) -> frozenset[str]:
        """The functions whose order doesn't count in comparing forms. Unlike the `unordered` ones,
        the connectives of lambda calculus are still written in the order that training prefers."""
        heads = {x.head for unit in self.units if unit.template for x in unit.template.walk()}
        connectives = {head for head in heads if head.partition(":")[0] in CONNECTIVES}
        return frozenset(self.unordered).union(connectives if any(map(is_variable, heads)) else ())

    @cached_property
    def has_macros(self) -> bool:
        return any(unit.template and macros.is_macro(unit.template) for unit in self.units)

    def is_unordered(self, unit: Unit) -> bool:
        """Whether a unit's two children are always in the sentence's order: because they have no
        order of their own, or because they belong to a construction."""
        if unit.is_intermediate:
            return unit.type.endswith(("*", CONSTRUCTION_SUFFIX))
        heads = (*self.unordered, macros.CONSTRUCTION)
        return unit.template is not None and unit.template.head in heads

    def derive_trees(self, term: Term, permute: Permute | None = None) -> list[Tree]:
        """The typed trees of `term`: several, if units are overloaded or unordered."""
        shared = self._shared_type_checkers.get(permute or permutations)
        fill_slot = shared or self._build_type_checker(permute or permutations)
        try:
            return [tree for root in self.roots for tree in fill_slot((term,), root)]
        except RecursionError:  # a list of hundreds, for which no sentence has the words
            return []

    def find_type_error(self, term: Term) -> tuple[Term, list[str]]:
        """The innermost subterm that has no type, and the types that were expected of it."""
        failures: list[tuple[Term, str]] = []
        fill_slot = self._build_type_checker(keep_order, failures)
        for root in self.roots:
            fill_slot((term,), root)
        typed = {part for part, slot in failures if not slot}
        untyped = (part for part, _ in failures if part not in typed)
        part = min(untyped, key=lambda part: len(list(part.walk())), default=term)
        return part, sorted({slot for other, slot in failures if other == part and slot})

    @cached_property
    def _shared_type_checkers(self) -> dict[Permute, TypeChecker]:
        """For each fixed order of arguments, one chart: terms share most of their subterms."""
        return {x: self._build_type_checker(x) for x in (permutations, keep_order)}

    def _build_type_checker(
        self, permute: Permute, failures: list[tuple[Term, str]] | None = None
    ) -> TypeChecker:
        """Earley's algorithm, for input that is already bracketed: predict the units that can fill
        a slot, scan their templates, complete their own slots, and keep each result in a chart."""

        @lru_cache(CACHE_SIZE)
        def fill_slot(terms: Terms, slot: str) -> list[Tree]:
            trees = list(islice(predict_units(terms, slot), MAX_TYPINGS))
            if len(terms) == 1 and failures is not None:
                failures.append((terms[0], "" if trees else slot))
            return trees

        def predict_units(terms: Terms, slot: str) -> Iterator[Tree]:
            head = terms[0].head if len(terms) == 1 else ""
            if head and terms[0].args is None:
                yield from (Tree(unit, value=head) for unit in self._fillers[slot].get(None, ()))
            args = terms[0].args or ()
            is_unary = head and len(args) == 1 and head not in self.unordered
            fillers = self._fillers[slot]
            for unit in chain(fillers.get(head, ()), fillers.get(_ANY_HEAD, ()) if args else ()):
                assert unit.template is not None
                if is_unary and unit.template.args == (HOLE,):  # the commonest case needs no scan
                    yield from [Tree(unit, (child,)) for child in fill_slot(args, unit.slots[0])]
                    continue
                patterns = unit.template.args or () if unit.is_intermediate else (unit.template,)
                scanned = terms
                if macros.is_macro(unit.template):
                    body, *holes = unit.template.args or ()
                    values = macros.match_body(body, terms[0]) if head else None
                    if values is None:
                        continue
                    patterns, scanned = tuple(holes), values
                for parts in scan_patterns(patterns, scanned, unit.slots):
                    for children in product(*map(fill_slot, parts, unit.slots, strict=True)):
                        yield Tree(unit, children)

        def scan_patterns(
            patterns: Terms, terms: Terms, slots: Sequence[str]
        ) -> Iterator[list[Terms]]:
            """The ways to distribute `terms` over the patterns' holes."""
            if not patterns or not terms:
                yield from [[]] * (not patterns and not terms)
                return
            pattern, (head, args) = patterns[0], terms[0]
            prefixes: Iterable[tuple[int, list[Terms]]] = ()
            if pattern == HOLE:
                max_count = len(terms) - len(patterns) + 1 if "" in self._fillers[slots[0]] else 1
                min_count = 1 if patterns[1:] else len(terms)
                prefixes = ((count, [terms[:count]]) for count in range(min_count, max_count + 1))
            elif pattern.head == head and (pattern.args is None) == (args is None):
                is_unordered = args and (head in self.unordered or head == macros.SET)
                orders = islice(permute(args or ()), MAX_ORDERS) if is_unordered else [args or ()]
                inner = pattern.args or ()
                prefixes = ((1, x) for order in orders for x in scan_patterns(inner, order, slots))
            for count, parts in prefixes:
                for rest in scan_patterns(patterns[1:], terms[count:], slots[len(parts) :]):
                    yield parts + rest

        return fill_slot

    @cached_property
    def _fillers(self) -> dict[str, dict[str | None, list[Unit]]]:
        """The units that fit each slot type, by head: "" if intermediate, None for names."""
        fillers: dict[str, dict[str | None, list[Unit]]] = defaultdict(dict)
        for unit in (unit for unit in self.units if not unit.raise_depth):
            for slot in self.compatible_slots[unit.type]:
                fillers[slot].setdefault(_get_head(unit), []).append(unit)
        return fillers


def keep_order(args: Terms) -> list[Terms]:
    return [args]


def _get_head(unit: Unit) -> str | None:
    if unit.template is None or not macros.is_macro(unit.template):
        return unit.template.head if unit.template else None
    head = macros.get_body(unit.template).head
    return _ANY_HEAD if macros.is_marker(head) else head


def _get_arity(unit: Unit) -> int | None:
    return None if unit.is_name else len(unit.slots)
