"""Units that the training forms imply, but lack."""

import math

import pytest
from helpers import QUICK, format_term, parse_form

import xlsp
from xlsp.grammar import generalization
from xlsp.grammar.generalization import generalize_typed_units
from xlsp.grammar.grammar import Grammar
from xlsp.grammar.nodes import annotate_terms
from xlsp.grammar.signatures import parse_signature

SIGNATURES = """
Set -> state(all); Set -> state(Set); Set -> lake(Set); Set -> within(Set); Set -> major(Set)
Set -> top(area(Set)); Set -> top(people(Set)); Set -> bottom(area(Set)); Num -> people(Set)
Num -> count(Set)
"""
GRAMMAR = Grammar.from_units(
    (parse_signature(x) for line in SIGNATURES.strip().splitlines() for x in line.split(";")),
    ["Set", "Num"],
)


@pytest.mark.parametrize(
    ("forms", "expected"),
    [
        (
            "state(within(state(all))) lake(within(state(all))) major(state(all))",
            ["Set -> lake(all)"],
        ),
        ("state(within(state(all))) lake(major(state(all)))", []),
        (
            "top(area(state(all))) top(people(state(all))) bottom(area(state(all)))",
            ["Set -> bottom(people(Set))"],
        ),
        ("top(people(state(all))) bottom(area(state(all)))", []),
        ("top(area(state(all))) top(people(state(all))) people(state(all))", ["Num -> area(Set)"]),
    ],
)
def test_similar_functions_exchange_arguments(forms, expected, monkeypatch):
    monkeypatch.setattr(generalization, "MAX_COMPOSITE_UNITS", 0)
    trees = [GRAMMAR.derive_trees(parse_form(form))[0] for form in forms.split()]
    assert sorted(map(str, generalize_typed_units(trees))) == expected


@pytest.mark.parametrize(
    ("forms", "expected"),
    [
        ("top(people(X)) bottom(area(X))", ["bottom(people(Set))", "top(area(Set))"]),
        ("top(area(X)) people(X)", []),
        ("top(people(X)) people(X) count(X)", ["top(count(Set))"]),
        (
            "top(people(X)) bottom(area(X)) people(X)",
            ["area(Set)", "bottom(people(Set))", "top(area(Set))"],
        ),
    ],
)
def test_composite_heads_combine_with_similar_calls_up_to_a_limit(forms, expected, monkeypatch):
    terms = map(parse_form, forms.replace("X", "state(all)").split())
    trees = [GRAMMAR.derive_trees(term)[0] for term in terms]
    assert sorted(str(x).split(" -> ")[1] for x in generalize_typed_units(trees)) == expected
    monkeypatch.setattr(generalization, "MAX_COMPOSITE_UNITS", 1)
    assert not generalize_typed_units(trees)


@pytest.mark.parametrize(
    ("forms", "expected"),
    [
        ("top(area(set(a))) area(set(b))", {"top"}),
        ("ask(top(area(set(a)))) ask(area(set(b)))", {"top"}),
        ("top(area(set(a))) set(b)", set()),
        ("top(area(set(a))) area(set(b)) top(set(b))", set()),
        ("top(area(set(a))) area(set(b)) set(area(set(b)))", set()),
    ],
)
def test_untyped_forms_determine_the_composite_heads(forms, expected):
    terms = [parse_form(form) for form in forms.split()]
    for count, heads in ((5, expected), (1, set())):
        roots = annotate_terms(terms * count, composites=True)
        assert {x.symbol for root in roots for x in root.walk() if x.is_composite} == heads


def test_composite_units_of_untyped_forms_are_combined(quick_fit):
    pairs = [
        (f"{noun} with {selector} {measure}", f"{selector}({measure}({noun}(all)))")
        for noun in ("city", "lake", "park", "farm", "town")
        for selector, measure in [("top", "area"), ("top", "cost"), ("bottom", "area")]
    ]
    pairs += [("area of each lake", "area(lake(all))")]
    parser = quick_fit(pairs, model="best", optim={"min_steps": 40})
    assert parser.score("cost of each park", "cost(park(all))") > -math.inf
    parse = parser.parse("lake with bottom cost")
    assert (parse.form, parse.tree.unit.label) == ("bottom(cost(lake(all)))", "bottom cost")


def test_a_unit_that_no_training_form_has_is_parsed(geoquery):
    text, form = "how many lakes are there", "answer(count(lake(all)))"
    assert not any("lake(all)" in format_term(x.term) for x in geoquery.train)
    model = {"name": "best", "width": 32, "hidden": 32}
    parser = xlsp.fit(model=model, optim=QUICK | {"epochs": 4}, rank=0, progress=False)
    assert parser.parse(text).form == form
