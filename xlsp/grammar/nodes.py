"""The training forms as trees of nodes, each with its symbol and the slot that it fills.

This uses the forms alone. It finds the functions that take lists, the first arguments that are
really part of a function's name, and the wrappers that their context predicts.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xlsp.logical_forms.keywords import is_keyword
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.variables import count_required_binders, is_variable

MIN_LIST_ARITIES = 3  # a function seen with this many different numbers of arguments takes a list
MIN_SELECTOR_GAIN = 0.15  # see `_find_dispatchers`
MIN_SELECTOR_COUNT = 10  # mean occurrences of a dispatcher's selectors
MIN_PREDICTION_RATE = 0.97  # of a context's fillers that are one function, for it to predict that
MIN_SIBLING_COUNT = 10  # occurrences of a slot with one sibling, from which these are a context
MIN_WRAPPER_FRACTION = 0.9  # of a function's occurrences that are predicted, for it to be merged
MIN_FREQUENT_COUNT, MIN_FREQUENT_FRACTION = 100, 0.5  # the same for a frequent function
MIN_COMPOSITE_COUNT = 5  # occurrences of a function, from which it can head composite units
HEAD, KEYWORDS = -1, -2  # the positions of an open-class head, and of all keywords


class Slot(NamedTuple):
    """An argument of a function. All the items of a list are one slot, with position 0."""

    symbol: str
    position: int


ROOT = Slot("", 0)


@dataclass(eq=False)
class Node:
    term: Term
    symbol: str  # its head; with its selector, its class if that is open, or its key if anonymous
    slot: Slot
    children: list[Node]  # an open-class head comes first, as an atom
    is_item: bool = False  # of a list
    is_merged: bool = False  # into its parent's unit, whatever the sentences are
    is_composite: bool = False  # its argument is a call that the same phrase expresses
    is_required: bool = False  # a keyword that its function's list of keywords must contain

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    def list_atoms(self) -> list[Node]:
        """Those that can be names."""
        return [node for node in self.walk() if node.is_atom and not node.is_merged]

    @property
    def is_atom(self) -> bool:
        return self.term.args is None

    @property
    def has_open_head(self) -> bool:
        return bool(self.children) and self.children[0].slot.position == HEAD

    @property
    def has_selector(self) -> bool:
        return self.symbol.startswith(f"{self.term.head} ")

    @cached_property
    def required_binders(self) -> int:
        return count_required_binders(self.term)


def annotate_terms(
    terms: Sequence[Term],
    unordered: Container[str] = (),
    head_classes: Mapping[str, str] = {},
    composites: bool = False,
    is_format_7: bool = False,
) -> list[Node]:
    """The root of each term. `head_classes` gives the class of each open-class function.

    Format 7 has no selectors, and merges only wrappers of atoms.
    """
    calls = [call for term in terms for call in term.walk() if call.args]
    dispatchers = _find_dispatchers(
        call for call in calls if call.head not in unordered and not is_format_7
    )

    def split_call(term: Term) -> tuple[str, int, list[Term]]:
        """Its symbol, its number of selectors, and its other positional arguments."""
        args = [arg for arg in term.args or () if not is_keyword(arg)]
        if args and term.head in dispatchers:
            return f"{term.head} {args[0].head}", 1, args[1:]
        return head_classes.get(term.head, term.head) if term.args else term.head, 0, args

    arities: dict[str, set[int]] = defaultdict(set)
    for symbol, _, args in map(split_call, calls):
        arities[symbol] |= {len(args)} - {0}
    lists = {
        x for x, y in arities.items() if x in unordered or x == "[" or len(y) >= MIN_LIST_ARITIES
    }
    composite_heads = _find_composite_heads(terms, lists) if composites else set()

    def build_node(term: Term, slot: Slot, is_item: bool) -> Node:
        symbol, selector_count, _ = split_call(term)
        is_list, children = symbol in lists, []
        if term.args and term.head in head_classes:
            children.append(Node(Term(term.head), term.head, Slot(symbol, HEAD), []))
        if term.head in ("[", "{") and slot.symbol.endswith("="):
            symbol = slot.symbol + symbol
        for index, arg in enumerate(term.args or ()):
            is_fixed = index < selector_count or (arg.args is None and is_variable(arg.head))
            is_item_ = is_list and index >= selector_count and not is_keyword(arg)
            position = KEYWORDS if is_keyword(arg) else 0 if is_item_ else index
            children.append(child := build_node(arg, Slot(symbol, position), is_item_))
            child.is_merged = is_fixed or term.head in composite_heads
        return Node(term, symbol, slot, children, is_item, False, term.head in composite_heads)

    roots = [build_node(term, ROOT, False) for term in terms]
    _merge_wrappers([node for root in roots for node in root.walk()], is_format_7)
    return roots


def _find_dispatchers(calls: Iterable[Term]) -> set[str]:
    """Functions such as `call` in `(call filter x y)`, whose first argument is a *selector*: an
    atom that makes two calls much likelier to have the same shape."""
    shapes: dict[str, Counter[tuple[str, Hashable]]] = defaultdict(Counter)
    excluded = set()
    for head, args in calls:
        first, *rest = args or ()
        if first.args is not None or is_variable(first.head):
            excluded.add(head)
        shapes[head][first.head, tuple(x.head if x.args else "" for x in rest)] += 1

    def count_pairs(counts: Iterable[int]) -> int:
        return sum(count * (count - 1) for count in counts)

    dispatchers = set()
    for head in shapes.keys() - excluded:
        selectors, unconditional = Counter[str](), Counter[Hashable]()
        for (selector, shape), count in shapes[head].items():
            selectors[selector] += count
            unconditional[shape] += count
        if selectors.total() >= MIN_SELECTOR_COUNT * len(selectors):
            prior = count_pairs(unconditional.values()) / count_pairs([selectors.total()])
            posterior = count_pairs(shapes[head].values()) / count_pairs(selectors.values())
            if posterior - prior > MIN_SELECTOR_GAIN * (1 - prior):
                dispatchers.add(head)
    return dispatchers


def _merge_wrappers(nodes: Sequence[Node], is_format_7: bool) -> None:
    """Merge the functions of one argument that their slot, or a sibling, nearly always predicts,
    such as the `lambda` under `exists`. The wrapper's argument then fills the wrapper's slot."""
    wrappers = dict.fromkeys(
        x for x in nodes if _is_wrapper(x) and (x.children[0].is_atom or not is_format_7)
    )
    contexts: dict[Node, list[Hashable]] = {}
    fillers: dict[Hashable, Counter[str]] = defaultdict(Counter)
    for parent in nodes:
        for node in parent.children:
            siblings = [(x.slot, x.symbol) for x in parent.children if x is not node and x.children]
            contexts[node] = (
                [] if node.is_item else [node.slot, *((node.slot, x) for x in siblings)]
            )
            for context in contexts[node]:
                fillers[context][node.symbol if node in wrappers else ""] += 1

    def is_predicted(node: Node) -> bool:
        return any(
            fillers[x][node.symbol] >= MIN_PREDICTION_RATE * fillers[x].total()
            and (x == node.slot or fillers[x].total() >= MIN_SIBLING_COUNT)
            for x in contexts.get(node, ())
        )

    predicted = list(filter(is_predicted, wrappers))
    counts, totals = (Counter(node.symbol for node in group) for group in (predicted, wrappers))
    for node in wrappers:  # in pre-order, so that a parent's slot is final
        count, total = counts[node.symbol], totals[node.symbol]
        is_frequent = count >= max(MIN_FREQUENT_COUNT, MIN_FREQUENT_FRACTION * total)
        is_exclusive = count >= MIN_WRAPPER_FRACTION * total and contexts.get(node)
        if is_exclusive or (is_frequent and is_predicted(node)):
            node.is_merged = True
            for child in node.children:
                child.slot = node.slot


def _is_wrapper(node: Node) -> bool:
    arguments = [child for child in node.children if not (child.is_merged and child.is_atom)]
    if len(arguments) != 1 or node.slot.position == KEYWORDS or node.is_merged or node.is_composite:
        return False
    return not arguments[0].is_item and arguments[0].slot.position >= 0


def _find_composite_heads(terms: Sequence[Term], lists: Container[str]) -> set[str]:
    """Functions such as `largest_one`, whose argument is always a call such as `area_1(…)`, of a
    function that otherwise only begins a form. One phrase expresses both, so they are one unit."""

    def get_inner_call(call: Term) -> Term | None:
        """A call's only argument, if that is a call too."""
        args = call.args or ()
        is_unary = len(args) == 1 and call.head not in lists and not is_keyword(call)
        return args[0] if is_unary and args[0].args and not is_keyword(args[0]) else None

    if len({term.head for term in terms}) == 1:  # a wrapper such as `answer`
        terms = [get_inner_call(term) or term for term in terms]
    parents: dict[str, set[str]] = defaultdict(set)
    children: dict[str, list[Term | None]] = defaultdict(list)
    for call in (call for term in terms for call in term.walk()):
        children[call.head].append(get_inner_call(call))
        for arg in call.args or ():
            parents[arg.head].add(call.head)
    nested = {
        head: {x.head for x in calls if x}
        for head, calls in children.items()
        if all(x and get_inner_call(x) for x in calls)
    }
    roots = {term.head for term in terms}
    return {
        head
        for head, inner_heads in nested.items()
        if len(children[head]) >= MIN_COMPOSITE_COUNT
        and inner_heads & roots
        and all(x not in nested and parents[x] <= nested.keys() for x in inner_heads)
    }
