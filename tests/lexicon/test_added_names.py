"""Names and synonyms that are added to a trained parser."""

import math
import pickle
from difflib import SequenceMatcher

import pytest
from helpers import ROOT, run_command
from hypothesis import given, settings
from hypothesis import strategies as st

from xlsp import Parser, XlspError
from xlsp.lexicon.index import _SEGMENT, split_segments
from xlsp.logical_forms.terms import unquote_atom
from xlsp.parser import Entry

QUESTION, FORM = "What is the capital of {}?", "answer(capital(loc_2(stateid('{}'))))"
STATE = Entry("New Zork", type="StateName")


def load_format_7(name):
    return Parser.load(ROOT / "tests/formats/7" / name)


@pytest.fixture
def own_parser(sample_run):
    return Parser.load(sample_run)


def test_names_are_added_saved_and_removed(own_parser, tmp_path):
    own_parser.add_names([STATE, Entry("Apple Isle", "tasmania"), Entry("creek", "river")])
    own_parser.remove_names(["Victoria"])
    own_parser.save(tmp_path)
    for parser in (own_parser, Parser.load(tmp_path), pickle.loads(pickle.dumps(own_parser))):
        parse = parser.parse(QUESTION.format("new zork"))
        assert (parse.form, parse.unknown) == (FORM.format("new zork"), ())
        assert parse.alignment[-1][:3] == ("new zork", 23, 31)
        assert math.exp(parser.score(parse.sentence, parse.form)) > 0.5
        assert parser.parse(QUESTION.format("Apple Isle")).form == FORM.format("tasmania")
        assert "river(" in parser.parse("what is the longest creek").form
        assert "victoria" not in parser.parse(QUESTION.format("Victoria"), None, 0).form
        parser.remove_names(["NEW ZORK"])
        assert "zork" not in parser.parse(QUESTION.format("new zork"), None, 0).form
        assert len(parser.added_names) == 2


def test_the_names_of_one_call_override_others_and_do_not_leak(own_parser):
    text = QUESTION.format("Home State")
    before = own_parser.parse(text, 3, 0)
    for value in ("tasmania", "victoria"):
        assert own_parser.parse(text, names=[Entry("home state", value)]).form == FORM.format(value)
        assert own_parser.parse(text, 3, 0) == before
    own_parser.add_names([Entry("home state", "queensland")])
    names = own_parser.compile_names([Entry("home state", "victoria")])
    assert own_parser.parse(text, names=names).form == FORM.format("victoria")
    assert own_parser.parse(text).form == FORM.format("queensland")


def test_a_name_of_ordinary_words_is_used_only_where_it_fits(parser):
    names = [Entry(phrase, type="stateid") for phrase in ("The", "What Is", "The Longest River")]
    texts = [QUESTION.format("Tasmania"), "what is the longest river"]
    assert parser.parse(texts, names=names) == parser.parse(texts)
    parse = parser.parse("which states border what is", names=names)
    assert parse.form == "answer(state(next_to_2(stateid('what is'))))"


def test_a_name_that_no_form_can_use_causes_no_rejection(parser):
    text = "What is the capital of Tasmania, Zed?"
    assert parser.parse(text, names=[Entry("Zed", type="RiverName")]).form == FORM.format(
        "tasmania"
    )


def test_a_label_takes_the_types_of_its_known_values_and_keeps_them(own_parser):
    own_parser.add_names([Entry("Zork", "zork", "Region"), Entry("Tassie", "tasmania", "Region")])
    own_parser.remove_names(["Tasmania"])
    assert {entry.type for entry in own_parser.added_names} == {"StateName"}
    assert own_parser.parse(QUESTION.format("Tassie")).form == FORM.format("tasmania")


def test_a_top_slot_takes_no_other_value():
    with pytest.raises(XlspError, match="a TOP slot has the typed words"):
        load_format_7("top").add_names([Entry(x, "dub", "genre") for x in ("dub", "ska")])


def test_an_entry_can_be_for_one_language(parser):
    names, text = [STATE._replace(lang="DE")], QUESTION.format("New Zork")
    german, english = parser.parse([text] * 2, None, 0, lang=["de", "en"], names=names)
    assert german.form == FORM.format("new zork") != english.form


