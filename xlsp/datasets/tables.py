"""Finding the table in a user's file, and naming its columns."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from xlsp.datasets.encoding import read_text
from xlsp.datasets.formats import CellError, JsonCell, Row, parse_json, read_sheets, split_delimited
from xlsp.errors import XlspError

log = logging.getLogger(__name__)
DELIMITERS = "\t;|,"
MAX_TITLE_ROWS = 20  # above a header
SYNONYMS = {
    "sentence": ("utterance", "text", "question", "input"),
    "form": ("intent", "label", "logical form", "parse", "output"),
    "phrase": ("synonym", "alias", "name"),
    "constant": ("value",),
}
type Header = dict[Any, str]  # each column's name


def read_table(
    path: Path, columns: Sequence[str], is_second_optional: bool = False
) -> tuple[list[Row], bool]:
    """Rows with their cells under lower-case column names, and whether the file has a header.

    A row that has no error has text in both the `columns`, unless the second is optional.
    """
    required = columns[: 2 - is_second_optional]
    needed = " and ".join(required)
    if not is_second_optional:
        needed += " (for a corpus, see data.sentence_column and data.form_column)"
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        rows = list(parse_json(path, read_text(path)))
        keys = {key: key for row in rows for key in row.cells}
        if not (header := _match_header(keys, required)) and keys:
            raise XlspError(f"{path} has the keys {[*keys]!s:.120}, but each row needs {needed}")
    else:
        rows = _read_grid(path, required)
        index, header = _find_header(rows, required)
        if header:
            for row in rows[:index]:
                log.warning("%s: skipped, because it is above the header", row.origin)
            rows = [row for row in rows[index + 1 :] if row.cells != rows[index].cells]
        elif rows and len(rows[0].cells) != 2:
            raise XlspError(
                f"{rows[0].origin} has the cells {[*rows[0].cells.values()]!s:.120}. "
                "Give every row two cells, quoting any that contain the delimiter, or add a "
                f"header that has {needed}"
            )
    if not rows:
        raise XlspError(f"{path} has no rows of data")
    log.info("Read %d rows from %s", len(rows), path)
    if header and is_second_optional:
        header = _match_header(header, columns) or header
    names = header or dict(zip(rows[0].cells, columns, strict=False))
    return [_label_row(row, names, required) for row in rows], bool(header)


def _read_grid(path: Path, required: Sequence[str]) -> list[Row]:
    if not (match := re.fullmatch(r"(?i)(.*\.xls[xm])(?::(.+))?", path.name)):
        # The first delimiter that yields the header, or else that splits the most rows.
        # `csv.Sniffer` is misled by the commas in forms.
        text = read_text(path)
        grids = ([x for x in split_delimited(path, text, d) if x.cells] for d in DELIMITERS)
        return max(grids, key=lambda x: (bool(_find_header(x, required)[1]), _count_split_rows(x)))
    sheets = read_sheets(path.with_name(match[1]), match[2])
    tables = [name for name, rows in sheets.items() if _is_table(rows, required)]
    if len(tables) > 1:
        raise XlspError(f"{path} has tables on the sheets {tables}: name one as {path}:{tables[0]}")
    selected = (tables or list(sheets))[0]
    for name, rows in sheets.items():
        if rows and name != selected:
            log.warning("%s: skipped the sheet %r, which has no table", path, name)
    return sheets[selected]


def _count_split_rows(rows: Iterable[Row]) -> int:
    return sum(len(row.cells) > 1 for row in rows)


def _is_table(rows: Sequence[Row], required: Sequence[str]) -> bool:
    return _count_split_rows(rows) > len(rows) / 2 or bool(_find_header(rows, required)[1])


def _find_header(rows: Sequence[Row], required: Sequence[str]) -> tuple[int, Header | None]:
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        # Below a row that could be an example, `text,label` is an example too.
        header = _match_header(row.cells, required, not _count_split_rows(rows[:index]))
        if header and (repeated := [x for x in required if [*header.values()].count(x) > 1]):
            raise XlspError(f"{row.origin}: two columns are named {repeated[0]}; rename one")
        if header:
            return index, dict.fromkeys(range(max(header)), "") | header  # with unnamed columns
    return 0, None


def _match_header(cells: Header, required: Sequence[str], synonyms: bool = True) -> Header | None:
    """Synonyms apply only if no other column could be meant."""
    header = {column: text.casefold() for column, text in cells.items()}
    columns = [column for column, name in header.items() if name not in ("id", "lang", "type")]
    if (
        synonyms
        and len(required) <= len(columns) <= 2
        and not set(required) <= set(header.values())
    ):
        names = {other: name for name in required for other in (name, *SYNONYMS.get(name, ()))}
        for column in columns:  # `Logical_form (FunQL)` is `logical form`
            text = header[column].partition(" (")[0].replace("_", " ")
            header[column] = names.get(text, header[column])
    return header if set(required) <= set(header.values()) else None


def _label_row(row: Row, header: Header, required: Sequence[str]) -> Row:
    cells = {name: row.cells[column] for column, name in header.items() if column in row.cells}
    errors = [row.error] if row.error else []
    if row.cells.keys() - header.keys():
        errors.append("too many cells; quote any that contain the delimiter, or name the column")
    errors += [f"the {name} is missing" for name in required if name not in cells]
    used = dict.fromkeys([*required, "id", "lang", *["constant", "type"] * ("phrase" in required)])
    errors += [f"the {x} {cells[x]}" for x in used if isinstance(cells.get(x), CellError)]
    errors += [
        f"the {name} must be text, not {cells[name]:.60}"
        for name in used
        if isinstance(cells.get(name), JsonCell)
        and (name not in required[1:] or name == "constant")
    ]
    return Row(row.origin, cells, errors[0] if errors else None)
