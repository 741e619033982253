"""SQL forms, executed on an SQLite file that is only read."""

import logging
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xlsp.domains.base import Answer, Domain
from xlsp.errors import XlspError, require_choice
from xlsp.logical_forms.notations.base import FormError
from xlsp.logical_forms.notations.sql.clauses import is_sorted, write_sql
from xlsp.logical_forms.terms import Term

log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 2.0  # for each query
MAX_ROWS = 100_000
MAX_VALUE_BYTES = 1 << 20  # of a string, a blob or a row
PROGRESS_INTERVAL = 1_000  # instructions of SQLite's virtual machine between checks of the timeout
_ALLOWED_ACTIONS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)


class QueryError(XlspError):
    """A query that SQLite refuses, or that exceeds a limit."""


@dataclass(frozen=True)
class SqliteDomain(Domain):
    name = "sqlite"
    path: str  # absolute; a saved model has only the file's name

    @classmethod
    def from_file(cls, path: Path) -> SqliteDomain:
        domain = cls(str(path.expanduser().resolve()))
        domain.validate_database()
        return domain

    def validate_database(self) -> None:
        try:
            self.fetch_rows("SELECT COUNT(*) FROM sqlite_master")
        except QueryError as error:
            raise XlspError(f"{self.path} is not an SQLite database ({error})") from None

    def execute_term(self, term: Term, dialect: str | None = None) -> Answer:
        """The rows, each as a list. If the query fails, there are none, and a warning is logged."""
        require_choice("dialect", dialect or self.name, [self.name])
        try:
            rows = self.fetch_rows(write_sql(term))
        except (FormError, QueryError) as error:
            log.warning("No answer: %s", error)
            return []
        return [[x.hex() if isinstance(x, bytes) else x for x in row] for row in rows]

    def compare_answers(self, predicted: Term, gold: Term) -> bool:
        """Whether both queries run and give the same set of rows, in the same order if `gold`
        sorts them."""
        try:
            actual, expected = (
                dict.fromkeys(self.fetch_rows(write_sql(x))) for x in (predicted, gold)
            )
        except FormError, QueryError:
            return False
        return [*actual] == [*expected] if is_sorted(gold) else actual == expected

    def fetch_rows(self, query: str) -> list[tuple[Any, ...]]:
        if not Path(self.path).is_file():
            raise XlspError(
                f"the database {self.path} is missing: copy it there, or give its path "
                "(data.database= in training; --database or database= when loading a model)"
            )
        deadline = time.monotonic() + TIMEOUT_SECONDS
        try:
            uri = f"{Path(self.path).as_uri()}?mode=ro"
            with closing(sqlite3.connect(uri, timeout=TIMEOUT_SECONDS, uri=True)) as connection:
                connection.text_factory = lambda text: text.decode(errors="replace")
                connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
                connection.set_authorizer(_authorize_action)
                connection.set_progress_handler(
                    lambda: time.monotonic() > deadline, PROGRESS_INTERVAL
                )
                rows = connection.execute(query).fetchmany(MAX_ROWS + 1)
        except sqlite3.Error as error:
            reason = (
                f"it ran for over {TIMEOUT_SECONDS:g} s" if time.monotonic() > deadline else error
            )
            raise QueryError(f"the query failed: {reason}") from None
        if len(rows) > MAX_ROWS:
            raise QueryError(f"the query failed: it has over {MAX_ROWS:,} rows")
        return rows


def _authorize_action(action: int, *_: str | None) -> int:
    """A read-only connection could still ATTACH a file, or VACUUM INTO one."""
    return sqlite3.SQLITE_OK if action in _ALLOWED_ACTIONS else sqlite3.SQLITE_DENY
