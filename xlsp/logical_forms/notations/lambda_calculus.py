"""Lambda calculus: between named variables and de Bruijn indices, and the types of constants."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import count

from xlsp.logical_forms import variables
from xlsp.logical_forms.notations.base import FormError
from xlsp.logical_forms.terms import Term

LAMBDAS = ("lambda", "LAMBDA", "λ", "\\")
QUANTIFIERS = ("exists", "forall", "∃", "∀")
SIGIL_VARIABLE = re.compile(r"[$?]\w+")  # any function can bind these: `(argmax $0 …)`
_TYPED_CONSTANT = re.compile(r"([^:'\"]+)(:[^\W\d]\w*)")


def index_variables(
    term: Term,
    names: list[str],
    quantifiers: Container[str] = QUANTIFIERS,
    scope: tuple[str, ...] = (),
) -> Term:
    """Replace named variables by indices, and append each declared name to `names`."""
    head, args, name = term.head, term.args, _strip_type(term.head)
    if name in scope:
        head = variables.format_variable(scope.index(name))
    elif (SIGIL_VARIABLE.fullmatch(name) and not name[1:].isdecimal()) or _is_numbered(name, names):
        raise FormError(f"the variable {name} is unbound")
    elif variables.is_variable(head):
        raise FormError(f"{head} is reserved for variables")
    if not args:
        return Term(head, args)
    if not _declares_variable(term, quantifiers, scope):
        return Term(head, tuple([index_variables(arg, names, quantifiers, scope) for arg in args]))
    names.append(name := _strip_type(args[0].head))
    declaration = Term(variables.DECLARATION + args[0].head.removeprefix(name))
    return Term(
        head,
        (declaration, *(index_variables(x, names, quantifiers, (name, *scope)) for x in args[1:])),
    )


def name_variables(term: Term, names: Sequence[str], by_depth: bool) -> Term:
    """The inverse of `index_variables`. The n-th binder, or each at depth n, gets the n-th name."""
    constants = {_strip_type(subterm.head) for subterm in term.walk()}
    fresh = (name for name in _extend_names(names) if name not in constants)
    available = [next(fresh) for _ in variables.list_binder_depths(term)]
    unused = iter(available)

    def name_subterm(term: Term, scope: tuple[str, ...]) -> Term:
        index = variables.get_variable_index(term.head)
        head = term.head if index is None or index >= len(scope) else scope[index]
        if not term.args:
            return Term(head, term.args)
        if not variables.is_binder(term):
            return Term(head, tuple([name_subterm(arg, scope) for arg in term.args]))
        name = available[len(scope)] if by_depth else next(unused)
        declaration = Term(name + term.args[0].head.removeprefix(variables.DECLARATION))
        return Term(head, (declaration, *(name_subterm(x, (name, *scope)) for x in term.args[1:])))

    return name_subterm(term, ())


def infer_variable_names(
    terms: Iterable[Term], quantifiers: Container[str] = QUANTIFIERS
) -> tuple[list[str], bool]:
    """The `names` and `by_depth` that reproduce the most declarations of the named `terms`."""
    by_order: dict[int, Counter[str]] = defaultdict(Counter)
    by_depth: dict[int, Counter[str]] = defaultdict(Counter)
    for term in terms:
        names: list[str] = []
        try:
            depths = variables.list_binder_depths(index_variables(term, names, quantifiers))
        except FormError:
            continue
        for order, (depth, name) in enumerate(zip(depths, names, strict=True)):
            by_order[order][name] += 1
            by_depth[depth][name] += 1

    def select_names(table: dict[int, Counter[str]]) -> tuple[int, list[str]]:
        names = list(dict.fromkeys(table[i].most_common(1)[0][0] for i in range(len(table))))
        return sum(table[i][name] for i, name in enumerate(names)), names

    depth_style, order_style = select_names(by_depth), select_names(by_order)
    return (depth_style[1], True) if depth_style[0] > order_style[0] else (order_style[1], False)


def split_types(term: Term) -> Term:
    """`texas:s` becomes `:s`(texas), so that a name can be copied and its type predicted."""
    if term.args is not None:
        return Term(term.head, tuple(map(split_types, term.args)))
    match = not variables.is_variable(term.head) and _TYPED_CONSTANT.fullmatch(term.head)
    return Term(match[2], (Term(match[1]),)) if match else term


def join_types(term: Term) -> Term:
    """The inverse of `split_types`."""
    if not term.args:
        return term
    if len(term.args) == 1 and term.args[0].args is None:
        match = _TYPED_CONSTANT.fullmatch(atom := term.args[0].head + term.head)
        if match and match[2] == term.head:
            return Term(atom)
    return Term(term.head, tuple(map(join_types, term.args)))


def _declares_variable(term: Term, quantifiers: Container[str], scope: Sequence[str]) -> bool:
    first, *rest = term.args or ()
    if first.args is not None or not rest:
        return False
    function, name = _strip_type(term.head), _strip_type(first.head)
    if function in LAMBDAS:
        return True
    if function not in quantifiers and (name in scope or not SIGIL_VARIABLE.fullmatch(name)):
        return False
    return any(_strip_type(x.head) == name for arg in rest if arg.args for x in arg.walk())


def _is_numbered(name: str, declared: Sequence[str]) -> bool:
    """`$5` is an amount of money, unless the form declares a variable with that sigil."""
    return bool(SIGIL_VARIABLE.fullmatch(name)) and any(x[0] == name[0] for x in declared)


def _strip_type(head: str) -> str:
    return head.partition(":")[0] or head


def _extend_names(names: Sequence[str]) -> Iterator[str]:
    """`names`, and then numbered ones like the last."""
    yield from names
    stem = names[-1].rstrip("0123456789") if names else "$"
    yield from (name for i in count(len(names)) if (name := f"{stem}{i}") not in names)
