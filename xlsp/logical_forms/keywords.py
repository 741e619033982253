"""Keyword arguments and the members of objects: `key=value` is the term `key=`(value).

The keywords of one call have no order, and each key occurs at most once in it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from xlsp.logical_forms.terms import Term

MIN_ORDERED_FRACTION = 0.9  # of the pairs of keys, that must follow one order for it to be kept
type KeyOrders = Mapping[str, Sequence[str]]  # the keys of each head, in the order of writing


def make_keyword(key: str, value: Term) -> Term:
    return Term(f"{key}=", (value,))


def is_keyword(term: Term) -> bool:
    """A unary operator such as `>=`(3) has no letter or digit, and is no keyword."""
    return len(term.args or ()) == 1 and term.head[-1:] == "=" and bool(term.head.strip("<>!=~"))


def get_key(head: str) -> str:
    return head[:-1]


def list_keys(call: Term) -> list[str]:
    return [get_key(arg.head) for arg in call.args or () if is_keyword(arg)]


def find_duplicate_key(term: Term) -> str | None:
    """A key that occurs twice in one call or object, at any depth."""
    for call in term.walk():
        if call.args and len(call.args) > 1 and len(keys := list_keys(call)) > len(set(keys)):
            return Counter(keys).most_common(1)[0][0]
    return None


def has_duplicate_key(term: Term) -> bool:
    return find_duplicate_key(term) is not None


def sort_keywords(term: Term) -> Term:
    """The same term, with the keywords of each call sorted and after its positional arguments."""
    if not term.args:
        return term
    args = sorted(map(sort_keywords, term.args), key=lambda x: x.head if is_keyword(x) else "")
    return Term(term.head, tuple(args))


def order_keywords(call: Term, key_orders: KeyOrders) -> Sequence[Term]:
    """The arguments of `call`, with its keywords in the order that `key_orders` has for it."""
    if not (keys := key_orders.get(call.head)):
        return call.args or ()
    ranks = {f"{key}=": rank for rank, key in enumerate(keys)}
    return sorted(
        call.args or (), key=lambda x: ranks.get(x.head, len(keys)) if is_keyword(x) else -1
    )


def infer_key_orders(terms: Iterable[Term]) -> dict[str, list[str]]:
    """The usual order of each head's keys: none, if the order varies from form to form."""
    sequences: dict[str, list[list[str]]] = defaultdict(list)
    for call in (call for term in terms for call in term.walk() if call.args):
        if len(keys := list_keys(call)) > 1:
            sequences[call.head].append(keys)
    orders = {head: infer_order(members) for head, members in sequences.items()}
    is_ordered = [
        orders[head].index(first) < orders[head].index(second)
        for head, members in sequences.items()
        for keys in members
        for first, second in combinations(keys, 2)
    ]
    return orders if sum(is_ordered) >= MIN_ORDERED_FRACTION * len(is_ordered) else {}


def infer_order(sequences: Iterable[Sequence[str]]) -> list[str]:
    """A topological sort that tolerates cycles: the next item is the one least often preceded."""
    precedences = Counter(pair for items in sequences for pair in combinations(items, 2))
    margins = precedences - Counter({(y, x): count for (x, y), count in precedences.items()})
    remaining, keys = dict.fromkeys((key for pair in precedences for key in pair), 0), []
    for (_, later), margin in margins.items():
        remaining[later] += margin
    while remaining:
        keys.append(first := min(remaining, key=remaining.__getitem__))
        remaining = {x: count - margins[first, x] for x, count in remaining.items() if x != first}
    return keys
