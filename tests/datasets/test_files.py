"""Reading users' files, in the variants that editors save."""

import csv
import io
import json
import re
from contextlib import suppress

import openpyxl
import pytest
from helpers import format_term
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from xlsp.datasets.files import read_corpus, read_lexicon, read_signatures
from xlsp.domains.geoquery.database import read_facts
from xlsp.errors import XlspError

ROWS = [
    ("größe von köln, bitte", "size(city('köln', de))"),
    ('"Jaws" at 9; then bed', "play('Jaws', 9)"),
    ("stop", "stop()"),
]
HEADER = ("sentence", "form")
TSV = "".join(f"{a}\t{b}\n" for a, b in [HEADER, *ROWS])


def format_delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def build_workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


VARIANTS = {
    "clean.tsv": TSV,
    "bom-crlf.tsv": "\ufeff" + TSV.replace("\n", "\r\n"),
    "nbsp-nfd.tsv": TSV.replace(" ", "\xa0").replace("ö", "o\u0308"),
    "old-mac.tsv": TSV.replace("\n", "\r"),
    "utf16.txt": TSV.encode("utf-16"),
    "no-header.tsv": TSV.partition("\n")[2],
    "other-header.tsv": TSV.replace("sentence\tform", "Question\tLogical form"),
    "swapped.tsv": "".join(f"{b}\t{a}\n" for a, b in [HEADER, *ROWS]),
    "untidy.tsv": "My data\n\n"
    + TSV.title()[:14]
    + TSV[14:].replace("\t", " \t ").replace("\n", "\t\n\t\n"),
    "excel.tsv": format_delimited([HEADER, *ROWS], delimiter="\t"),
    "comma.csv": format_delimited([HEADER, *ROWS]),
    "comma-no-header.csv": format_delimited(ROWS),
    "semicolon.csv": format_delimited([["Title", ""], HEADER, *ROWS, ["", ""]], delimiter=";"),
    "semicolon-no-header.csv": format_delimited(ROWS, delimiter=";"),
    "all-quoted.csv": format_delimited(
        [("note", *HEADER), *(("a\nb", *x) for x in ROWS)], quoting=csv.QUOTE_ALL
    ),
    "lines.jsonl": "\n\n".join(json.dumps({"Form": b, "sentence": a, "n": None}) for a, b in ROWS),
    "book.xlsx": build_workbook(
        [["Title"], [], [None, " Sentence", "FORM"], *([None, *x] for x in ROWS)]
    ),
}


def write_and_read(directory, name, content, **options):
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_corpus({"train": directory / name}, "en", **options)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_as_the_clean_file(tmp_path, name):
    corpus = write_and_read(tmp_path, name, VARIANTS[name])
    assert [(x.sentence, corpus.notation.format_term(x.term)) for x in corpus.train] == ROWS
    assert [x.id for x in corpus.train] == [1, 2, 3]


def test_named_columns_and_languages(tmp_path):
    corpus = write_and_read(
        tmp_path, "a.csv", "lang,Q,n,LF\nno,hei,1,hi()\n,hi,2,hi()\n", columns=("q", "lf")
    )
    assert [(x.lang, x.sentence) for x in corpus.train] == [("no", "hei"), ("en", "hi")]


def test_the_statnlp_format(tmp_path):
    block = (
        "id:7\nnl:in ohio\nmrl:x\nproductions:\n"
        "*n:A -> ({ f ( g ( *n:B ) , _ ) })\n*n:B -> ({ ' new ohio ' })\n"
    )
    [example] = write_and_read(tmp_path, "a.corpus", block).train
    assert (example.id, format_term(example.term)) == (7, "f(g('new ohio'),_)")
    assert [str(node.unit) for node in example.tree.walk()] == ["A -> f(g(B),_)", "B"]


def test_all_bad_rows_are_reported_with_their_line_and_column(tmp_path):
    with pytest.raises(XlspError) as error:
        write_and_read(tmp_path, "a.tsv", TSV + "x\tf(a))\nfine\tf(a)\nlonely\ny\tf(\n")
    assert [line.partition("a.tsv, ")[2] for line in str(error.value).splitlines()[1:]] == [
        "line 5, column 5 of the form: unexpected ')'",
        "line 7: the form is missing",
        "line 8, column 3 of the form: a bracket is still open at the end",
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", b"", "no rows"),
        ("a.tsv", "sentence\tform\n", "no rows"),
        ("a.tsv", bytes(range(256)), "not UTF-8"),
        ("a.tsv", TSV.encode("cp1252"), "line 2, is not UTF-8"),
        ("a.tsv", "a\tf(a)".encode("utf-16-le"), "null bytes"),
        ("a.csv", "a,b,c\n1,2,3\n", "a header that has sentence and form"),
        ("a.csv", "sentence,form\nhi,f(a,b)\n", "line 2: too many cells"),
        ("a.csv", "sentence,form,form\nhi,f(a),g(a)\n", "two columns are named form"),
        ("a.xlsx", TSV, "not an xlsx"),
        ("a.jsonl", '{"sentence": "a", "form": ["f"]}\n{"a', "line 2: not valid JSON"),
        ("a.corpus", "id:1\nnl:a\n*n:A -> ({ f ( *n:B ) })\n", "line 1: a production is missing"),
    ],
)
def test_unreadable_files_name_the_cause(tmp_path, name, content, message):
    with pytest.raises(XlspError, match=message):
        write_and_read(tmp_path, name, content)


FRAGMENTS = [
    *"\t,;\"'\n\r()[]{}: aA+1",
    *("sentence", "form", "phrase", "constant", "->", "id:", "nl:", "state(", ")."),
    *("*n:A -> ({ ", " })", "*n:A"),
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(
    st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join),
    st.sampled_from([".csv", ".jsonl", ".corpus"]),
)
def test_random_text_gives_valid_records_or_an_xlsp_error(tmp_path, text, suffix):
    path = tmp_path / f"a{suffix}"
    with suppress(XlspError):
        corpus = write_and_read(tmp_path, path.name, text)
        assert len(corpus.train) >= 1
        for example in corpus.train:
            assert re.fullmatch(rf"{re.escape(str(path))}, line \d+", example.origin)
            assert example.term.head
            assert (
                corpus.notation.parse_form(corpus.notation.format_term(example.term))
                == example.term
            )
    with suppress(XlspError):
        assert all(entry.phrase in text and entry.value for entry in read_lexicon(path))
    with suppress(XlspError):
        assert 1 <= len(read_signatures(path)) <= text.count("->")
    with pytest.raises(XlspError, match="state fact"):  # no text of 25 fragments is a valid fact
        read_facts(path)
