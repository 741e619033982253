"""Finding a table's header, or reading a table that has none."""

import logging

import pytest

from xlsp.datasets.files import read_corpus, read_lexicon
from xlsp.errors import XlspError

INTENTS = [("hello there", "greet"), ("what is my balance", "check_balance")]
BODY = "hello there,greet\nwhat is my balance,check_balance\n"


@pytest.fixture
def read_pairs(tmp_path):
    def read_text(text, **options):
        (tmp_path / "a.csv").write_text(text, "utf-8")
        corpus = read_corpus({"train": tmp_path / "a.csv"}, "en", **options)
        return [(x.sentence, corpus.notation.format_term(x.term)) for x in corpus.train]

    return read_text


@pytest.mark.parametrize(
    "header", ["utterance,intent", "Text,Label", "sentence,logical_form", "Question (en),Form (x)"]
)
def test_a_header_of_synonyms_is_not_an_example(read_pairs, header):
    assert read_pairs(f"{header}\n{BODY}") == INTENTS


def test_synonyms_name_columns_in_any_order(read_pairs):
    assert read_pairs("intent,id,utterance\ngreet,1,hello there\n") == INTENTS[:1]


def test_synonyms_do_not_choose_among_three_columns(read_pairs):
    with pytest.raises(XlspError, match=r"\['sentence', 'intent', 'mr'\].*data.form_column"):
        read_pairs("sentence,intent,mr\nhi,greet,greet(user)\n")


def test_an_unknown_header_is_read_once_its_columns_are_named(read_pairs):
    with pytest.raises(XlspError, match="line 1: 'Satz', 'Absicht' could be a header"):
        read_pairs(f"Satz,Absicht\n{BODY}")
    assert read_pairs(f"Satz,Absicht\n{BODY}", columns=("Satz", "Absicht")) == INTENTS


def test_a_bare_first_form_is_an_example_if_another_row_has_it(read_pairs):
    assert read_pairs("stop\thalt\ngo\tmove(a)\nfreeze\thalt\n")[0] == ("stop", "halt")
    with pytest.raises(XlspError, match="line 1: 'stop', 'halt' could be a header or an example"):
        read_pairs("stop\thalt\ngo\tmove(a)\nrun\tmove(b)\n")


def test_a_later_example_is_not_taken_for_a_header(read_pairs):
    assert read_pairs("go,move(a)\ntext,label\n") == [("go", "move(a)"), ("text", "label")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("add,f(a,b)\ngo,g(a)\nrun,g(b)\n", "line 1 has the cells .*quoting any"),
        ("go,g(a)\nadd,f(a,b)\nrun,g(b)\n", "line 2: too many cells; quote"),
        ("My data\ngo,g(a)\nrun,g(b)\n", "line 1 has the cells .*add a header"),
        ("g(a)\tgo on\ng(b)\trun\n", "could be a header or an example"),
        ("\tgo\tg(a)\nx\trun\tg(b)\n", "line 2: too many cells"),
    ],
)
def test_a_headerless_table_loses_no_row_or_cell(read_pairs, text, message):
    with pytest.raises(XlspError, match=message):
        read_pairs(text)


def test_the_log_has_the_row_count_and_each_skipped_row(read_pairs, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    assert read_pairs(f"My data\nsentence,form\n{BODY}sentence,form\n") == INTENTS
    assert caplog.messages == [
        f"{tmp_path / 'a.csv'}, line 1: skipped, because it is above the header",
        f"Read 2 rows from {tmp_path / 'a.csv'}",
    ]


@pytest.mark.parametrize("header", ["", "phrase,constant\n", "Synonym,Value\n"])
def test_a_lexicon_header_is_optional(tmp_path, header):
    (tmp_path / "a.csv").write_text(f"{header}lounge,living_room\n")
    assert [x[:2] for x in read_lexicon(tmp_path / "a.csv")] == [("lounge", "living_room")]