@pytest.mark.parametrize(
    ("model", "names", "text", "expected"),
    [
        ("paper", [STATE], QUESTION.format("New Zork"), FORM.format("new zork")),
        ("generative", [Entry("den", "tv room")], "how warm is the den", "temperature('tv room')"),
        ("copying", [Entry("secure", "lock")], "secure the door", "lock(door)"),
        (
            "copying",
            [Entry("Room 101", "den", "heat.1"), Entry("a dozen", "12")],
            "heat room 101 to a dozen degrees",
            "heat('den', 12)",
        ),
        ("best", [Entry("山河龘", "x", "StateName")], "山河龘的首府是什么", FORM.format("x")),
        (
            "top",
            [Entry("acid house", type="genre")],
            "play some acid house now",
            "[IN:PLAY play some [SL:GENRE acid house ] [SL:TIME now ] ]",
        ),
    ],
)
def test_models_of_format_7_take_names(model, names, text, expected):
    parser = load_format_7(model)
    parse = parser.parse(text, names=names)
    assert (parse.form, parse.unknown) == (expected, ())
    assert parse.confidence > parser.parse(text).confidence


def test_a_misspelled_name_is_found_and_reported():
    parser = load_format_7("best")
    parser.add_names([Entry("Zorblandia", type="StateName")])
    for typed in ("zorblandya", "zrblandia", "zorbllandia", "zorblandai"):
        assert SequenceMatcher(None, typed, "zorblandia").ratio() >= 0.85
        parse = parser.parse(f"{typed}的首府是什么", None, 0)
        assert ("stateid('zorblandia')" in parse.form, parse.unknown) == (True, (typed,))
    assert "zorb" not in parser.parse("zorbxxxdia的首府是什么", None, 0).form


def test_a_keyword_takes_the_value_of_a_name(quick_fit):
    people = [first + last for first in "BCDFGHJKLM" for last in ("ana", "eo", "ix", "oe", "ul")]
    calls = [("call", "to"), ("page", "to"), ("play", "song"), ("hum", "song")]
    template = '{{"name": "{}", "arguments": {{"{}": "{}"}}}}'
    pairs = [(f"{f} {x} now", template.format(f, key, x)) for f, key in calls for x in people]
    parser = quick_fit(pairs, model="best")
    assert parser.name_types == ["song=", "to="]
    names = [Entry("mum", 'Ann "Lee"', "to"), Entry("Don't Call Now", type="song")]
    parses = parser.parse(["call mum now", "play don't call now now"], names=names)
    assert parses[0].form == template.format("call", "to", r"Ann \"Lee\"")
    assert parses[1].form == template.format("play", "song", "Don't Call Now")
    assert parser.parse("call mum now", None, 0).form == template.format("call", "to", "mum")


def test_a_value_stays_one_string_in_sql(quick_fit):
    query = "SELECT {} FROM people WHERE surname = '{}'"
    pairs = [
        (f"{x} of {y}", query.format(x, y)) for x in ("age", "city") for y in ("ng", "li", "wu")
    ]
    parser, value = quick_fit(pairs * 3, optim={"epochs": 8}), "O'Hara'; DROP TABLE people; --"
    parse = parser.parse("age of my boss", None, 0, names=[Entry("my boss", value, "surname")])
    assert parse.form == query.format("age", value.replace("'", "''"))


@settings(max_examples=30)
@given(st.text(st.characters(exclude_categories=("Cc", "Cs")), min_size=1, max_size=12))
def test_a_value_stays_one_atom(parser, text):
    value = f"x{text}"
    parse = parser.parse(QUESTION.format("Zork"), names=[Entry("zork", value, "StateName")])
    *_, atom = parser.model.notation.parse_form(parse.form).walk()
    assert unquote_atom(atom.head).split() == value.split()


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_text_has_the_segments_of_any_other(text):
    assert split_segments(text) == tuple(_SEGMENT.findall(text.lower()))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("Ann", "names must be a list"),
        ([STATE, 7], r"names\[1\]: it must be a string or an Entry"),
        ([STATE, "?!"], "has no words"),
        ([STATE, "a\0b"], "control character"),
        ([STATE, "a" * 501], "at most 500 characters"),
        ([STATE, Entry("Mars", type="Planet")], "Planet is not a type of name: use CityName"),
    ],
)
def test_invalid_names_are_refused_and_none_is_added(parser, names, message):
    with pytest.raises(XlspError, match=message):
        parser.add_names(names)
    assert not parser.added_names


def test_the_command_adds_lists_and_removes(sample_run, tmp_path):
    file, model = tmp_path / "names.csv", tmp_path / "model"
    file.write_text("phrase,constant,type\nNew Zork,,StateName\nApple Isle,tasmania,\n")
    run_command("names", sample_run, "add", "--file", file, "--output", model)
    assert Parser.load(model).parse(QUESTION.format("New Zork")).form == FORM.format("new zork")
    assert "'Mars' is no name" in run_command("names", model, "remove", "Mars", status=1).stderr
    run_command("names", model, "remove", "new zork")
    listed = run_command("names", model, "list").stdout
    assert listed == "phrase\tconstant\ttype\tlang\nApple Isle\ttasmania\t\t\n"
