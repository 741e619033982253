"""Removing the choice of aliases from a query, and restoring a corpus's own."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from sqlglot import exp

from xlsp.logical_forms.notations.sql.dialect import generate_sql

DERIVED_TABLE = "derived"  # the name of a subquery in a FROM clause
type Source = exp.Table | exp.Subquery
type Binding = tuple[exp.Column, Source | None]


def list_sources(select: exp.Select) -> list[Source]:
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return [x.this for x in clauses if x and isinstance(x.this, exp.Table | exp.Subquery)]


def get_table_name(source: Source) -> str:
    return source.name if isinstance(source, exp.Table) else DERIVED_TABLE


def resolve_column(column: exp.Column) -> Source | None:
    """The source that qualifies `column`, or else the only source of its SELECT."""
    for select in _list_enclosing_selects(column):
        sources = list_sources(select)
        if not column.table:
            is_own = len(sources) == 1 and not column.is_star and not _find_projection(column)
            return sources[0] if is_own else None
        for source in sources:
            if source.alias_or_name.casefold() == column.table.casefold():
                return source
    return None


def normalize_aliases(query: exp.Query) -> dict[str, str]:
    """Qualify columns by their tables' names, and number the columns of derived tables.

    Return the aliases that the outermost SELECT had, by the text of their expressions.
    """
    bindings = _bind_columns(query)
    names: dict[int, str] = {}
    for select in query.find_all(exp.Select):  # outer ones first
        inner = {id(column) for column in select.find_all(exp.Column)}
        taken = {names.get(id(source)) for column, source in bindings if id(column) in inner}
        for source in list_sources(select):
            table, number = get_table_name(source), 1
            while (name := table + f"_{number}" * (number > 1)) in taken:
                number += 1
            taken.add(names.setdefault(id(source), name))
            _number_columns(source, bindings)
    _rename_sources(query, bindings, names)
    return _inline_projections(query) if isinstance(query, exp.Select) else {}


def restore_aliases(
    query: exp.Query,
    table_aliases: Mapping[str, str],
    column_aliases: Mapping[str, str],
    qualifies_columns: bool,
) -> None:
    """A table's alias is a pattern, in which `{n}` counts all tables from 1, and `{k}` its own
    occurrences from 0. Without `qualifies_columns`, a SELECT of one table has neither."""
    bindings, names, counts = _bind_columns(query), {}, Counter[str]()
    if isinstance(query, exp.Select):
        _name_projections(query, column_aliases)
    external = {id(y) for x, y in bindings if y and x.parent_select is not y.parent_select}
    for select in query.find_all(exp.Select, bfs=False):
        for source in (sources := list_sources(select)):
            table, is_needed = get_table_name(source), len(sources) > 1 or id(source) in external
            if not (qualifies_columns or is_needed or source.alias):
                names[id(source)] = ""
                continue
            pattern = table_aliases.get(table, "").replace("{k}", str(counts[table]))
            alias = pattern.replace("{n}", str(counts.total() + 1))
            while alias and alias.casefold() in map(str.casefold, names.values()):
                alias += str(counts[table] + 1)
            names[id(source)] = alias or source.alias_or_name
            counts[table] += 1
    _rename_sources(query, bindings, names)


def generalize_alias(source: Source) -> str:
    """The pattern of a source's alias, for `restore_aliases`."""
    if get_table_name(source).casefold() in source.alias.casefold():
        return re.sub(r"\d+$", "{k}", source.alias)
    return re.sub(r"\d+$", "{n}", source.alias)


def _list_enclosing_selects(node: exp.Expr) -> Iterator[exp.Select]:
    while parent := node.find_ancestor(exp.Select, exp.SetOperation):
        if isinstance(parent, exp.Select):
            yield parent
        elif not isinstance(node, exp.Query):  # the ORDER BY of a UNION names its result
            return
        node = parent


def _bind_columns(query: exp.Query) -> list[Binding]:
    return [(column, resolve_column(column)) for column in query.find_all(exp.Column)]


def _find_projection(column: exp.Column) -> exp.Alias | None:
    """The aliased expression that a column in GROUP BY, HAVING or ORDER BY refers to."""
    clause = column.find_ancestor(exp.Group, exp.Having, exp.Order, exp.Select)
    if column.table or not clause or not isinstance(select := clause.parent, exp.Select):
        return None
    aliases = () if isinstance(clause, exp.Select) else select.expressions
    name = column.name.casefold()
    return next(
        (x for x in aliases if isinstance(x, exp.Alias) and x.alias.casefold() == name), None
    )


def _number_columns(source: Source, bindings: list[Binding]) -> None:
    if not isinstance(source.this, exp.Select) or source.alias_column_names:
        return
    for number, projection in enumerate(source.this.expressions, 1):
        if isinstance(projection, exp.Alias):
            for column, origin in bindings:
                is_outer = origin is source or (
                    not origin and column.parent_select is source.parent_select
                )
                is_named = column.name.casefold() == projection.alias.casefold()
                if is_named and (is_outer or _find_projection(column) is projection):
                    column.set("this", exp.to_identifier(f"column_{number}"))
            projection.set("alias", exp.to_identifier(f"column_{number}"))


def _rename_sources(query: exp.Query, bindings: list[Binding], names: Mapping[int, str]) -> None:
    """An empty name removes a source's alias, and the qualifiers of its columns."""

    def build_identifier(source: Source) -> exp.Identifier | None:
        name = names[id(source)]
        return source.this.copy() if name == source.name else exp.to_identifier(name or None)

    for column, source in bindings:
        if source:
            column.set("table", build_identifier(source) if names[id(source)] else None)
    for source in (x for select in query.find_all(exp.Select) for x in list_sources(select)):
        columns = source.args["alias"].columns if source.args.get("alias") else []
        alias = exp.TableAlias(this=build_identifier(source), columns=columns)
        source.set("alias", alias if names[id(source)] not in ("", source.name) else None)


def _inline_projections(select: exp.Select) -> dict[str, str]:
    references = [(x, _find_projection(x)) for x in select.find_all(exp.Column)]
    for column, projection in references:
        if projection and projection.parent is select:
            column.replace(projection.this.copy())
    aliases = [x for x in select.expressions if isinstance(x, exp.Alias)]
    names = {generate_sql(x.this): x.alias for x in aliases}
    select.set("expressions", [x.unalias() for x in select.expressions])
    return names


def _name_projections(select: exp.Select, aliases: Mapping[str, str]) -> None:
    names = {
        text: aliases[text] for x in select.expressions if (text := generate_sql(x)) in aliases
    }
    if len(set(names.values())) < len(names):
        return
    order = select.args.get("order")
    for key in order.expressions if order else ():
        if name := names.get(generate_sql(key.this)):
            key.set("this", exp.column(name))
    named = [(x, names.get(generate_sql(x))) for x in select.expressions]
    select.set("expressions", [exp.alias_(x, y, copy=False) if y else x for x, y in named])
