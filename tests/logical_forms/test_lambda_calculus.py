"""Variables and typed constants in s-expressions, and in infix lambda calculus."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xlsp.logical_forms.notations.base import FormError
from xlsp.logical_forms.notations.lambda_infix import InfixLambdaNotation
from xlsp.logical_forms.notations.registry import detect_notation
from xlsp.logical_forms.terms import Term


@st.composite
def generate_forms(draw, names, suffix, depth=0, size=3):
    """Closed forms whose binder at depth n declares `names[n]`."""
    kind = draw(st.sampled_from(["atom", "call", "binder"] if depth else ["binder"]))
    if kind == "atom" or not size:
        return draw(st.sampled_from([*names[:depth], f"texas{suffix}", '"a b"']))
    if kind == "call":
        args = st.lists(generate_forms(names, suffix, depth, size - 1), min_size=1, max_size=2)
        return f"(f {' '.join(draw(args))})"
    body = draw(generate_forms(names, suffix, depth + 1, size - 1))
    return f"(lambda {names[depth]}{suffix} {body})"


@pytest.mark.parametrize(("names", "suffix"), [(["$0", "$1", "$2"], ":e"), (["x", "y", "z"], "")])
@settings(max_examples=25)
@given(data=st.data())
def test_forms_round_trip_in_their_own_style(names, suffix, data):
    forms = data.draw(st.lists(generate_forms(names, suffix), min_size=1, max_size=3))
    notation = detect_notation(forms)
    assert [notation.format_term(notation.parse_form(form)) for form in forms] == forms


def test_variable_names_and_their_numbering_do_not_count():
    form = "(argmax $0 (exists $1 (r $0 $1)) (count $2 (r $2 $0)))"
    notation = detect_notation([form])
    term = notation.parse_form("(argmax $5 (exists $3 (r $5 $3)) (count $3 (r $3 $5)))")
    assert notation.format_term(term) == form
    assert term != notation.parse_form(form.replace("$0 $1", "$1 $0"))


def test_a_constant_is_not_captured():
    notation = detect_notation(["(lambda x (f x a))"])
    assert notation.format_term(notation.parse_form("(lambda y (f y x))")) == "(lambda x1 (f x1 x))"


def test_an_unbound_variable_is_refused():
    with pytest.raises(FormError, match=r"\$1 is unbound"):
        detect_notation(["(lambda $0 (f $0))"]).parse_form("(lambda $0 (f $0 $1))")


def test_an_amount_of_money_is_no_variable():
    notation = detect_notation(["(pay $5 bob)"])
    assert notation.parse_form("(pay $5 bob)").args[0].head == "$5"


@pytest.mark.parametrize(
    "form",
    [
        "λx.state(x) ∧ ¬loc(x,usa) ∧ ∃y.river(y) ∧ (len(y) > 3.5 | loc(y,x))",
        r"\x.(state(x) & exists y.(river(y) & -loc(y, x)) & big(x))",
        "count ( lambda $0:e . city:<c,t> ( $0 ) AND loc:<e,<e,t>> ( $0 , st.louis:c ) )",
        "argmax(λa.state(a)∧big(a), λa.size(a, -2))",
        "lambda(x, and(state(x), exists(y, loc(y, 'a. b'))))",
    ],
)
def test_infix_forms_round_trip_in_their_own_style(form):
    assert InfixLambdaNotation.recognize_form(form)
    notation = InfixLambdaNotation.infer_style([form])
    assert notation.format_term(term := notation.parse_form(form)) == form
    assert not {"x", "y", "a", "$0"} & {subterm.head for subterm in term.walk()}


def extend_terms(inner):
    pairs = st.lists(inner, min_size=2, max_size=3).map(tuple)
    return (
        st.builds(Term, st.sampled_from(["∧", "|", "=", "f"]), pairs)
        | inner.map(lambda x: Term("¬", (x,)))
        | inner.map(lambda x: Term("λ", (Term("‹›"), x)))
    )


@settings(max_examples=50)
@given(
    st.recursive(st.sampled_from(["a", "‹0›"]).map(Term), extend_terms, max_leaves=8), st.booleans()
)
def test_brackets_preserve_the_scope_of_operators_and_binders(body, brackets_bodies):
    notation, term = (
        InfixLambdaNotation(brackets_bodies=brackets_bodies),
        Term("λ", (Term("‹›"), body)),
    )
    assert notation.parse_form(notation.format_term(term)) == term
