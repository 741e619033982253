"""`SELECT name FROM city WHERE state = 'ohio'`. sqlglot is slow, and so imported late."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from xlsp.logical_forms.notations import base
from xlsp.logical_forms.notations.sql import clauses
from xlsp.logical_forms.terms import Term


@dataclass(frozen=True)
class SqlNotation(base.Notation):
    name = "sql"
    is_lower_case: bool = False  # of keywords and functions
    padding: str = ""  # inside parentheses
    separator: str = ", "
    terminator: str = ""
    inequality: str = "<>"
    identifier_mark: str = '"'
    omits_as: bool = False  # before a table's alias
    qualifies_columns: bool = False  # even in a SELECT of one table
    # Any other string is written in single quotes: in double quotes, it could name a column.
    double_quoted_strings: list[str] = field(default_factory=list, hash=False)
    spellings: dict[str, str] = field(default_factory=dict, hash=False)  # by case-folded name
    table_aliases: dict[str, str] = field(default_factory=dict, hash=False)
    column_aliases: dict[str, str] = field(default_factory=dict, hash=False)  # by expression
    condition_order: list[str] = field(default_factory=list, hash=False)

    @classmethod
    def recognize_form(cls, text: str) -> bool:
        return bool(
            re.match(
                r"(?is)\s*(select\b.*\bfrom\s|with\s.*\bselect\s)", text[: base.MAX_CHARACTERS]
            )
        )

    @classmethod
    def infer_style(cls, forms: Sequence[str]) -> Self:
        from xlsp.logical_forms.notations.sql import style

        return cls(**style.infer_fields(forms))

    def parse_form(self, text: str) -> Term:
        from xlsp.logical_forms.notations.sql import reader

        return reader.read_term(text, self.spellings)

    def format_term(self, term: Term) -> str:
        from xlsp.logical_forms.notations.sql import style

        ranks = {head: rank for rank, head in enumerate(self.condition_order)}
        return style.apply_style(clauses.write_sql(term, lambda x: ranks.get(x, len(ranks))), self)

    def is_well_formed(self, term: Term) -> bool:
        from xlsp.logical_forms.notations.sql import validation

        return validation.is_valid_query(term)

    def list_unordered(self, terms: Iterable[Term]) -> set[str]:
        return {
            x.head for term in terms for x in term.walk() if x.args and clauses.is_relation(x.head)
        }
