"""JSON values and tool calls."""

import json

import pytest
from helpers import parse_form
from hypothesis import given
from hypothesis import strategies as st

from xlsp.logical_forms.keywords import make_keyword, sort_keywords
from xlsp.logical_forms.notations.base import FormError
from xlsp.logical_forms.notations.json_values import JsonNotation
from xlsp.logical_forms.notations.registry import detect_notation
from xlsp.logical_forms.terms import Term, quote_text


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ('{"name": "F", "arguments": {"x": 1.50, "y": ["é", null]}}', 'f(x=1.50, y=["é", null])'),
        ('{"arguments":{"x":{"name":"Bo"}},"name":"F"}', 'f(x={"name": "Bo"})'),
        ('[{ "tool": "F", "input": { "x": "\\u00e9" } }]', '[f(x="é")]'),
        ('{"intent": "F", "room": "hall", "on": true}', 'f(room="hall", on=true)'),
        (
            '{"type": "function", "function": {"name": "F", "arguments": "{\\"x\\": 1}"}}',
            '{"type": "function", "function": f(x=1)}',
        ),
    ],
)
def test_a_call_has_the_term_of_its_keyword_form(template, expected):
    forms = [template.replace("F", name) for name in "ffgg"]
    notation = detect_notation(forms)
    term = notation.parse_form(forms[0])
    assert notation.format_term(term) == forms[0]
    if "function" in template:  # a dictionary of the functional notation holds only literals
        assert term.args[1] == make_keyword("function", parse_form("f(x=1)"))
    else:
        assert term == parse_form(expected)


def test_keys_beside_the_arguments_and_absent_arguments_are_written_back():
    forms = ['{"type": "tool_use", "name": "f", "input": {"type": "a"}}']
    forms += ['{"type": "tool_use", "name": "g", "input": {"x": 1}}', '{"name": "h"}']
    notation = detect_notation(forms)
    assert [notation.parse_form(form).head for form in forms] == ["f", "g", "h"]
    assert [notation.format_term(notation.parse_form(form)) for form in forms] == forms


def test_an_array_of_pairs_is_read_as_keywords_if_its_names_are_closed_class():
    def build_form(names):
        slots = [{"slot": name, "value": f"v{i}"} for i, name in enumerate(names)]
        return json.dumps({"intent": "f", "slots": slots})

    notation = detect_notation(forms := [build_form(x) for x in ("aab", "b", "")])
    terms = list(map(notation.parse_form, forms))
    assert terms == list(map(parse_form, ['f(a=["v0", "v1"], b="v2")', 'f(b="v0")', "f()"]))
    assert list(map(notation.format_term, terms)) == forms
    assert detect_notation([build_form("abc")]).pair_layouts == {}


def test_an_open_class_value_names_no_function():
    assert detect_notation([json.dumps({"name": x, "age": 3}) for x in "abc"]).functions == []


def test_key_order_is_ignored_in_reading_and_restored_in_writing():
    form = '{"name": "f", "arguments": {"z": 1, "a": 2}}'
    notation = detect_notation([form])
    term = notation.parse_form('{"arguments": {"a": 2, "z": 1}, "name": "f"}')
    assert sort_keywords(term) == sort_keywords(notation.parse_form(form))
    assert notation.format_term(term) == form


@given(st.text(st.characters(exclude_categories=["Cs"]), max_size=8))
def test_copied_text_stays_one_string(text):
    term = Term("{", (make_keyword("x", Term(quote_text(text, '"'))),))
    assert json.loads(JsonNotation().format_term(term)) == {"x": text}


def test_a_bare_atom_that_is_no_literal_is_a_string():
    assert (
        JsonNotation().format_term(parse_form("[007, NaN, a b, -1]")) == '["007", "NaN", "a b", -1]'
    )


def test_duplicate_keys_and_members_without_keys_are_not_well_formed():
    member = make_keyword("x", Term("1"))
    results = [JsonNotation().is_well_formed(Term("{", (member, x))) for x in (member, Term("1"))]
    assert results == [False, False]
    assert JsonNotation().is_well_formed(Term("{", (member,)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1, "a": 2}', "column 10: the key 'a' occurs twice"),
        ('{"a": 1 "b": 2}', "column 9: not valid JSON"),
        ('{"a": NaN}', "column 7: NaN is not valid JSON"),
        ('["\\ud800"]', "unpaired surrogate"),
        ("[" * 101 + "]" * 101, "nest at most"),
        ('["' + "]" * 3000 + '", ' + "[" * 3000 + "]" * 3001, "nest at most"),
        (json.dumps([1] * 101), "at most 100 arguments"),
    ],
    ids=range(7),
)
def test_errors_give_the_column_or_the_limit(text, message):
    with pytest.raises(FormError, match=message):
        JsonNotation().parse_form(text)
