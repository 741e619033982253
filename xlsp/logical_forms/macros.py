"""Macros: templates whose children are not simply written one after another.

A macro is a call of `MACRO` on a *body* and on one argument for each of the body's numbered
parameters. A parameter can occur twice, in any order, or as the head of a call. The chart sees
only the flat arguments: `MACRO(#1(agent=#0, xcomp=#2(agent=#0)), Emma, try, talk)`.

`LIST(#0)` in a body stands for all the remaining positional arguments of a call, and `SET(#0)` for
all its remaining keywords. Such a parameter's value is a `LIST` or a `SET` of them. `DEFAULT(k=v)`
is written as `k=v` unless the `SET` has that key.
"""

from xlsp.logical_forms.keywords import is_keyword
from xlsp.logical_forms.terms import Term

_MARK = "\x01"  # begins each of the heads below, so that none is a user's
MACRO, LIST, SET = f"{_MARK}macro", f"{_MARK}list", f"{_MARK}set"
DEFAULT = f"{_MARK}default"
CONSTRUCTION = f"{_MARK}construction"  # a macro whose arguments are in the sentence's order


def format_parameter(index: int) -> str:
    return f"{_MARK}{index}"


def get_parameter_index(head: str) -> int | None:
    return int(head[1:]) if is_marker(head) and head[1:].isdecimal() else None


def is_marker(head: str) -> bool:
    return head[:1] == _MARK


def is_macro(term: Term) -> bool:
    return term.head in (MACRO, CONSTRUCTION)


def get_body(macro: Term) -> Term:
    assert macro.args
    return macro.args[0]


def expand_macros(*terms: Term) -> list[Term]:
    """The `terms`, with each macro replaced by its body and each `LIST` or `SET` by its items."""
    expanded: list[Term] = []
    for term in terms:
        if not term.args:
            expanded.append(term)
        elif is_macro(term):
            values = list(map(expand_macros, term.args[1:]))
            expanded += substitute_parameters(term.args[0], values, resolves_defaults=True)
        elif term.head in (LIST, SET):
            expanded += expand_macros(*term.args)
        else:
            expanded.append(Term(term.head, tuple(expand_macros(*term.args))))
    return expanded


def substitute_parameters(
    body: Term, values: list[list[Term]], resolves_defaults: bool = False
) -> list[Term]:
    head, index = body.head, get_parameter_index(body.head)
    if index is not None:
        value = values[index]
        if body.args is None:
            return value
        head = value[0].head
    if not body.args:
        return [Term(head, body.args)]
    args = [
        term for arg in body.args for term in substitute_parameters(arg, values, resolves_defaults)
    ]
    if resolves_defaults and DEFAULT in (heads := {arg.head for arg in args}):
        args = [x for x in args if x.head != DEFAULT or get_body(x).head not in heads]
        args = [get_body(x) if x.head == DEFAULT else x for x in args]
    return args if head in (LIST, SET) else [Term(head, tuple(args))]


def count_parameters(body: Term) -> int:
    return len({get_parameter_index(term.head) for term in body.walk()} - {None})


def describe_body(body: Term) -> Term:
    """`body` with readable parameters: `#0`, `#1` and so on."""
    return substitute_parameters(
        body, [[Term(f"#{i}")] for i in range(count_parameters(body))], True
    )[0]


def match_body(body: Term, term: Term) -> tuple[Term, ...] | None:
    """The values of the parameters for which `body` is `term`, up to the order of keywords."""
    values: dict[int | None, Term] = {}

    def bind_parameter(head: str, value: Term) -> bool:
        return values.setdefault(get_parameter_index(head), value) == value

    def match_term(pattern: Term, term: Term) -> bool:
        if pattern.args is None:
            return (
                bind_parameter(pattern.head, term) if is_marker(pattern.head) else pattern == term
            )
        if term.args is None or not match_term(Term(pattern.head), Term(term.head)):
            return False
        positional = [arg for arg in term.args if not is_keyword(arg)]
        keywords = {arg.head: arg for arg in term.args if is_keyword(arg)}
        if len(positional) + len(keywords) < len(term.args):
            return False
        for part in pattern.args:
            if part.head in (LIST, SET):
                source = positional if part.head == LIST else keywords
                rest = tuple(positional if part.head == LIST else keywords.values())
                source.clear()
                is_match = bool(rest) and bind_parameter(get_body(part).head, Term(part.head, rest))
            elif part.head == DEFAULT:
                default = get_body(part)
                if is_match := default.head in keywords:
                    keywords = {key: x for key, x in keywords.items() if x != default}
            elif is_keyword(part):
                is_match = part.head in keywords and match_term(part, keywords.pop(part.head))
            else:
                is_match = bool(positional) and match_term(part, positional.pop(0))
            if not is_match:
                return False
        return not positional and not keywords

    return tuple([values[i] for i in range(len(values))]) if match_term(body, term) else None
