"""The rows of delimited text, JSON and xlsx files, before their columns have names."""

import csv
import io
import json
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from xlsp.datasets.encoding import normalize_text
from xlsp.errors import XlspError
from xlsp.logical_forms.notations.json_values import JsonNotation, Literal

log = logging.getLogger(__name__)


class Row(NamedTuple):
    origin: str  # file and line
    cells: dict[Any, str]  # those that are not blank, by column index or name
    error: str | None = None


class CellError(str):
    """The reason that a cell has no text. It is reported only if the column is needed."""


class JsonCell(str):
    """An object or an array, as text. Only a form can be one."""


def split_delimited(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    # Escape a leading quote that doesn't enclose its cell, as in `"Jaws" at nine`: it is text.
    quote = rf'(?<![^{delimiter}\n]) *(?:("(?:[^"]++|"")*+") *(?![^{delimiter}\n])|")'
    lines = list(io.StringIO(re.sub(quote, lambda match: match[1] or '""""', text)))
    reader, start = csv.reader(lines, delimiter=delimiter), 0
    try:
        for cells in reader:
            end, error = reader.line_num, None
            if end > start + 1 and _are_two_rows(lines[start], lines[end - 1], delimiter, cells):
                error = (
                    f'a " joins this line and line {end} into one row; remove the line break, '
                    'or quote the cell and write its " as ""'
                )
            yield Row(f"{path}, line {start + 1}", _clean_cells(enumerate(cells)), error)
            start = end
    except csv.Error as csv_error:
        raise XlspError(f"{path}, line {start + 1}: {csv_error}") from None


def _are_two_rows(first_line: str, last_line: str, delimiter: str, cells: list[str]) -> bool:
    """Whether the lines that begin and end a record of `cells` could each be a record."""
    last_cells = next(csv.reader([last_line], delimiter=delimiter))
    return delimiter in first_line and len(last_cells) >= len(cells)


def parse_json(path: Path, text: str) -> Iterator[Row]:
    """A sequence of objects, or of arrays of them. Numbers keep their spelling."""
    decoder, offset, line_number = json.JSONDecoder(parse_int=Literal, parse_float=Literal), 0, 1
    while start := re.compile(r"\S").search(text, offset):
        line_number += text.count("\n", offset, start.start())
        origin = f"{path}, line {line_number}"
        try:
            value, offset = decoder.raw_decode(text, start.start())
            rows = list(_convert_items(origin, value))
        except (json.JSONDecodeError, RecursionError) as error:
            yield Row(origin, {}, f"not valid JSON: {error}")
            rows, offset = [], (text + "\n{").index("\n{", start.start())
        line_number += text.count("\n", start.start(), offset)
        yield from rows


def _convert_items(origin: str, value: Any) -> Iterator[Row]:
    for number, item in enumerate(value if isinstance(value, list) else [value], 1):
        item_origin = origin if item is value else f"{origin}, item {number}"
        if isinstance(item, dict):
            cells = {
                key.strip().casefold(): JsonCell(JsonNotation().serialize_value(x))
                if isinstance(x, dict | list)
                else x
                for key, x in item.items()
            }
            yield Row(item_origin, _clean_cells(cells.items()))
        else:
            yield Row(item_origin, {}, "expected an object, with a key for each column")


def read_sheets(path: Path, sheet_name: str | None) -> dict[str, list[Row]]:
    """The sheet called `sheet_name`, or else all the visible sheets."""
    import openpyxl  # slow to import

    content = io.BytesIO(path.read_bytes())
    try:
        workbook, sources = (openpyxl.load_workbook(content, data_only=x) for x in (True, False))
    except Exception as error:  # openpyxl passes on the errors of its zip and XML parsers
        raise XlspError(f"{path} is not an xlsx workbook ({error}): save it as one") from None
    sheets = {}
    for sheet in workbook.worksheets:
        if sheet.title == sheet_name or (not sheet_name and sheet.sheet_state == "visible"):
            pairs = zip(sheet.rows, sources[sheet.title].rows, strict=True)
            rows = (_clean_cells(enumerate(map(_read_cell, *x, strict=True))) for x in pairs)
            origin = f"{path}:{sheet.title}, row"
            sheets[sheet.title] = [Row(f"{origin} {n}", x) for n, x in enumerate(rows, 1) if x]
        elif not sheet_name:
            log.warning("%s: skipped the hidden sheet %r", path, sheet.title)
    if not sheets:
        raise XlspError(f"{path}: name one of its sheets, {workbook.sheetnames}, after a colon")
    return sheets


def _read_cell(cell: Any, source: Any) -> str | None:
    """A workbook stores `50%` as 0.5 and `007` as 7, and what it displays depends on the locale."""
    if source.data_type == "f" and cell.value is None and cell.data_type == "n":
        return CellError("is a formula with no stored result: open the workbook, and save it")
    plain_formats = ("General", "@", "0") if isinstance(cell.value, int) else ("General", "@")
    is_plain_number = cell.data_type == "n" and cell.number_format in plain_formats
    if cell.value is None or cell.data_type == "s" or is_plain_number:
        return None if cell.value is None else str(cell.value).replace("_x000D_", "")
    return CellError(
        f"is not text: cell {cell.coordinate} holds {cell.value}, in the format "
        f"{cell.number_format}. Format the column as Text and retype it, or save the sheet as CSV"
    )


def _clean_cells(values: Iterable[tuple[Any, object]]) -> dict[Any, str]:
    cells: dict[Any, str] = {}
    for column, value in values:
        if isinstance(value, CellError):
            cells[column] = value
        elif isinstance(value, JsonCell):
            cells[column] = JsonCell(normalize_text(value))
        elif isinstance(value, str) and not re.search("[\0\ud800-\udfff]", value):
            cells[column] = normalize_text(value).strip()
        elif value is not None:
            cells[column] = CellError(f"must be text, not {json.dumps(value):.60}")
    return {column: text for column, text in cells.items() if text}
