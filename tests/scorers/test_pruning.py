"""A grammar for each sentence, against the whole grammar."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import QUICK

import xlsp
from xlsp.benchmarks.training import generate_pairs
from xlsp.chart.distribution import HybridTreeCRF
from xlsp.chart.potentials import Shape
from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus
from xlsp.scorers.batch import Batch
from xlsp.scorers.pruning import select_best_states, select_budgets
from xlsp.training.prepare import prepare_examples

TEXTS = ["capital of Tasmania", "rivers", "which zebra lives in the largest state of Australia"]


@pytest.fixture
def prune_all(monkeypatch):
    monkeypatch.setattr("xlsp.training.initialization.select_budgets", lambda *_: (5, 3, 1))


@pytest.fixture(params=["all states", "the batch's states", "low rank"])
def scorer(request, prune_all, monkeypatch):
    if request.param != "all states":
        monkeypatch.setattr("xlsp.scorers.bilstm.MAX_EXACT_UNITS", 0)
    if request.param == "low rank":
        monkeypatch.setattr("xlsp.scorers.bilstm.MAX_DENSE_UNITS", 0)
    return xlsp.fit(data="sample", model="best", optim=QUICK, progress=False).model.scorer


def test_small_grammars_and_the_papers_models_are_exact(quick_fit, monkeypatch):
    assert quick_fit(model="best").model.scorer.pruner is None
    monkeypatch.setattr("xlsp.scorers.pruning.MAX_EXACT_TRANSITIONS", 0)
    assert quick_fit(model="best").model.scorer.pruner is not None
    assert quick_fit(model="paper").model.scorer.pruner is None


def test_budgets_grow_to_what_held_out_forms_need(monkeypatch):
    settings = create_settings(data="sample", model="best")
    corpus = load_corpus(settings)
    prepared = prepare_examples(corpus, corpus.train, ["en"], settings.model)
    monkeypatch.setattr("xlsp.scorers.pruning.MAX_EXACT_TRANSITIONS", 0)
    monkeypatch.setattr("xlsp.scorers.pruning.MIN_BUDGETS", (1, 1, 1))
    budgets = select_budgets(*prepared, allows_exact=False)
    assert 2 < budgets[0] < prepared[0].shape.unary
    monkeypatch.setattr("xlsp.scorers.pruning.MAX_BUDGETS", (2, 2, 2))
    assert select_budgets(*prepared, allows_exact=True) is None
    assert select_budgets(*prepared, allows_exact=False)[0] == 2


def test_a_pruned_chart_is_the_whole_chart_with_the_other_units_forbidden(scorer):
    sentences = list(map(scorer.vocabulary.encode_sentence, TEXTS))
    states = scorer.pruner.select_best(scorer.pruner.score_units(sentences).relevance)
    assert states.shape[1] < scorer.shape.states
    pruned = scorer(Batch(scorer.vocabulary, sentences, scorer.device, states=states))
    whole = scorer(Batch(scorer.vocabulary, sentences, scorer.device))
    mask = torch.full((len(TEXTS), scorer.shape.states), -math.inf)
    transition = whole.rules.transition + mask.scatter(1, torch.tensor(states), 0)[..., None]
    pattern = whole.rules.pattern.expand(len(TEXTS), -1, -1)
    whole = whole._replace(rules=replace(whole.rules, pattern=pattern, transition=transition))

    results = []
    for potentials in (pruned, whole):
        crf = HybridTreeCRF.from_potentials(potentials, scorer.shape.units)
        gradients = torch.autograd.grad(
            crf.log_partition.sum(), list(scorer.parameters()), materialize_grads=True
        )
        nodes = [tree and tree.nodes for tree in crf.argmax]
        results.append((nodes, [crf.log_partition, crf.marginals.word, *gradients]))
    assert results[0][0] == results[1][0]
    torch.testing.assert_close(results[0][1], results[1][1], atol=1e-3, rtol=1e-3)


def test_gold_states_are_kept_beyond_the_budget():
    scores = np.array([[5.0, 4, 3, 2, 1, 0], [0, 1, 2, 3, 4, 5]])
    states = select_best_states(Shape(3, 2, 1, 1), scores, (1, 1, 0), [{1, 2, 6}, {3}])
    assert states.tolist() == [[1, 2, 3, 6], [1, 2, 3, 6]]


def test_a_sentence_with_no_tree_gets_more_units(prune_all, monkeypatch):
    """Its likeliest leaf is of no use without a function that has a word of its own."""
    pairs = [("please stop", "run(stop())"), ("now stop", "try(stop())"), ("quit", "quit()")]
    parser = xlsp.fit(pairs, model="best", optim=QUICK, progress=False)
    pruner, widenings = parser.model.scorer.pruner, []
    pruner.budgets, select_best = (0, 1, 0), pruner.select_best

    def record_widening(relevance, widening):
        widenings.append(widening)
        return select_best(relevance, widening)

    monkeypatch.setattr(pruner, "select_best", record_widening)
    parser.model.scorer.fits_slot[:, -1] = False
    [quit_state] = [i for i, x in enumerate(parser.vocabulary.grammar.units) if "quit" in str(x)]
    parser.model.scorer.fits_slot[parser.model.scorer.state_types[quit_state], -1] = True
    assert parser.parse("stop", min_confidence=0).form == "quit()"
    assert widenings == [1, 4]


def test_a_low_rank_model_learns_and_is_saved(monkeypatch, prune_all, tmp_path):
    monkeypatch.setattr("xlsp.scorers.bilstm.MAX_DENSE_UNITS", 0)
    pairs = generate_pairs(30, 140)
    parser = xlsp.fit(
        pairs[:120], model="best", optim={"min_steps": 60, "epochs": 1}, progress=False
    )
    sentences, forms = zip(*pairs[120:], strict=True)
    parses = parser.parse(sentences, min_confidence=0)
    assert sum(parse.form == form for parse, form in zip(parses, forms, strict=True)) >= 18
    parser.save(tmp_path)
    assert xlsp.Parser.load(tmp_path).parse(sentences, min_confidence=0) == parses
