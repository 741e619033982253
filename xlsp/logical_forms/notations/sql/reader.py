"""From the text of a query to the term that `clauses` describes."""

import re
from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from xlsp.logical_forms.notations import base
from xlsp.logical_forms.notations.sql import clauses
from xlsp.logical_forms.notations.sql.aliases import normalize_aliases, resolve_column
from xlsp.logical_forms.notations.sql.clauses import PLACEHOLDER
from xlsp.logical_forms.notations.sql.dialect import generate_sql, parse_query
from xlsp.logical_forms.terms import Term, quote_text

_CLAUSES = {
    "expressions",
    "distinct",
    "from_",
    "joins",
    "where",
    "group",
    "having",
    "order",
    "limit",
    "offset",
}
_INEQUALITIES = exp.GT, exp.GTE, exp.LT, exp.LTE


@base.report_recursion()
def read_term(text: str, spellings: Mapping[str, str]) -> Term:
    base.check_text_limits(text)
    query = parse_query(text)
    convert_quoted_strings(query)
    if any(
        re.search(f"[{PLACEHOLDER}⋈]", x.name)
        for x in query.find_all(exp.Identifier, exp.Anonymous)
    ):
        raise base.FormError(f"a name cannot contain {PLACEHOLDER} or ⋈")
    respell_identifiers(query, spellings)
    normalize_aliases(query)
    base.check_term_limits(term := convert_query(query))
    return term


def respell_identifiers(query: exp.Query, spellings: Mapping[str, str]) -> None:
    for identifier in query.find_all(exp.Identifier):
        if not identifier.quoted:
            identifier.set("this", spellings.get(identifier.name.casefold(), identifier.name))


def convert_quoted_strings(query: exp.Query) -> list[str]:
    """Read the right operand in `state = "ohio"` as a string, as SQLite and MySQL do.

    Return those strings.
    """
    quoted = [
        x for x in query.find_all(exp.Column) if not x.table and x.this.meta.get("mark") == '"'
    ]
    operands = [x for x in quoted if isinstance(x.parent, exp.Predicate) and x.arg_key != "this"]
    for column in operands:
        column.replace(exp.Literal.string(column.name))
    return [column.name for column in operands]


def convert_query(query: exp.Expr) -> Term:
    if not _is_decomposable(query):
        return _convert_nodes([query])
    term = _convert_relation(query)
    for projection in reversed(query.expressions):
        aggregate, column = _split_aggregate(projection)
        head, args = _convert_nodes([column], "SELECT ")
        term = Term(head, (*(args or ()), term))
        term = Term(aggregate, (term,)) if aggregate else term
    return Term(clauses.DISTINCT, (term,)) if query.args.get("distinct") else term


def list_condition_heads(select: exp.Select) -> list[str]:
    """In the order of the query's text."""
    if not _is_decomposable(select) or len(conjuncts := list_conjuncts(select)) < 2:
        return []
    items = iter(_convert_source(select)[1])
    return [generate_sql(x) if _is_join(x) else next(items).head for x in conjuncts]


def list_conjuncts(select: exp.Expr) -> list[exp.Expr]:
    """However they are parenthesized."""
    where = select.args.get("where")
    nodes = where.this.dfs(lambda x: not isinstance(x, exp.And | exp.Paren)) if where else ()
    return [node for node in nodes if not isinstance(node, exp.And | exp.Paren)]


def convert_condition(condition: exp.Expr) -> Term:
    """A connective has its operands as arguments. `size > 9` is `size □`(`> □`(9)), so that any
    column can take any inequality."""
    if isinstance(condition, exp.And | exp.Or):
        operands = tuple(convert_condition(x) for x in (condition.left, condition.right))
        return Term(f"{PLACEHOLDER} {condition.key.upper()} {PLACEHOLDER}", operands)
    if isinstance(condition, exp.Paren):
        return Term(f"({PLACEHOLDER})", (convert_condition(condition.this),))
    term = _convert_nodes([condition])
    is_numeric = isinstance(condition, _INEQUALITIES) and condition.right.is_number
    if is_numeric and term.args and isinstance(condition.this, exp.Column):
        column, operator, _ = term.head.rsplit(maxsplit=2)
        return Term(f"{column} {PLACEHOLDER}", (Term(f"{operator} {PLACEHOLDER}", term.args),))
    return term


def _is_decomposable(query: exp.Expr) -> bool:
    """Any other query, such as one with a WITH, is one head around its literals and subqueries."""
    names = {name for name, value in query.args.items() if value}
    distinct = query.args.get("distinct")
    is_plain = names <= _CLAUSES and "from_" in names and not (distinct and distinct.args.get("on"))
    return isinstance(query, exp.Select) and is_plain


def _split_aggregate(projection: exp.Expr) -> tuple[str | None, exp.Expr]:
    if isinstance(projection, exp.Anonymous) and len(projection.expressions) == 1:
        [operand], keyword = projection.expressions, ""
        if isinstance(operand, exp.Distinct) and len(operand.expressions) == 1:
            [operand], keyword = operand.expressions, "DISTINCT "
        if clauses.AGGREGATE.fullmatch(
            head := f"{projection.name.upper()}({keyword}{PLACEHOLDER})"
        ):
            return head, operand
    return None, projection


