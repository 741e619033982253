"""What every notation in `NOTATIONS` must do."""

import json
from dataclasses import FrozenInstanceError, asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_forms import JSON_FORMS, generate_sql_forms

import xlsp
from xlsp.logical_forms.notations.base import FormError
from xlsp.logical_forms.notations.registry import NOTATIONS, detect_notation
from xlsp.logical_forms.terms import Term, unquote_atom

pytestmark = pytest.mark.parametrize("name", NOTATIONS)

WORDS = st.from_regex(r"[a-cé河][a-c0-9_]{0,2}", fullmatch=True)
TERMS = st.recursive(
    WORDS.map(Term),
    lambda inner: st.builds(Term, WORDS, st.lists(inner, min_size=1, max_size=4).map(tuple)),
    max_leaves=12,
)
CALLS = st.builds(Term, WORDS, st.lists(TERMS, min_size=1, max_size=4).map(tuple))
FORMS = {"json": JSON_FORMS, "sql": generate_sql_forms()}  # if not every term has a form
TEMPLATES = {
    "lambda": "λx.go(x,to(X))",
    "json": '{"go": {"to": "X"}}',
    "sql": "SELECT go FROM t WHERE place IN ('X')",
}


def build_form(name, atom="a"):
    if name in TEMPLATES:
        return TEMPLATES[name].replace("X", atom)
    return NOTATIONS[name]().format_term(Term("go", (Term("to", (Term(atom),)),)))


def test_the_state_round_trips_through_json(name):
    notation = NOTATIONS[name]()
    assert notation.name == name
    assert NOTATIONS[name](**json.loads(json.dumps(asdict(notation)))) == notation
    with pytest.raises(FrozenInstanceError):
        notation.name = "other"


@settings(max_examples=40)
@given(data=st.data())
def test_reading_and_writing_a_form_gives_it_back(name, data):
    default = NOTATIONS[name]()
    form = data.draw(FORMS.get(name, CALLS.map(default.format_term)))
    notation = detect_notation([form], name)
    assert notation.format_term(term := notation.parse_form(form)) == form
    assert notation.is_well_formed(term)
    assert NOTATIONS[name](**json.loads(json.dumps(asdict(notation)))) == notation


def test_a_term_round_trips(name):
    notation = NOTATIONS[name]()
    term = notation.parse_form(build_form(name))
    assert notation.parse_form(notation.format_term(term)) == term
    assert any(unquote_atom(x.head) == "a" for x in term.walk())


def test_its_own_output_is_detected(name):
    form = build_form(name)
    assert detect_notation([form]) == detect_notation([form], name)
    assert NOTATIONS[name].infer_style([]) == NOTATIONS[name]()


@given(text=st.text("()[],'\"\\ a\n", max_size=14))
def test_random_text_round_trips_or_raises_a_form_error(name, text):
    notation = NOTATIONS[name]()
    try:
        term = notation.parse_form(text)
    except FormError as error:
        column = error.column
    else:
        assert notation.parse_form(notation.format_term(term)) == term
        return
    assert 1 <= column <= len(text) + 1


def test_empty_and_truncated_forms_raise_a_form_error(name):
    notation = NOTATIONS[name]()
    for text in ("", " ", build_form(name)[:-1]):
        with pytest.raises(FormError):
            notation.parse_form(text)


def test_a_saved_model_writes_the_notation(name, quick_fit, tmp_path):
    pairs = [(x, build_form(name, x)) for x in ("rome", "oslo", "bern")]
    quick_fit(pairs, data={"notation": name}).save(tmp_path)
    parser = xlsp.Parser.load(tmp_path)
    assert parser.model.notation == detect_notation([form for _, form in pairs], name)
    assert [parser.parse(text).form for text, _ in pairs] == [form for _, form in pairs]
