"""Parsing and generating SQL with as little rewriting as sqlglot allows, for any database."""

import logging
from typing import ClassVar

from sqlglot import Dialect, errors, exp, generator, parser, tokens

from xlsp.logical_forms.notations import base

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # a `FormError` reports unknown syntax


class VerbatimDialect(Dialect):
    """Functions keep their names and their arguments."""

    NORMALIZE_FUNCTIONS = "upper"

    class Tokenizer(tokens.Tokenizer):
        IDENTIFIERS: ClassVar = ['"', "`", ("[", "]")]

    class Parser(parser.Parser):
        FUNCTIONS: ClassVar = {}
        FUNCTION_PARSERS: ClassVar = {
            x: parser.Parser.FUNCTION_PARSERS[x] for x in ("CAST", "EXTRACT")
        }

    class Generator(generator.Generator):
        TYPE_MAPPING: ClassVar = {exp.DType.INT: "INTEGER", exp.DType.FLOAT: "REAL"}

        def exists_sql(self, expression: exp.Exists) -> str:
            return f"EXISTS {self.wrap(expression)}"

        def not_sql(self, expression: exp.Not) -> str:
            """`x NOT IN y`, where sqlglot writes `NOT x IN y`."""
            if not isinstance(inner := expression.this, exp.In | exp.Is | exp.Between | exp.Like):
                return super().not_sql(expression)
            operand = self.sql(inner, "this")
            operator, rest = self.sql(inner).removeprefix(operand).split(maxsplit=1)
            return f"{operand} {'IS NOT' if operator == 'IS' else f'NOT {operator}'} {rest}"


DIALECT = VerbatimDialect()


@base.report_recursion()
def parse_query(text: str) -> exp.Query:
    """Raise `FormError` unless `text` is one query. A quoted identifier's `meta` has its `mark`."""
    try:
        statements = [x for x in DIALECT.parse(text) if x and not isinstance(x, exp.Semicolon)]
    except errors.ParseError as error:
        details = error.errors[0] if error.errors else {}
        token = details.get("highlight") or ""
        column = min(max((details.get("col") or 0) - len(token), 0), len(text)) + 1
        raise base.FormError(f"not valid SQL, near {token!r}", column) from None
    except errors.TokenError:
        raise base.FormError(
            "a quote or a comment is still open at the end", len(text) + 1
        ) from None
    if len(statements) != 1 or not isinstance(query := statements[0], exp.Query):
        raise base.FormError("expected one SELECT statement" if statements else "no form")
    if any(not select.expressions for select in query.find_all(exp.Select)):
        raise base.FormError("a SELECT has no columns")
    for identifier in query.find_all(exp.Identifier):
        if identifier.quoted:
            identifier.meta["mark"] = text[identifier.meta["start"]]
    return query


def generate_sql(node: exp.Expr) -> str:
    return DIALECT.generate(node, comments=False)
