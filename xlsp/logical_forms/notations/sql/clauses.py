"""The term of a query, and the text of that term.

Each head is a piece of SQL, with a `□` for each argument. A SELECT is a chain of projections and
modifiers over a FROM, whose unordered arguments are the conditions and any other clauses:

    SELECT name FROM city WHERE state = 'ohio' AND size > 9 ORDER BY size

    SELECT city.name ── ORDER BY city.size ── FROM city ─┬─ city.state = □ ── 'ohio'
                                                         └─ city.size □ ── > □ ── 9

A modifier is a clause with no literal. Unlike a leaf, it needs no word of its own.
`x = (SELECT MAX(x) …)`, over the same tables and other conditions, is the modifier `MAX OF x`.
"""

import re
from collections.abc import Callable, Sequence

from xlsp.logical_forms.notations.base import FormError
from xlsp.logical_forms.terms import Term, unquote_atom

PLACEHOLDER = "□"
DISTINCT = "DISTINCT"
CONDITIONS = "WHERE"  # the last argument of a FROM that has others: literals in its joins
AGGREGATE = re.compile(r"(COUNT|SUM|AVG|MIN|MAX)\((DISTINCT )?□\)")
EXTREMUM = re.compile(r"(MIN|MAX) OF (.*)")
LIKE_PATTERN = re.compile(r"'%?□%?'")
JOIN_SEPARATOR = " ⋈ "  # in the head of a FROM, before each condition that joins its tables
TRAILING_CLAUSES = ("GROUP BY ", "HAVING ", "ORDER BY ", "LIMIT ")
_NUMBER = re.compile(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
type RankCondition = Callable[[str], int]  # of a condition's head, in the order of writing


def is_relation(head: str) -> bool:
    """Whether the arguments of `head` are a SELECT's clauses, and so have no order."""
    return head == CONDITIONS or (head.startswith("FROM ") and PLACEHOLDER not in head)


def is_modifier(term: Term) -> bool:
    """Whether `term` is a clause with no placeholder, applied to a relation."""
    is_clause = term.head.startswith(TRAILING_CLAUSES) or EXTREMUM.fullmatch(term.head)
    return bool(is_clause) and len(term.args or ()) == 1 and PLACEHOLDER not in term.head


def split_relation(relation: Term) -> tuple[Term, list[Term]]:
    """The FROM under any modifiers, and all the clauses, with the modifiers as leaves."""
    modifiers = []
    while relation.args and is_modifier(relation):
        modifiers.append(Term(relation.head, ()))
        relation = relation.args[0]
    args = relation.args or ()
    return relation, [
        *(args[-1].args or () if args and PLACEHOLDER in relation.head else args),
        *modifiers,
    ]


def is_sorted(query: Term) -> bool:
    """Whether the outermost SELECT has an ORDER BY."""
    if not _starts_select(query):
        return "ORDER BY " in query.head.rpartition(")")[2]
    while query.args and _starts_select(query):
        query = query.args[-1]
    return any(clause.head.startswith("ORDER BY ") for clause in split_relation(query)[1])


def write_sql(term: Term, rank_condition: RankCondition = lambda head: 0) -> str:
    """Raise `FormError` if a clause is misplaced. An atom is a number or a string, never code."""
    head, args = term
    if args is None:
        return head if _NUMBER.fullmatch(head) else _quote_string(unquote_atom(head))
    if LIKE_PATTERN.fullmatch(head) and len(args) == 1 and args[0].args is None:
        text, escape = unquote_atom(args[0].head), ""
        if re.search("[%_]", text):  # copied text has no wildcards
            text, escape = re.sub("[%_!]", r"!\g<0>", text), " ESCAPE '!'"
        return _quote_string(head[1:-1].replace(PLACEHOLDER, text)) + escape
    if _starts_select(term):
        return _write_select(term, rank_condition)
    if is_relation(head) or EXTREMUM.fullmatch(head):
        raise FormError(f"{head} is outside a SELECT")
    return _fill_placeholders(head, args, rank_condition)


def _starts_select(term: Term) -> bool:
    return term.head == DISTINCT or bool(AGGREGATE.fullmatch(term.head)) or _is_projection(term)


def _is_projection(term: Term) -> bool:
    return term.head.startswith("SELECT ") and term.head.count(PLACEHOLDER) < len(term.args or ())


def _quote_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _fill_placeholders(head: str, args: Sequence[Term], rank_condition: RankCondition) -> str:
    first, *parts = head.split(PLACEHOLDER)
    if len(parts) != len(args):
        raise FormError(f"{head} takes {len(parts)} arguments, not {len(args)}")
    return first + "".join(
        write_sql(x, rank_condition) + y for x, y in zip(args, parts, strict=True)
    )


def _write_select(term: Term, rank_condition: RankCondition) -> str:
    keyword, projections = "SELECT", list[str]()
    if term.head == DISTINCT and term.args:
        keyword, term = "SELECT DISTINCT", term.args[0]
    while _starts_select(term) or not projections:
        aggregate = PLACEHOLDER
        if AGGREGATE.fullmatch(term.head) and term.args:
            aggregate, term = term.head, term.args[0]
        if not (term.args and _is_projection(term)):
            raise FormError(f"expected a projection, not {term.head}")
        column = _fill_placeholders(
            term.head.removeprefix("SELECT "), term.args[:-1], rank_condition
        )
        if column.endswith("*") and aggregate not in (PLACEHOLDER, "COUNT(□)"):
            raise FormError(f"{aggregate} needs a column, not {column}")
        projections.append(aggregate.replace(PLACEHOLDER, column))
        term = term.args[-1]
    return f"{keyword} {', '.join(projections)} {_write_relation(term, rank_condition)}"


def _write_relation(relation: Term, rank_condition: RankCondition) -> str:
    (head, args), clauses = split_relation(relation)
    if not head.startswith("FROM ") or len(set(clauses)) < len(clauses):
        raise FormError(f"expected a FROM with distinct clauses, not {head}")
    values = (args or ())[: head.count(PLACEHOLDER)]
    source, *joins = head.split(JOIN_SEPARATOR)
    tables, conditions = _fill_placeholders(source, values, rank_condition), [(x, x) for x in joins]
    filters = [x for x in clauses if not x.head.startswith(TRAILING_CLAUSES)]
    extrema = [match for x in filters if (match := EXTREMUM.fullmatch(x.head))]
    conditions += [
        (x.head, write_sql(x, rank_condition)) for x in filters if not EXTREMUM.fullmatch(x.head)
    ]

    def write_where(conditions: list[tuple[str, str]]) -> str:
        ordered = sorted(conditions, key=lambda x: rank_condition(x[0]))
        texts = [f"({y})" if " OR " in x and len(ordered) > 1 else y for x, y in ordered]
        return f" WHERE {' AND '.join(texts)}" if texts else ""

    for match in extrema:
        subquery = f"SELECT {match[1]}({match[2]}) {tables}{write_where(conditions)}"
        conditions.append((match[0], f"{match[2]} = ({subquery})"))
    text = tables + write_where(conditions)
    for keyword in TRAILING_CLAUSES:
        texts = [write_sql(x, rank_condition) for x in clauses if x.head.startswith(keyword)]
        text += "".join(f" {x}" for x in texts)
    return text
