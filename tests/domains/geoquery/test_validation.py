"""Violations, synonym groups and invalid edges."""

from itertools import pairwise

import pytest

from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus
from xlsp.domains.geoquery.validation import SYNONYM_GROUPS
from xlsp.training.prepare import prepare_examples

CORPUS = load_corpus(create_settings(data="sample"))
TEST = [x for x in CORPUS.test if x.lang == "en"]


@pytest.mark.parametrize(
    ("form", "violation_count"),
    [
        ("river(loc_2(stateid('victoria')))", 0),
        ("state(next_to_2(stateid('tasmania')))", 0),  # its answer is empty, but not any state's
        ("count(city(cityid('perth', _)))", 0),
        ("largest_one(population_1(state(all)))", 0),
        ("state(next_to_2(smallest(state(all))))", 0),  # which is an island, but needn't be
        ("exclude(river(all), traverse_2(stateid('victoria')))", 0),
        ("population_1(capital_1(stateid('victoria')))", 0),
        ("city(cityid('perth', _))", 1),
        ("river(stateid('victoria'))", 2),
        ("exclude(state(all), state(all))", 1),
        ("exclude(state(all), river(all))", 1),
        ("state(largest(state(all)))", 1),
        ("count(loc_2(stateid('victoria')))", 1),
        ("sum(area_1(stateid('victoria')))", 1),
        ("most(city(loc_2(stateid('victoria'))))", 1),
        ("sum(state(all))", 1),
        ("largest(stateid('victoria'))", 1),
        ("smallest_one(area_1(largest(state(all))))", 1),
        ("count(river(stateid('victoria')))", 2),
    ],
)
def test_violations_are_counted_whatever_the_names(form, violation_count):
    assert (
        CORPUS.domain.count_violations(CORPUS.notation.parse_form(f"answer({form})"))
        == violation_count
    )


def test_nearly_all_training_forms_have_no_violation(geoquery):
    terms = {x.term for x in geoquery.train}
    assert sum(geoquery.domain.count_violations(term) > 0 for term in terms) < 0.03 * len(terms)


def test_a_synonym_group_selects_one_end_of_a_scale():
    [greatest] = (group for group in SYNONYM_GROUPS if "most" in group)
    assert {"largest", "highest", "longest_one"} < greatest
    assert greatest.isdisjoint({"fewest", "lowest", "smallest_one"})


def test_no_valid_held_out_form_has_a_penalized_edge(geoquery):
    corpus, domain = geoquery.merge_types().hold_out_fold(0, 5), geoquery.domain
    train, held_out = ([x for x in part if x.lang == "en"] for part in (corpus.train, corpus.dev))
    vocabulary, examples = prepare_examples(
        corpus, train, ["en"], create_settings(model="best").model
    )
    units = vocabulary.grammar.units
    seen = {(units[a], units[b]) for x in examples for a, b in pairwise(x.forms[0].states)}
    found = {(x.label, y.label) for x, y in domain.compute_edge_penalties(units).keys() - seen}
    assert {("river", "stateid"), ("len", "city"), ("largest", "smallest")} < found
    nodes = [
        node for x in held_out if not domain.count_violations(x.term) for node in x.tree.walk()
    ]
    assert found.isdisjoint((x.unit.label, y.unit.label) for x in nodes for y in x.children)


def test_the_edge_penalty_lowers_the_probability_of_violations(quick_fit, monkeypatch):
    texts, totals = [example.sentence for example in TEST], []
    for penalty in (0, 6):
        monkeypatch.setattr("xlsp.domains.geoquery.domain.INVALID_EDGE_PENALTY", penalty)
        parser = quick_fit(model={"name": "best", "rerank": False})
        results = parser.parse(texts, k=8, min_confidence=0)
        totals.append(
            sum(
                x.probability
                for parses in results
                for x in parses
                if CORPUS.domain.count_violations(x.term)
            )
        )
    assert totals[1] < 0.7 * totals[0]
