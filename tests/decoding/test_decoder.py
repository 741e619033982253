"""The probabilities of decoded forms."""

import math

import pytest
import torch
from enumeration import Problem
from scipy.special import logsumexp

import xlsp

QUESTION = "What is the capital of Tasmania?"
FORM = "answer(capital(loc_2(stateid('tasmania'))))"


def test_k_best_forms_are_distinct_sorted_and_scored_exactly(parser):
    parses = parser.parse("rivers of the largest state", k=6, min_confidence=0)
    assert len({parse.form for parse in parses}) == 6
    probabilities = [parse.probability for parse in parses]
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) <= 1 + 1e-5
    assert parses[0].form == parser.parse("rivers of the largest state").best.form
    for parse in parses:
        assert math.exp(parser.score(parse.sentence, parse.form)) == pytest.approx(
            parse.probability, rel=1e-4
        )


def test_a_long_sentence_is_coarsened_unless_a_form_is_likely(parser, monkeypatch):
    text = "please tell me what is the capital of Tasmania"
    exact = parser.parse(text, min_confidence=0)
    monkeypatch.setattr("xlsp.decoding.decoder.MAX_EXACT_WORDS", 4)
    assert parser.parse(text, min_confidence=0) == exact
    monkeypatch.setattr("xlsp.decoding.decoder.MAX_COARSE_PROBABILITY", 2)
    coarse = parser.parse(text, min_confidence=0)
    assert (coarse.form, coarse.alignment[-1].word) == (FORM, "Tasmania")
    assert coarse.probability != pytest.approx(exact.probability)
    assert parser.score(text, FORM) == pytest.approx(math.log(coarse.probability), abs=1e-4)


def enumerate_forms(parser, text):
    """Each form's probability, from the scorer's potentials by brute force."""
    vocabulary, scorer, sentence = (
        parser.vocabulary,
        parser.model.scorer,
        parser.vocabulary.encode_sentence(text),
    )
    with torch.no_grad():
        [(_, batch)] = scorer.create_batches([sentence])
        scores = scorer.predict_potentials(batch)
    assert batch.shape == vocabulary.shape  # nothing is pruned
    if batch.states is not None:
        scores = scores._replace(rules=scores.rules.map_scores(lambda table: table[0]))
    units, n, spans = (
        vocabulary.grammar.units[: vocabulary.shape.units],
        len(sentence.word_ids),
        scores.spans,
    )
    transition = torch.zeros(len(units), 2, vocabulary.shape.states)
    for slot, (unit, side) in enumerate(scorer.slots):
        transition[units.index(unit), side] = scores.rules.transition[:, slot]
    tables = {"emission": scores.emission[None], "pattern": scores.rules.pattern,
              "transition": transition, "root": scores.rules.transition[:, -1]}  # fmt: skip
    for key, packed in (("name", scores.name), ("span", scores.span)):
        if packed is not None:
            tables[key] = torch.zeros(1, n, n, packed.shape[1])
            tables[key][0, spans.first, spans.last] = packed
    forms = {}
    for nodes, _, score in Problem(
        [len(u.slots) for u in units], [n], vocabulary.grammar.max_chain, tables
    ).trees(0):
        tree, codec = vocabulary.decode_tree(nodes, sentence), vocabulary.top_codec
        term = codec.decode_tree(tree, text, sentence.tokens) if codec else tree.term
        forms.setdefault(vocabulary.canonicalize_term(term), []).append(score)
    total = logsumexp([score for scores in forms.values() for score in scores])
    return {form: math.exp(logsumexp(scores) - total) for form, scores in forms.items()}


@pytest.mark.parametrize(
    ("pairs", "options", "text"),
    [
        ([("to a", "go('a')"), ("b", "go('b')"), ("stop", "stop()")], {}, "to a stop"),
        (
            [("a b", "and('a','b')"), ("b c a", "and('a','b','c')")],
            {"data": {"unordered": ["and"]}},
            "b x a b",
        ),
        (
            [("go a", "[IN:GO go [SL:TO a ] ]"), ("a b", "[IN:GO [SL:TO a ] [SL:BY b ] ]")],
            {},
            "go a b",
        ),
        (
            [("go a", "[IN:GO [SL:TO a ] ]"), ("a by b", "[IN:GO [SL:BY b ] [SL:TO a ] ]")],
            {},
            "a by a",
        ),
        (
            [("a b c", "f('a','b','c')"), ("b a c", "f('a','b','c')"), ("d e f", "f('d','e','f')")],
            {},
            "a b c",
        ),
    ],
    ids=["names", "unordered", "top", "decoupled", "two-typings"],
)
@pytest.mark.parametrize("model", ["paper", "best"])
def test_probabilities_equal_enumeration(quick_fit, pairs, options, text, model):
    parser = quick_fit(pairs, model={"name": model, "rerank": False}, **options)
    expected = enumerate_forms(parser, text)
    best = sorted(expected.values(), reverse=True)[:3]
    parses = parser.parse(text, k=3, min_confidence=0)
    assert [parse.probability for parse in parses] == pytest.approx(best, rel=1e-3)
    assert [
        expected[parser.vocabulary.canonicalize_term(parse.term)] for parse in parses
    ] == pytest.approx(best, rel=1e-3)


def test_a_form_that_the_model_cannot_give_scores_minus_infinity(parser):
    text, form = "how many in Victoria", "answer(count(loc_2(stateid('victoria'))))"
    assert parser.score(text, form) > -math.inf
    assert (
        parser.score(text, FORM)
        == parser.score(text, "nonsense(a)")
        == parser.score("", form)
        == -math.inf
    )


def test_viterbi_decoding(sample_run):
    parser = xlsp.Parser.load(sample_run)
    parser.model.scorer.config.settings.decoding = "viterbi"
    assert parser.parse(QUESTION).form == FORM
