"""The styles, quoting and error messages of the built-in notations."""

import pytest
from helpers import parse_form
from hypothesis import given, settings
from hypothesis import strategies as st

from xlsp.logical_forms.keywords import make_keyword
from xlsp.logical_forms.notations.base import FormError
from xlsp.logical_forms.notations.registry import detect_notation
from xlsp.logical_forms.terms import Term, quote_text, unquote_atom

WORDS = st.from_regex(r"[a-cé河][a-c0-9_+:.]{0,2}", fullmatch=True)
QUOTED = st.builds(
    quote_text,
    st.text(st.characters(exclude_categories=["Cs"]), max_size=6),
    st.sampled_from("'\""),
)


def generate_calls(atoms, heads=WORDS):
    def extend_strategy(inner):
        return st.builds(Term, heads, st.lists(inner, max_size=6).map(tuple))

    return extend_strategy(st.recursive(atoms.map(Term), extend_strategy, max_leaves=12))


@given(
    st.data(),
    st.sampled_from(["f(a,b)", "f(a, b)", "f ( a , b )", "(f a)", "( f a )", "[F a ]", "[F a]"]),
)
def test_formatting_and_parsing_give_the_same_term(data, example):
    notation = detect_notation([example])
    assert notation.format_term(notation.parse_form(example)) == example
    term = data.draw(generate_calls(WORDS if notation.name == "top" else WORDS | QUOTED))
    assert notation.parse_form(notation.format_term(term)) == term


@given(st.text(), st.sampled_from("'\""))
def test_any_text_stays_one_atom(text, mark):
    assert parse_form(f"f({quote_text(text, mark)})").args == (Term(quote_text(text, mark)),)
    assert unquote_atom(quote_text(text, mark)) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f(a))", "column 5: unexpected"),
        ("f(a,,b)", "column 5: unexpected"),
        ("f(size=1, size=2)", "column 11: the key 'size' occurs twice"),
        ("f(size=)", "column 8: unexpected"),
        ("f(g(a)", "column 7: a bracket is still open"),
        ("f(" * 101 + "a" + ")" * 101, "nest at most"),
        ("f(" + "a," * 100 + "a)", "at most 100 arguments"),
        ("a" * 10_001, "at most 10,000"),
    ],
)
def test_errors_give_the_column_or_the_limit(text, message):
    with pytest.raises(FormError, match=message):
        parse_form(text)


@pytest.mark.parametrize("text", ["f('a=b')", ">=(a,b)", "f(a==b,http://c/?d=1,7:30,en:x)"])
def test_other_equals_signs_and_colons_are_no_keyword_arguments(text):
    assert [arg.head for arg in parse_form(text).args] == text[text.index("(") + 1 : -1].split(",")


@given(st.data(), st.sampled_from(["f(a, k=1)", "f ( a , k = 1 )", "f(a, k: 1)", "f(k={'a': 1})"]))
@settings(max_examples=40)
def test_keyword_arguments_round_trip(data, example):
    notation = detect_notation([example])
    assert notation.format_term(notation.parse_form(example)) == example
    values = generate_calls(WORDS | QUOTED) | QUOTED.map(Term)
    members = data.draw(st.dictionaries(st.sampled_from(["a", "b.c", "nmod . on"]), values))
    term = Term("g", tuple(make_keyword(*member) for member in members.items()))
    assert notation.parse_form(notation.format_term(term)) == term


def test_keywords_are_written_in_the_usual_order_if_there_is_one():
    term = parse_form("f(c=3, x, a=1, b=2)")
    assert (
        detect_notation(["f(b=1, c=1)", "f(a=1, b=1)"]).format_term(term) == "f(x, a=1, b=2, c=3)"
    )
    assert (
        detect_notation(["f(b=1, c=1)", "f(c=1, b=1)"]).format_term(term) == "f(c=3, x, a=1, b=2)"
    )


def test_a_prefix_operator_is_a_function():
    notation = detect_notation([form := "eat ( theme = * cake ( nmod . on = bed ) )"])
    term = notation.parse_form(form)
    assert [x.head for x in term.walk()] == ["eat", "theme=", "* ", "cake", "nmod . on=", "bed"]
    assert notation.format_term(term) == form


@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("[f(a=1), g(b=2)]", "functional"),
        ("select(a, from)", "functional"),
        ("[IN:A b ]", "top"),
        ('[{"a": 1}]', "json"),
        ("[1, 2]", "json"),
        ("select a\nfrom b", "sql"),
    ],
)
def test_the_notation_is_detected(form, name):
    assert detect_notation([form]).name == name
