"""Inferring how a corpus writes SQL, and writing a query in that way."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sqlglot import TokenType, exp

from xlsp.logical_forms.keywords import infer_order
from xlsp.logical_forms.notations import base
from xlsp.logical_forms.notations.sql import aliases, reader
from xlsp.logical_forms.notations.sql.dialect import DIALECT, generate_sql, parse_query

if TYPE_CHECKING:
    from xlsp.logical_forms.notations.sql.notation import SqlNotation

MAX_UNQUALIFIED_FRACTION = 0.05  # of the columns in SELECTs of one table, in a qualifying style


def infer_fields(forms: Sequence[str]) -> dict[str, Any]:
    """The fields of `SqlNotation`."""
    queries = []
    for form in base.sample_forms(forms):
        with suppress(base.FormError):
            reader.read_term(form, {})
            queries.append(parse_query(form))
    strings = {text for query in queries for text in reader.convert_quoted_strings(query)}
    identifiers = [x for query in queries for x in query.find_all(exp.Identifier)]
    names = [
        x.name
        for x in identifiers
        if x.arg_key == "this" and isinstance(x.parent, exp.Column | exp.Table)
    ]
    spellings = _select_commonest((name.casefold(), name) for name in names)
    selects = [select for query in queries for select in query.find_all(exp.Select)]
    sources = [source for select in selects for source in aliases.list_sources(select)]
    is_unqualified = [
        not column.table
        for query in queries
        for column in query.find_all(exp.Column)
        if (select := column.parent_select)
        and len(aliases.list_sources(select)) == 1
        and aliases.resolve_column(column)
    ]
    qualifies = sum(is_unqualified) < MAX_UNQUALIFIED_FRACTION * len(is_unqualified)
    for query in queries:
        reader.respell_identifiers(query, spellings)
    table_aliases = _select_commonest(
        (aliases.get_table_name(x), aliases.generalize_alias(x))
        for x in sources
        if qualifies or x.alias or (x.parent_select and x.parent_select.args.get("joins"))
    )
    has_aliases = any(isinstance(x, exp.Table) and x.alias for x in sources)
    marks = Counter(x.meta["mark"] for x in identifiers if x.quoted and x.parent_select)
    column_aliases = _select_commonest(
        x for y in queries for x in aliases.normalize_aliases(y).items()
    )
    sample = "\n".join(re.sub(r"'[^']*'|\"[^\"]*\"", "x", form.strip()) for form in forms)
    return {
        "is_lower_case": sample.count("select") > sample.count("SELECT"),
        "padding": base.find_commonest_match(forms, r"\(( ?)", ""),
        "separator": base.find_commonest_match(forms, r"\s*,\s*", ", "),
        "terminator": base.find_commonest_match(forms, r"(?<![\s;])(?: ?;)?$", ""),
        "inequality": base.find_commonest_match(forms, "!=|<>", "<>"),
        "identifier_mark": max('"`[', key=marks.__getitem__),
        "omits_as": has_aliases and not re.search(r"(?i)(from|join) +\S+ +as ", sample),
        "qualifies_columns": qualifies,
        "double_quoted_strings": sorted(strings),
        "spellings": spellings,
        "table_aliases": {table: alias for table, alias in table_aliases.items() if alias},
        "column_aliases": column_aliases,
        "condition_order": infer_order(reader.list_condition_heads(x) for x in selects),
    }


def apply_style(text: str, style: SqlNotation) -> str:
    query = parse_query(text)
    aliases.restore_aliases(
        query, style.table_aliases, style.column_aliases, style.qualifies_columns
    )
    text, pieces, end = generate_sql(query), list[str](), 0
    names = {x.meta.get("start"): x.parent for x in parse_query(text).find_all(exp.Identifier)}
    table_aliases = {
        start for start, x in names.items() if x and isinstance(x.parent, exp.Table | exp.Subquery)
    }
    tokens = DIALECT.tokenize(text)
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        space, piece, end = (
            text[end : token.start],
            text[token.start : token.end + 1],
            token.end + 1,
        )
        match token.token_type:
            case TokenType.STRING if token.text in style.double_quoted_strings:
                piece = '"' + token.text.replace('"', '""') + '"'
            case TokenType.IDENTIFIER if (mark := style.identifier_mark) != '"':
                piece = mark + token.text + mark.replace("[", "]")
            case TokenType.ALIAS if (
                style.omits_as and following and following.start in table_aliases
            ):
                space = piece = ""
            case TokenType.L_PAREN:
                piece += style.padding
            case TokenType.R_PAREN:
                space = style.padding
            case TokenType.COMMA:
                piece, end = style.separator, end + 1
            case TokenType.NEQ:
                piece = style.inequality
            case kind if (
                kind != TokenType.STRING and style.is_lower_case and token.start not in names
            ):
                piece = piece.lower()
        pieces += space, piece
    return "".join(pieces) + style.terminator


def _select_commonest(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The commonest value of each key."""
    return dict(pair for pair, _ in reversed(Counter(pairs).most_common()))
