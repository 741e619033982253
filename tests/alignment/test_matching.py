"""The one-to-one alignment model of functions and words."""

import itertools
import math

import numpy as np
import pytest

import xlsp
from xlsp.alignment import ibm1
from xlsp.alignment.matching import (
    FIRST_INDEX,
    MatchingModel,
    compute_matching_marginals,
    list_alignable_functions,
)
from xlsp.alignment.matching_em import fit_matching_model
from xlsp.grammar.signatures import parse_signature
from xlsp.logical_forms.units import Unit

WORDS = {
    "town": ["urbo"],
    "river": ["river", "fluo"],
    "lake": ["lago"],
    "near": ["apud"],
    "largest": ["plej", "ega"],
    "count": ["kiom"],
}


def enumerate_matchings(odds):
    """The sum over all the ways to pair some rows and columns, and each pair's probability."""
    rows, columns = odds.shape
    total, pairs = 0.0, np.zeros_like(odds)
    for chosen in itertools.product([None, *range(columns)], repeat=rows):
        cells = [(i, j) for i, j in enumerate(chosen) if j is not None]
        if len({j for _, j in cells}) == len(cells):
            total += (weight := math.prod(odds[cell] for cell in cells))
            for cell in cells:
                pairs[cell] += weight
    return pairs / total, math.log(total)


@pytest.fixture(scope="module")
def corpus():
    """Every form has `ask`, which is null-aligned, and every sentence has some stop words."""
    rng, forms, sentences = np.random.default_rng(0), [], []
    for _ in range(120):
        functions = rng.choice(list(WORDS), rng.integers(1, 5)).tolist()
        stop_words = rng.choice(["la", "de", "en", "do"], rng.integers(4)).tolist()
        forms.append(["ask", *functions])
        sentences.append([str(rng.choice(WORDS[x])) for x in functions] + stop_words)
    forms += [["ask", "without", "lake", "town"], ["ask", "largest_one", "town"]]
    sentences += [["la", "urbo", "sen", "lago"], ["plej", "urbo"]]
    return forms, sentences


@pytest.mark.parametrize("seed", range(10))
def test_marginals_are_exact_without_cycles_and_approximate_with_them(seed):
    odds = np.exp(np.random.default_rng(seed).normal(-1, 2, (4, 5)))
    path = odds * (np.eye(4, 5) + np.eye(4, 5, 1))
    marginals, log_sums = compute_matching_marginals(np.stack([path, odds]))
    assert marginals[0] == pytest.approx(enumerate_matchings(path)[0], abs=0.01)
    assert log_sums[0] == pytest.approx(enumerate_matchings(path)[1], abs=0.01)
    assert marginals[1] == pytest.approx(enumerate_matchings(odds)[0], abs=0.15)
    assert log_sums[1] == pytest.approx(enumerate_matchings(odds)[1], abs=0.6)


@pytest.mark.parametrize("shape", [(3, 2), (2, 3), (4, 3)])
def test_belief_propagation_converges_for_uniformly_large_odds(shape):
    odds = np.full(shape, 1e6)
    assert compute_matching_marginals(odds[None])[1][0] == pytest.approx(
        enumerate_matchings(odds)[1], abs=1
    )


def test_em_recovers_the_words_that_generated_a_corpus(corpus):
    words = ["la", "de", "sen", *itertools.chain(*WORDS.values())]
    rates = fit_matching_model(*corpus).select_link_rates(words)
    found = {x: {w for w, p in zip(words, y, strict=True) if p > 0.5} for x, y in rates.items()}
    expected = WORDS | {"without": ["sen"], "largest_one": WORDS["largest"]}
    assert {x: y for x, y in found.items() if y} == {x: set(y) for x, y in expected.items()}


def test_a_form_needs_a_word_for_each_use_of_a_function(corpus):
    model = fit_matching_model(*corpus).model
    forms = [["ask", "town", *["near"] * count] for count in range(4)]
    for count in range(4):
        assert (
            model.score_forms(["la", "urbo", *["apud"] * count], forms).log_odds.argmax() == count
        )


