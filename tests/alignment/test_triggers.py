"""Lexical triggers: by spelling, learned, and in compounds."""

import itertools
from dataclasses import replace

import pytest
from helpers import parse_form
from hypothesis import given
from hypothesis import strategies as st

import xlsp
from xlsp.alignment.triggers import TriggerTable, find_compounds, learn_triggers, match_stems
from xlsp.grammar.grammar import Grammar
from xlsp.grammar.signatures import parse_signature
from xlsp.text.features import STEM_LENGTH, stem_function
from xlsp.text.tokenizer import normalize_word

SPANISH = {"lake": "lagos", "river": "rios", "town": "pueblos", "park": "jardines"}
FILTERS = {"large": "grandes", "cold": "frios", "famous": "celebres", "remote": "lejanos"}
SIGNATURES = [f"Set -> {x}(all)" for x in SPANISH] + [f"Set -> {x}(Set)" for x in FILTERS]
SIGNATURES += [f"Num -> {x}(Set)" for x in ("population", "density", "area")]
GRAMMAR = Grammar.from_units(map(parse_signature, SIGNATURES), ["Set", "Num"])
TABLE = TriggerTable.from_grammar(GRAMMAR)
PAIRS = [
    (f"dime los {noun} {adjective}", f"{filter_}({type_name}(all))")
    for (type_name, noun), (filter_, adjective) in itertools.product(
        SPANISH.items(), FILTERS.items()
    )
]


def parse_pairs(pairs):
    return [(text.split(), parse_form(form)) for text, form in pairs]


def test_each_word_triggers_the_function_that_it_translates():
    learned = learn_triggers(TABLE, GRAMMAR, parse_pairs(PAIRS))
    assert learned == {word[:5]: function[:5] for function, word in (SPANISH | FILTERS).items()}


def test_a_repeated_form_is_no_evidence_for_a_trigger():
    pairs = PAIRS + [("cuanto miden los lagos", "area(lake(all))")] * 6
    assert "miden" not in learn_triggers(TABLE, GRAMMAR, parse_pairs(pairs))
    pairs += [
        (f"miden los {noun}", f"area({type_name}(all))") for type_name, noun in SPANISH.items()
    ]
    assert learn_triggers(TABLE, GRAMMAR, parse_pairs(pairs))["miden"] == "area"


def test_no_triggers_are_learned_in_the_functions_own_language():
    pairs = [(f"{text} {form.split('(')[0]}", form) for text, form in PAIRS]
    assert not learn_triggers(TABLE, GRAMMAR, parse_pairs(pairs))


def test_a_learned_trigger_matches_other_inflections_after_saving(quick_fit, tmp_path):
    quick_fit(PAIRS, model="best").save(tmp_path)
    triggers = xlsp.Parser.load(tmp_path).vocabulary.encode_sentence("el pueblo grande").triggers
    assert triggers == [set(), {"town"}, {"large"}]


@pytest.mark.parametrize(
    ("pairs", "text", "expected"),
    [
        ([], "population density", ["densi"]),  # neither can take the other
        ([], "town population", ["town", "popul"]),
        ([], "population and density", ["popul", "densi"]),
        ([], "river park", ["park"]),
        ([("river parks", "river(all)")], "river park", ["river", "park"]),
        ([("cold lakes", "lake(all)")], "cold lake", ["lake"]),
    ],
)
def test_only_the_second_word_of_a_compound_is_a_trigger(pairs, text, expected):
    compounds = find_compounds(TABLE, GRAMMAR, parse_pairs(pairs))
    _, triggers = replace(TABLE, compounds=compounds).match_sentence(text.split())
    assert [stem for stems in triggers for stem in stems] == expected


def test_functions_that_can_be_siblings_make_no_compound():
    grammar = Grammar.from_units(
        [*GRAMMAR.units, parse_signature("Num -> ratio(Num, Num)")], ["Num"]
    )
    assert ("popul", "densi") not in find_compounds(TriggerTable.from_grammar(grammar), grammar, [])


def test_many_alternatives_make_no_compounds():
    names = ("".join(letters) for letters in itertools.permutations("abcde", 3))
    grammar = Grammar.from_units((parse_signature(f"Num -> {x}(all)") for x in names), ["Num"])
    assert not find_compounds(TriggerTable.from_grammar(grammar), grammar, [])


@pytest.mark.parametrize("texts", [["a"], ["a", "b"], ["a", "?", "x b", "a", "x b"]])
def test_no_triggers_are_learned_from_sentences_of_only_names(quick_fit, texts):
    parser = quick_fit([(text, f"go('{text[-1]}')") for text in texts], model="best")
    assert (parser.vocabulary.triggers.learned, parser.parse("a").form) == ({}, "go('a')")


@given(st.lists(st.from_regex(r"[a-zé]{3,9}", fullmatch=True), min_size=1), st.text("abs"))
def test_each_subword_of_a_name_triggers_it_in_any_case_and_inflection(subwords, suffix):
    for name in ("_".join(subwords), "-".join(subwords).upper(), "".join(map(str.title, subwords))):
        assert all(
            match_stems(normalize_word(x + suffix), stem_function(name), STEM_LENGTH)
            for x in subwords
        )


def test_an_inexact_trigger_may_differ_after_four_letters_or_be_a_plural_in_ies():
    stems, words = stem_function("city_density"), ("dense", "cities", "citizens", "den")
    assert [match_stems(x, stems, STEM_LENGTH - 1) for x in words] == [
        {"densi"},
        {"city"},
        set(),
        set(),
    ]
    assert not any(match_stems(x, stems, STEM_LENGTH) for x in words)


def test_a_listed_name_is_no_trigger(parser):
    units = [parse_signature(f"Set -> {head}(all)") for head in ("southern", "lake")]
    sentence = parser.vocabulary.encode_sentence("lakes south of South Australia")
    _, triggers = TriggerTable.from_grammar(Grammar.from_units(units, ["Set"])).match_sentence(
        sentence.masked_words
    )
    assert triggers == [{"lake"}, {"south"}, set(), set(), set()]


def test_a_rare_function_is_found_by_its_trigger(quick_fit):
    objects = ["door", "window", "gate", "box"]
    pairs = [(f"please {x} the {y}", f"{x}({y})") for x in ("open", "shut") for y in objects]
    pairs += [("wash the box", "clean(box)"), ("scrub the door", "clean(door)")]
    triggered, plain = (
        quick_fit(pairs, model={"name": "best", "trigger_bonus": x}, optim={"min_steps": 30})
        for x in (6, 0)
    )
    text, form = "start cleaning the gate", "clean(gate)"
    assert triggered.parse(text).form == form
    assert triggered.score(text, form) > plain.score(text, form)
