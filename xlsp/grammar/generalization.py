"""Units that the training forms lack, but imply.

A *composite unit*, such as `largest_one(area_1(State))` or `city(all)`, fixes an argument of its
function. The functions here add the unseen combinations of such functions and arguments.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator
from itertools import permutations, product
from typing import NamedTuple

from xlsp.logical_forms import macros
from xlsp.logical_forms.keywords import is_keyword
from xlsp.logical_forms.macros import is_marker
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import HOLE, Tree, Unit
from xlsp.logical_forms.variables import count_required_binders, is_variable

MAX_COMPOSITE_UNITS = 200  # their number is quadratic in the functions, and the chart's cost in it
MIN_ANALOGIES = 24  # new units that are always allowed; a large grammar can grow by a quarter
MAX_KEYWORD_COMBINATIONS = 32  # of one function
_SYMBOL = "\0"  # the position of a symbol that analogy can replace


class Function(NamedTuple):
    type: str
    head: str


class Arguments(NamedTuple):
    templates: tuple[Term, ...]
    slots: tuple[str, ...]


type ArgumentSets = dict[Function, set[Arguments]]


def generalize_typed_units(trees: Iterable[Tree]) -> set[Unit]:
    """The new units that some typed training `trees` imply."""
    arguments: ArgumentSets = defaultdict(set)
    child_counts: dict[Function, Counter[Unit]] = defaultdict(Counter)
    for unit, children, _, _ in (node for tree in trees for node in tree.walk()):
        if unit.template and unit.template.head and unit.template.args:
            function = Function(unit.type, unit.template.head)
            arguments[function].add(Arguments(unit.template.args, unit.slots))
            if unit.template.args == (HOLE,):
                child_counts[function][children[0].unit] += 1
    seen = {_build_unit(function, x) for function, group in arguments.items() for x in group}
    units = _exchange_arguments(arguments, child_counts)
    if len(combinations := _combine_calls(seen)) <= MAX_COMPOSITE_UNITS:
        for function, call in combinations:
            units.add(_build_unit(function, call))
            arguments[function].add(call)
    return (units | _extract_calls(arguments, seen)) - seen


def generalize_macros(counts: Counter[Unit]) -> list[Unit]:
    """The likeliest new units that analogy gives, for induced units that are still macros.

    From `argmax(X, size)`, `argmax(X, len)` and `argmin(X, size)` follows `argmin(X, len)`: two
    symbols can replace each other if two units differ in nothing else.
    """
    groups: dict[Unit, dict[tuple[Term, ...], int]] = defaultdict(dict)
    for unit, count in counts.items():
        if unit.template and unit.template.args and not _repeats_parameter(unit.template):
            body, *arguments = unit.template.args
            symbols: list[Term] = []
            shape = Term(unit.template.head, (_extract_symbols(body, symbols), *arguments))
            groups[unit._replace(template=shape)][tuple(symbols)] = count
    support: Counter[tuple[Unit, tuple[Term, ...]]] = Counter()
    for unit, rows in groups.items():
        for index in range(len(next(iter(rows)))):
            fillers, contexts = defaultdict(set), defaultdict(set)
            for row in rows:
                fillers[context := (row[:index], row[index + 1 :])].add(row[index])
                contexts[row[index]].add(context)
            for (before, after), seen in fillers.items() if len(fillers) > 1 else ():
                for other in set().union(*(contexts[x] for x in seen)):
                    for symbol in fillers[other] - seen:
                        support[unit, (*before, symbol, *after)] += len(fillers[other] & seen)
    limit = min(max(MIN_ANALOGIES, len(counts) // 4), MAX_COMPOSITE_UNITS)
    ranked = sorted(support, key=lambda key: (-support[key], repr(key)))[:limit]
    return [
        unit._replace(template=_insert_symbols(unit.template, iter(row)))
        for unit, row in ranked
        if unit.template
    ]


def combine_keywords(units: Iterable[Unit]) -> Iterator[Unit]:
    """Keys are independent: each of a function's macros for each choice of a constant or a slot
    for its required keys, with and without its optional ones."""
    functions: dict[tuple[str, str, frozenset[str]], list[dict[str, _Argument]]] = defaultdict(list)
    for unit in units:
        if (arguments := _split_keywords(unit)) is not None and unit.template:
            keys = frozenset(arguments.keys() - {macros.SET})
            functions[unit.type, macros.get_body(unit.template).head, keys].append(arguments)
    for (type_name, head, keys), calls in functions.items():
        options = [
            list(dict.fromkeys(x.get(key) for x in calls)) for key in (*sorted(keys), macros.SET)
        ]
        if math.prod(map(len, options)) <= MAX_KEYWORD_COMBINATIONS:
            for choice in product(*options):
                yield _join_keywords(type_name, head, filter(None, choice))


type _Argument = tuple[Term, str | None]  # a keyword or a `SET`, and the type of its only slot


def _split_keywords(unit: Unit) -> dict[str, _Argument] | None:
    """The arguments of a macro by key, if each is a keyword with a constant or with one slot."""
    if not unit.template or unit.template.head != macros.MACRO:
        return None
    body, slots = macros.get_body(unit.template), list(unit.slots)
    arguments: dict[str, _Argument] = {}
    if is_marker(body.head) or body.args is None or is_keyword(body):
        return None
    for arg in body.args:
        if arg.head == macros.DEFAULT:
            arguments[macros.get_body(arg).head] = arg, None
        elif not (is_keyword(arg) or arg.head == macros.SET):
            return None
        elif not macros.count_parameters(arg):
            arguments[arg.head] = arg, None
        elif arg.args == (Term(macros.format_parameter(len(unit.slots) - len(slots))),):
            arguments[arg.head] = Term(arg.head), slots.pop(0)
        else:
            return None
    return arguments


def _join_keywords(type_name: str, head: str, arguments: Iterable[_Argument]) -> Unit:
    """The inverse of `_split_keywords`."""
    args, holes, slots = [], [], list[str]()
    for arg, slot in arguments:
        args.append(Term(arg.head, (Term(macros.format_parameter(len(slots))),)) if slot else arg)
        if slot:
            holes.append(Term(macros.SET, (HOLE,)) if arg.head == macros.SET else HOLE)
            slots.append(slot)
    return Unit(type_name, Term(macros.MACRO, (Term(head, tuple(args)), *holes)), tuple(slots))


def _repeats_parameter(macro: Term) -> bool:
    """Such a fragment joins several functions, whose combinations are too many to list."""
    body = macros.get_body(macro)
    uses = sum(macros.get_parameter_index(term.head) is not None for term in body.walk())
    return uses > macros.count_parameters(body)


def _extract_symbols(body: Term, symbols: list[Term]) -> Term:
    """Move the heads and the constant arguments of a macro's `body` to `symbols`. A constant leaves
    its number of required binders behind, which its replacement must have too."""
    if body.head == macros.DEFAULT:
        return body
    if is_marker(body.head) or is_keyword(body) or (is_variable(body.head) and not body.args):
        head = body.head
    elif symbols and not any(is_marker(part.head) for part in body.walk()):
        symbols.append(body)
        return Term(f"{_SYMBOL}{count_required_binders(body)}")
    else:
        symbols.append(Term(body.head))
        head = _SYMBOL
    return Term(head, body.args and tuple([_extract_symbols(x, symbols) for x in body.args]))


def _insert_symbols(shape: Term, symbols: Iterator[Term]) -> Term:
    """The inverse of `_extract_symbols`."""
    symbol = next(symbols) if shape.head.startswith(_SYMBOL) else Term(shape.head)
    if shape.args is None:
        return symbol
    return Term(symbol.head, tuple([_insert_symbols(arg, symbols) for arg in shape.args]))


def generate_composite_units(units: set[Unit], functions: Container[str]) -> set[Unit]:
    """For induced `units`: each of `functions` with each call that any takes, and those calls."""
    composites = [(x, x.template) for x in units if x.template and x.template.head in functions]
    calls = {(x.type, call, x.slots) for x, template in composites for call in template.args or ()}
    heads = {Function(x.type, template.head) for x, template in composites}
    new = {
        _build_unit(function, Arguments((call,), slots))
        for type_name, call, slots in calls
        for function in heads
        if function.type == type_name
    }
    return new | {Unit(*call) for call in calls} if len(new) <= MAX_COMPOSITE_UNITS else set()


def _exchange_arguments(
    arguments: ArgumentSets, child_counts: dict[Function, Counter[Unit]]
) -> set[Unit]:
    """Two functions of one type take each other's arguments if they have the same commonest
    child, or a fixed argument in common."""
    similar: dict[Hashable, list[Function]] = defaultdict(list)
    for function, group in arguments.items():
        fixed = [x for x in group if set(x.templates) != {HOLE}]
        for key in (*fixed, *(child for child, _ in child_counts[function].most_common(1))):
            similar[function.type, key].append(function)
    pairs = (pair for functions in similar.values() for pair in permutations(functions, 2))
    return {_build_unit(function, x) for function, other in pairs for x in arguments[other]}


def _combine_calls(seen: set[Unit]) -> list[tuple[Function, Arguments]]:
    """Composite heads of one type take each other's calls, and all the standalone calls that have
    the type of one of theirs."""
    groups: dict[tuple[str, tuple[str, ...]], list[Term]] = defaultdict(list)
    for type_name, template, slots, *_ in seen:
        if template and template.args and len(template.args) == 1 and template.args[0].args:
            groups[type_name, slots].append(template)
    combinations = []
    for (type_name, slots), templates in groups.items():
        calls = {call for template in templates for call in template.args or ()}
        standalone = [(x.type, x.template) for x in seen if x.template and x.slots == slots]
        types = {result for result, call in standalone if call in calls}
        calls |= {x for result, x in standalone if result in types and set(x.args or ()) == {HOLE}}
        functions = {Function(type_name, template.head) for template in templates}
        combinations += [(x, Arguments((call,), slots)) for x in functions for call in calls]
    return combinations


def _extract_calls(arguments: ArgumentSets, seen: set[Unit]) -> set[Unit]:
    """If one of a composite head's calls is also a unit by itself, so are the others."""
    types = defaultdict(set)
    for unit in seen:
        types[unit.template, unit.slots].add(unit.type)
    units = set()
    for group in arguments.values():
        calls = [(args[0], slots) for args, slots in group if len(args) == 1 and args[0].args]
        units |= {Unit(result, *call) for x in calls for result in types[x] for call in calls}
    return units


def _build_unit(function: Function, arguments: Arguments) -> Unit:
    return Unit(function.type, Term(function.head, arguments.templates), arguments.slots)
