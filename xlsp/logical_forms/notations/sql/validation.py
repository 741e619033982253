"""The rules of SQL that the types of a grammar don't enforce."""

from sqlglot import exp

from xlsp.logical_forms.notations.base import FormError, check_text_limits
from xlsp.logical_forms.notations.sql import clauses
from xlsp.logical_forms.notations.sql.aliases import resolve_column
from xlsp.logical_forms.notations.sql.dialect import parse_query
from xlsp.logical_forms.terms import Term


def is_valid_query(term: Term) -> bool:
    """Whether `term` is a query, has no clause twice, and uses only columns that are in scope."""
    try:
        check_text_limits(text := clauses.write_sql(term))
        query = parse_query(text)
    except FormError:
        return False
    has_sources = all(resolve_column(x) for x in query.find_all(exp.Column) if x.table)
    return has_sources and all(map(_is_valid_select, query.find_all(exp.Select)))


def _is_valid_select(select: exp.Select) -> bool:
    """An operand has one column, and a HAVING needs a GROUP BY."""
    is_operand = isinstance(select.parent, exp.Subquery) and isinstance(
        select.parent.parent, exp.Predicate
    )
    is_row = is_operand and isinstance(select.parent.parent.this, exp.Tuple)  # type: ignore[union-attr]
    if is_operand and not is_row and (len(select.expressions) > 1 or select.is_star):
        return False
    return not select.args.get("having") or bool(select.args.get("group"))
