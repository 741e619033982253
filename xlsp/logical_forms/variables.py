"""Bound variables as de Bruijn indices, so that equal subterms are equal wherever they stand.

A *binder* is a call whose first argument is a declaration: `(lambda $0:e (state $0))` is the term
`lambda(‹›:e, state(‹0›))`. The index counts the binders between a variable and its own.
"""

import re
from collections.abc import Iterator

from xlsp.logical_forms.terms import Term

DECLARATION = "‹›"  # followed by the variable's type, as written
CONNECTIVES = frozenset(["and", "AND", "∧", "&", "&&", "or", "OR", "∨", "|", "||"])
_VARIABLE = re.compile(r"‹(\d+)›")


def format_variable(index: int) -> str:
    return f"‹{index}›"


def get_variable_index(head: str) -> int | None:
    return int(match[1]) if head[:1] == "‹" and (match := _VARIABLE.fullmatch(head)) else None


def is_variable(head: str) -> bool:
    """Whether `head` is a variable or a declaration."""
    return head.startswith(DECLARATION) or get_variable_index(head) is not None


def is_binder(term: Term) -> bool:
    return bool(term.args and term.args[0].head.startswith(DECLARATION))


def count_required_binders(term: Term) -> int:
    """How many binders must enclose `term` to bind all its variables: 0, if it is closed."""
    index = get_variable_index(term.head)
    inner = max(map(count_required_binders, term.args or ()), default=0) - is_binder(term)
    return max(inner, 0 if index is None else index + 1)


def list_binder_depths(term: Term, depth: int = 0) -> Iterator[int]:
    """For each binder, in pre-order, the number of binders around it."""
    if is_binder(term):
        yield depth
    for arg in term.args or ():
        yield from list_binder_depths(arg, depth + is_binder(term))
