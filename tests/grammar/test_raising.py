"""Quantifier raising: functions whose word lies inside their argument's span."""

import math
from collections import defaultdict
from itertools import product

import pytest
from helpers import format_term

import xlsp
from xlsp.grammar.grammar import Grammar
from xlsp.grammar.raising import RAISE_DEPTHS
from xlsp.grammar.signatures import binarize_unit, parse_signature
from xlsp.logical_forms.units import Tree

SIGNATURES = "S -> a; S -> f(S); S -> top(S); S -> not(S); S -> and(S, S+); S -> of(N); N -> n(S)"
UNRAISED_UNITS = {
    x for text in SIGNATURES.split(";") for x in binarize_unit(parse_signature(text), ())
}
RAISED_UNITS = {
    x._replace(raise_depth=r)
    for x in UNRAISED_UNITS
    if x.label in ("top", "not")
    for r in RAISE_DEPTHS
}
GRAMMAR = Grammar.from_units(UNRAISED_UNITS | RAISED_UNITS, ["S"])
NOUNS = ("shop", "owner", "dog", "house")
PAIRS = [
    (f"{x} that {verb} {words}{y}s", form.format(f"{x}({verb}({y}(all)))"))
    for x, y in product(NOUNS, repeat=2)
    for verb in ("has", "likes")
    for words, form in [("", "{}")] + [("the most ", "most({})")] * (x + y + verb == "shopdoghas")
    if x != y
]


def enumerate_trees(slot, size):
    """Every tree of this many nodes, as its states."""
    for state, unit in enumerate(GRAMMAR.units):
        if slot in GRAMMAR.compatible_slots[unit.type]:
            for sizes in product(range(1, size), repeat=len(unit.slots)):
                if sum(sizes) == size - 1:
                    for children in product(*map(enumerate_trees, unit.slots, sizes, strict=True)):
                        yield [state, *(x for child in children for x in child)]


def raise_tree(surface):
    return [
        GRAMMAR.state_indices[GRAMMAR.units[surface[i]].unraised]
        for i in GRAMMAR.raising.raise_nodes(surface)
    ]


@pytest.mark.parametrize(
    ("surface", "logical"),
    [
        ("f f top↑2 a", "top(f(f(a)))"),
        ("f f top↑1 a", "f(top(f(a)))"),
        ("f top↑2 a", "top(f(a))"),
        ("f top↑1 not↑1 a", "top(not(f(a)))"),
        ("of n f top↑2 a", "of(n(top(f(a))))"),
        ("f and a + a top↑1 f a", "f(top(and(a,a,f(a))))"),
    ],
)
def test_a_unit_is_raised_past_functions_of_its_own_type(surface, logical):
    labels = {
        ("+" if x.is_intermediate else x.label) + f"↑{x.raise_depth}" * bool(x.raise_depth): state
        for x, state in GRAMMAR.state_indices.items()
    }
    stack = []
    for state in reversed(raise_tree([labels[label] for label in surface.split()])):
        unit = GRAMMAR.units[state]
        stack.append(Tree(unit, tuple(stack.pop() for _ in unit.slots)))
    assert format_term(stack[0].term) == logical


@pytest.mark.parametrize("size", range(1, 7))
def test_the_surface_trees_of_a_form_are_exactly_those_raised_to_it(size):
    surface_trees = defaultdict(list)
    for surface in enumerate_trees("S", size):
        surface_trees[tuple(raise_tree(surface))].append(surface)
    for logical, expected in surface_trees.items():
        found = list(GRAMMAR.raising.enumerate_surface_trees(list(logical)))
        assert found[0] == list(logical)
        assert sorted(found) == sorted(expected)


@pytest.fixture(scope="module")
def raising_parser(tmp_path_factory):
    directory = tmp_path_factory.mktemp("raising_parser")
    model = {"name": "best", "width": 16, "hidden": 16, "rerank": False}
    xlsp.fit(PAIRS, model=model, optim={"min_steps": 60}, progress=False).save(directory)
    return xlsp.Parser.load(directory)


def test_one_example_teaches_a_function_whose_word_is_inside_its_argument(raising_parser):
    assert {unit.label for unit in raising_parser.vocabulary.grammar.units if unit.raise_depth} == {
        "most"
    }
    parse = raising_parser.parse("owner that likes the most dogs")
    assert parse.form == "most(owner(likes(dog(all))))"
    assert parse.tree.term == parse.term
    assert parse.tree.unit.label == "most"
    assert 4 in parse.tree.words
    assert not any(node.unit.raise_depth for node in parse.tree.walk())
    lines = parse.draw().splitlines()
    assert [line.strip(" │┌┐─") for line in lines[:3]] == ["most", "owner", "likes"]
    assert len(lines[1]) <= len(lines[0])


def test_a_forms_probability_sums_all_its_surface_trees(raising_parser):
    text = "shop has most dogs"
    parses = raising_parser.parse(text, k=30)
    assert 0.95 < sum(parse.probability for parse in parses) <= 1 + 1e-5
    for parse in parses[:5]:
        assert math.exp(raising_parser.score(text, parse.form)) == pytest.approx(
            parse.probability, 1e-4
        )


def test_a_function_is_raised_out_of_a_list_and_past_its_names(quick_fit, tmp_path):
    signatures = "S -> need(S); S -> and(S+); S -> city(City); S -> tool(Tool)"
    (tmp_path / "types.txt").write_text(signatures.replace("; ", "\n"))
    pairs = [
        (f"jobs in {x} {word} {y}", form.format(f"and(city('{x}'), tool('{y}'))"))
        for x, y in product(("rome", "oslo", "lima"), ("lisp", "perl", "ada"))
        for word, form in (("using", "{}"), ("needing", "need({})"))
    ]
    data = {"signatures": str(tmp_path / "types.txt")}
    model = {"name": "best", "width": 16, "hidden": 16, "rerank": False}
    parser = quick_fit(pairs, data=data, model=model, optim={"min_steps": 60})
    parse = parser.parse("jobs in oslo needing rust")
    assert parse.form == "need(and(city('oslo'), tool('rust')))"
    assert parse.alignment[3].unit == str(parse.tree.unit)