def test_an_unseen_word_aligns_with_a_function_more_readily_than_a_stop_word(corpus):
    model, forms = fit_matching_model(*corpus).model, [["ask", "lake"], ["ask", "lake", "without"]]
    unseen, known = (
        np.diff(model.score_forms(["lago", x], forms).log_odds)[0] for x in ("krom", "de")
    )
    assert unseen > known + 2


def test_neither_padding_nor_blocks_change_a_score(corpus, monkeypatch):
    whole, forms = fit_matching_model(*corpus).model, [["town"], [], ["ask", "near", "new", "town"]]
    monkeypatch.setattr(ibm1, "BLOCK_SIZE", 7)
    blocked = fit_matching_model(*corpus).model
    for words in (["urbo", "apud", "nova"], []):
        alone = [blocked.score_forms(words, [form]).log_odds[0] for form in forms]
        assert whole.score_forms(words, forms).log_odds == pytest.approx(alone, rel=1e-4)


def test_a_synonym_group_shares_its_words(corpus):
    forms, alone = (
        [["ask", "count", "town"], ["ask", "without", "town"]],
        fit_matching_model(*corpus),
    )
    together = fit_matching_model(*corpus, [{"count", "without", "unknown"}])
    before, after = (x.model.score_forms(["kiom", "urbo"], forms)[0] for x in (alone, together))
    assert before[0] - before[1] > 4
    assert abs(after[0] - after[1]) < 2


def test_regret_is_high_if_a_form_lacks_the_function_of_a_word(corpus):
    forms = [["ask", "lake", "near", "town"], ["ask", "lake", "town"], ["river", "near", "town"]]
    regret = (
        fit_matching_model(*corpus).model.score_forms(["lago", "de", "apud", "urbo"], forms).regret
    )
    assert regret[0] < 0.5 < 3 < regret[1:].min()


def test_a_subword_of_many_names_makes_no_synonym_group():
    words = dict(zip(["getA", "get_b", "getCat", "get_dog", "get_elk"], "vwxyz", strict=True))
    forms, sentences = [[x] for x in words] * 4, [[x] for x in words.values()] * 4
    rates = np.array(
        [fit_matching_model(forms, sentences).select_link_rates("vwxyz")[x] for x in words]
    )
    assert ((rates > 0.3) == np.eye(5)).all()


def test_functions_of_names_and_quoted_constants_are_not_alignable():
    lines = [
        "Q -> largest_one(area(S))",
        "S -> both(S, S)",
        "S -> state(all)",
        "S -> country('usa')",
        "S -> stateid(Name)",
    ]
    functions = list_alignable_functions([*map(parse_signature, lines), Unit("Name")])
    assert functions == ["largest_one", "area", "both", "state", "'usa'"]


def test_tables_that_dont_fit_are_refused():
    with pytest.raises(ValueError, match="don't fit"):
        MatchingModel(
            ["f"],
            ["a", "b"],
            np.zeros((FIRST_INDEX + 1, FIRST_INDEX + 1)),
            np.zeros(FIRST_INDEX + 1),
        )


def test_the_alignment_bonus_initializes_the_scorer(quick_fit, monkeypatch):
    monkeypatch.setattr("xlsp.training.prepare.learn_triggers", lambda *_: {})
    nouns = {"urbo": "town", "lago": "lake", "monto": "hill", "fluo": "river"}
    verbs = {"kiom": "count", "plej": "largest", "kie": "where", "malpli": "smallest"}
    pairs = [(f"{a} {b}", f"{verbs[a]}({nouns[b]}(all))") for a in verbs for b in nouns]
    untrained = {"epochs": 1, "min_steps": 0, "lr": 1e-9, "table_lr": 1e-9}
    gold_probabilities = []
    for bonus in (0, 5):
        model = {"name": "best", "rerank": False, "alignment_bonus": bonus}
        parser = quick_fit(pairs, model=model, optim=untrained)
        gold_probabilities.append(sum(math.exp(parser.score(*pair)) for pair in pairs))
    assert gold_probabilities[1] > 3 * gold_probabilities[0]


def test_a_model_without_alignable_functions_saves_and_parses(quick_fit, tmp_path):
    pairs = [(x, f"go({x})") for x in ("rome", "oslo", "bern")]
    quick_fit(pairs, model="best").save(tmp_path)
    assert xlsp.Parser.load(tmp_path).parse("oslo", k=3)[0].form == "go(oslo)"
