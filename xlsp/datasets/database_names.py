"""A lexicon of the strings that a database has in the columns which SQL forms compare."""

import logging
import re
from collections.abc import Iterable

from xlsp.domains.sqlite import QueryError, SqliteDomain
from xlsp.lexicon.lexicon import Entry
from xlsp.logical_forms.notations.sql.clauses import PLACEHOLDER
from xlsp.logical_forms.terms import Term, quote_text

log = logging.getLogger(__name__)
MAX_NAMES = 10_000  # of a column: the values of a larger one are only copied
MAX_NAME_LENGTH = 60  # characters
_COMPARISON = re.compile(rf'(\w+|"[^"]+")\.(\w+|"[^"]+") (?:=|<>) {PLACEHOLDER}')


def list_database_names(domain: SqliteDomain, terms: Iterable[Term]) -> list[Entry]:
    """An entry's type is the argument slot of its comparison, as the induced grammar names it."""
    calls = (x for term in terms for x in term.walk() if x.args and x.args[0].head[0] == "'")
    entries = []
    for match in filter(None, map(_COMPARISON.fullmatch, sorted({call.head for call in calls}))):
        table, column = match.groups()
        is_name = f"typeof({column}) = 'text' AND length({column}) <= {MAX_NAME_LENGTH}"
        query = f"SELECT DISTINCT {column} FROM {table} WHERE {is_name} LIMIT {MAX_NAMES + 1}"
        try:
            names = sorted(name for (name,) in domain.fetch_rows(query))
        except QueryError as error:
            log.info("No names are read from %s.%s: %s", table, column, error)
            continue
        if len(names) <= MAX_NAMES:
            entries += [Entry(name, quote_text(name), f"{match[0]}.1") for name in names]
    return entries