def _convert_relation(select: exp.Expr) -> Term:
    (head, values), items = _convert_source(select)
    items += [_convert_nodes([x]) for name in ("group", "having") if (x := select.args.get(name))]
    if ordering := [x for name in ("order", "limit", "offset") if (x := select.args.get(name))]:
        items.append(_convert_nodes(ordering))
    modifiers = [x for x in items if clauses.is_modifier(Term(x.head, (x,)))]
    args = tuple(item for item in dict.fromkeys(items) if item not in modifiers)
    relation = Term(head, (*values, Term(clauses.CONDITIONS, args)) if values else args)
    for modifier in modifiers:
        relation = Term(modifier.head, (relation,))
    return relation


def _convert_source(select: exp.Expr) -> tuple[Term, list[Term]]:
    """The FROM and the conditions. Those that join tables have no words, and are in its head."""
    head, values = _convert_nodes([select.args["from_"], *(select.args.get("joins") or ())])
    conjuncts = list_conjuncts(select)
    joins = sorted(generate_sql(x) for x in conjuncts if _is_join(x))
    head = clauses.JOIN_SEPARATOR.join([head, *joins])
    items = [convert_condition(x) for x in conjuncts if not _is_join(x)]
    return Term(head, values), _fold_extremum(head, items)


def _is_join(condition: exp.Expr) -> bool:
    operands = list(condition.iter_expressions()) if isinstance(condition, exp.EQ) else []
    sources = [resolve_column(x) for x in operands if isinstance(x, exp.Column)]
    own = {id(x) for x in sources if x and x.parent_select is condition.parent_select}
    return len(own) == 2


def _fold_extremum(source: str, conditions: Sequence[Term]) -> list[Term]:
    for index, condition in enumerate(conditions):
        column, others = condition.head.removesuffix(f" = ({PLACEHOLDER})"), [*conditions]
        del others[index]
        match condition.args:
            case [Term("MAX(□)" | "MIN(□)" as aggregate, [Term(projection, [Term(head, inner)])])]:
                is_same = sorted(inner or (), key=repr) == sorted(others, key=repr)
                if (projection, head) == (f"SELECT {column}", source) and is_same:
                    others.insert(index, Term(f"{aggregate[:3]} OF {column}", ()))
                    return others
    return list(conditions)


def _convert_nodes(nodes: Sequence[exp.Expr], prefix: str = "") -> Term:
    """The text of `nodes` is the head, and their literals and subqueries are the arguments."""
    args: list[Term] = []
    holder = exp.Tuple(expressions=[node.copy() for node in nodes])
    for node in [x for root in holder.expressions for x in _find_arguments(root, root)]:
        args.append(convert_query(node) if isinstance(node, exp.Query) else _convert_literal(node))
        node.replace(exp.Var(this=f"{PLACEHOLDER}{len(args) - 1}{PLACEHOLDER}"))
    texts = [generate_sql(node) for node in holder.expressions]
    text = texts[0] + "".join(x if x.startswith(",") else f" {x}" for x in texts[1:])
    parts = re.split(rf"{PLACEHOLDER}(\d+){PLACEHOLDER}", text)
    return Term(prefix + PLACEHOLDER.join(parts[::2]), tuple(args[int(x)] for x in parts[1::2]))


def _find_arguments(node: exp.Expr, root: exp.Expr | None) -> Iterator[exp.Expr]:
    """A derived table stays in the head, since the outer query names its columns.

    Within one, `root` is None.
    """
    is_subquery = isinstance(node, exp.Select) and root is not None and node is not root
    is_negative = isinstance(node, exp.Neg) and node.this.is_number
    if _is_idiomatic_one(node):
        return
    if is_subquery or is_negative or isinstance(node, exp.Literal):
        yield node
    elif not isinstance(node, exp.DataType):
        for child in node.iter_expressions():
            is_table = isinstance(node, exp.From | exp.Join | exp.CTE) and child.arg_key == "this"
            yield from _find_arguments(child, None if is_table else root)


def _is_idiomatic_one(node: exp.Expr) -> bool:
    """No sentence has the number in `LIMIT 1` or `COUNT(1)`."""
    is_count = isinstance(node.parent, exp.Anonymous) and node.parent.name.upper() == "COUNT"
    return node == exp.Literal.number(1) and (is_count or isinstance(node.parent, exp.Limit))


def _convert_literal(literal: exp.Expr) -> Term:
    if not literal.is_string:
        return Term(generate_sql(literal))
    pattern = re.fullmatch(r"(%?)([^%_]+)(%?)", literal.name)
    like = literal.parent
    is_like = isinstance(like, exp.Like | exp.ILike) and not isinstance(like.parent, exp.Escape)
    if pattern and pattern[2] != literal.name and is_like:
        return Term(f"'{pattern[1]}{PLACEHOLDER}{pattern[3]}'", (Term(quote_text(pattern[2])),))
    return Term(quote_text(literal.name))
