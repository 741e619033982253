"""The two dialects of the FunQL executor."""

import pytest
from helpers import parse_form

from xlsp.domains.geoquery.executor import Executor


@pytest.fixture(scope="module")
def dialects(geoquery):
    return [Executor(geoquery.domain.facts, x).execute_query for x in ("standard", "corrected")]


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("most(river(traverse_2(state(all))))", ["riverid('mississippi')"]),
        ("most(state(loc_1(city(all))))", ["stateid('california')"]),
        ("fewest(state(loc_1(city(all))))", ["stateid('vermont')"]),
        ("most(state(next_to_2(state(all))))", ["stateid('missouri')", "stateid('tennessee')"]),
        ("fewest(state(next_to_2(state(all))))", ["stateid('alaska')", "stateid('hawaii')"]),
        ("smallest_one(population_1(state(all)))", ["stateid('alaska')"]),
        ("population_1(stateid('kentucky'))", [3661000]),
        ("area_1(stateid('kentucky'))", [40400]),
        ("population_1(countryid('usa'))", [226492124]),
        ("longest(river(traverse_2(countryid('usa'))))", ["riverid('missouri')"]),
        ("lake(loc_2(stateid('california')))", ["lakeid('salton sea')", "lakeid('tahoe')"]),
        ("count(place(elevation_2(0)))", [6]),
        ("mountain(loc_2(stateid('texas')))", ["placeid('guadalupe peak')"]),
        ("capital(loc_2(stateid('maine')))", ["cityid('augusta','me')"]),
        ("population_1(cityid('portland',_))", [61572, 366383]),
    ],
)
def test_corrections(dialects, query, answer):
    standard, corrected = dialects
    assert corrected(parse_form(query)) == answer != standard(parse_form(query))


def test_the_dialects_agree_where_no_correction_applies(geoquery, dialects):
    uncorrected_heads = {
        "answer",
        "state",
        "stateid",
        "next_to_2",
        "river",
        "traverse_1",
        "riverid",
        "count",
        "len",
    }
    terms = {
        x.term
        for x in geoquery.train
        if {t.head for t in x.term.walk() if t.args} <= uncorrected_heads
    }
    assert len(terms) > 50
    assert all(dialects[0](term) == dialects[1](term) for term in terms)


def test_deep_relations_stay_small(dialects):
    assert dialects[0](parse_form("count(" + "next_to_2(" * 60 + "state(all)" + ")" * 61)) == [49]
    assert (
        dialects[0](parse_form("sum(area_1(" + "next_to_2(" * 60 + "state(all)" + ")" * 62)) == []
    )
