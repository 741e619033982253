"""Quotes in delimited text, JSON documents, and the sheets and cells of workbooks."""

import datetime
import json

import openpyxl
import pytest

from xlsp.datasets.files import read_corpus
from xlsp.errors import XlspError

HEADER, ROWS = ("sentence", "form"), [("hello", "greet(a)"), ("bye", "leave(b)")]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def read_pairs(path, text=None):
    if text is not None:
        path.write_text(text, "utf-8")
    corpus = read_corpus({"train": path}, "en")
    return [(x.sentence, corpus.notation.format_term(x.term)) for x in corpus.train]


def save_workbook(path, sheets, hidden=(), number_format="General"):
    """`number_format` is that of each sheet's cell A2."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet["A2"].number_format = number_format
        sheet.sheet_state = "hidden" if name in hidden else "visible"
    workbook.save(path)
    return path


@pytest.mark.parametrize("delimiter", "\t,;")
def test_a_stray_quote_is_text_and_other_cells_are_still_unquoted(tmp_path, delimiter):
    text = 'sentence|form\n"hello|f(a)\n"Jaws" at 9|f(b)\n"say ""hi""" | "g(a,b)" \n'
    assert read_pairs(tmp_path / "a.csv", text.replace("|", delimiter)) == [
        ('"hello', "f(a)"),
        ('"Jaws" at 9', "f(b)"),
        ('say "hi"', "g(a,b)"),
    ]


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize("rows", ['"a|f(a)\nb|f(b)\nsize 5"|f(c)\n', 'a|"f\nb|g\nc|h"\n'])
def test_two_stray_quotes_do_not_join_rows(tmp_path, delimiter, rows):
    with pytest.raises(XlspError, match='line 2: a " joins this line and line 4'):
        read_pairs(tmp_path / "a.csv", f"sentence|form\n{rows}".replace("|", delimiter))


def test_a_quoted_cell_can_span_lines(tmp_path):
    text = 'sentence,form,note\n"hello\nthere","f(a,b)","one, two\nthree"\n'
    assert read_pairs(tmp_path / "a.csv", text) == [("hello\nthere", "f(a,b)")]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS, indent=2),
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps([{"utterance": a, "intent": b} for a, b in ROWS]),
    ],
)
def test_json_is_an_array_or_a_sequence_of_objects(tmp_path, name, text):
    assert read_pairs(tmp_path / name, text) == ROWS


def test_a_form_can_be_a_json_value(tmp_path):
    form = '{"name": "f", "arguments": {"Größe": 1.50, "tags": ["a", null]}}'
    assert read_pairs(tmp_path / "a.jsonl", f'{{"sentence": "hi", "form": {form}}}') == [
        ("hi", form)
    ]


def test_json_numbers_keep_their_spelling(tmp_path):
    assert read_pairs(tmp_path / "a.json", '{"sentence": 1.50, "form": 1e3}') == [("1.50", "1e3")]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"data": RECORDS}, r"has the keys \['data'\]"),
        ([RECORDS[0], ["hi", "f(a)"]], "item 2: expected an object"),
        ([RECORDS[0], {"sentence": "hi"}], "item 2: the form is missing"),
        ([{"sentence": ["hi"], "form": "f"}], "item 1: the sentence must be text"),
        ([{"sentence": "\ud83d", "form": "f"}], "item 1: the sentence must be text"),
        ([], "no rows"),
    ],
)
def test_other_json_is_refused_with_the_cause(tmp_path, value, message):
    with pytest.raises(XlspError, match=message):
        read_pairs(tmp_path / "a.json", json.dumps(value))


def test_hidden_sheets_and_notes_are_skipped_and_logged(tmp_path, caplog):
    sheets = {"Old": [HEADER, ("old", "f(a)")], "Notes": [["Read me"]], "Data": [HEADER, *ROWS]}
    assert read_pairs(save_workbook(tmp_path / "a.xlsx", sheets, hidden=["Old"])) == ROWS
    assert "skipped the hidden sheet 'Old'" in caplog.text
    assert "skipped the sheet 'Notes'" in caplog.text


@pytest.mark.parametrize("header", [[HEADER], []])
def test_one_of_several_tables_must_be_named(tmp_path, header):
    path = save_workbook(tmp_path / "a.xlsx", {"A": [HEADER, ROWS[0]], "B": [*header, ROWS[1]]})
    with pytest.raises(XlspError, match=r"sheets \['A', 'B'\]: name one as .*a.xlsx:A"):
        read_pairs(path)
    assert read_pairs(tmp_path / "a.xlsx:B") == ROWS[1:]
    with pytest.raises(XlspError, match=r"name one of its sheets, \['A', 'B'\]"):
        read_pairs(tmp_path / "a.xlsx:C")


@pytest.mark.parametrize(
    ("value", "number_format"),
    [
        (0.5, "0%"),
        (7, "000"),
        (datetime.date(2024, 3, 1), "d mmm"),
        (datetime.time(7, 30), "h:mm"),
        (True, "General"),
        ("#NAME?", "General"),
    ],
)
def test_a_formatted_cell_is_refused_only_if_it_is_needed(tmp_path, value, number_format):
    path = tmp_path / "a.xlsx"
    save_workbook(path, {"A": [HEADER, (value, "f(a)")]}, number_format=number_format)
    with pytest.raises(XlspError, match=r"row 2: the sentence is not text: cell A2 .* as Text"):
        read_pairs(path)
    sheets = {"A": [("note", *HEADER), (value, *ROWS[0])]}
    assert read_pairs(save_workbook(path, sheets, number_format=number_format)) == ROWS[:1]


def test_text_cells_and_unformatted_numbers_are_read(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", {"A": [HEADER, ("007", 7), ("50%", 0.5)]})
    assert read_pairs(path) == [("007", "7"), ("50%", "0.5")]


def test_a_row_of_formulas_without_stored_results_is_not_blank(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", {"A": [HEADER, ROWS[0], ["=A2", "=B2"]]})
    with pytest.raises(XlspError, match="row 3: the sentence is a formula with no stored result"):
        read_pairs(path)
