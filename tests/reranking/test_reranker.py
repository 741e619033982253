"""`model.rerank`: its features, its search and its tuning."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from helpers import QUICK
from scipy.special import expit

import xlsp
from xlsp.alignment import ibm1
from xlsp.chart.forest import Beam
from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus
from xlsp.decoding.decoder import Candidate, Decoder
from xlsp.decoding.form_builder import DecodedForm
from xlsp.evaluation.metrics import compute_metrics, predict_examples
from xlsp.grammar.signatures import parse_signature
from xlsp.logical_forms.units import HOLE
from xlsp.reranking.classifier import extract_sentence_features
from xlsp.reranking.features import Features, describe_form
from xlsp.reranking.reranker import DEFAULT_WEIGHTS, WIDE_BEAM
from xlsp.text.features import stem_words
from xlsp.training.prepare import prepare_examples

SETTINGS = create_settings(data="sample")
CORPUS = load_corpus(SETTINGS)
TRAIN, TEST = ([x for x in split if x.lang == "en"] for split in (CORPUS.train, CORPUS.test))


@pytest.fixture(scope="module")
def parsers():
    """An undertrained parser, with the reranker and without."""
    options = {"model": {"rerank": True}, "optim": QUICK | {"epochs": 4}}
    parser = xlsp.fit(data="sample", J=None, progress=False, **options)
    return parser, xlsp.Parser(replace(parser.model, reranker=None))


@pytest.fixture(scope="module")
def examples():
    vocabulary, pairs = prepare_examples(CORPUS, TRAIN, ["en"], SETTINGS.model)
    trees = [tuple(vocabulary.grammar.units[x] for x in pair.forms[0].states) for pair in pairs]
    return [
        (pair.sentence.masked_words, describe_form(tree))
        for pair, tree in zip(pairs, trees, strict=True)
    ]


def test_reranking_corrects_an_undertrained_scorer(parsers):
    reranked, plain = (
        compute_metrics(predict_examples(parser, TEST))["exact_match"] for parser in parsers
    )
    assert reranked > plain + 5


def test_candidates_keep_their_total_probability(parsers):
    (reranked, plain), changed_count = parsers, 0
    for text in (example.sentence for example in TEST[::7]):
        parses = reranked.parse(text, k=20, min_confidence=0)
        forms = {parse.form for parse in parses + plain.parse(text, k=20, min_confidence=0)}
        new, old = ({x: math.exp(parser.score(text, x)) for x in forms} for parser in parsers)
        # The alignments that the beam drops are lost, and a form may be in neither list.
        assert -0.02 < sum(new.values()) - sum(old.values()) < 0.01
        assert [x.probability for x in parses] == pytest.approx([new[x.form] for x in parses], 1e-3)
        assert reranked.parse(text, min_confidence=0).form == parses[0].form
        changed_count += abs(new[parses[0].form] - old[parses[0].form]) > 0.05
    assert changed_count


def remove_violation_weight(parser):
    reranker = parser.model.reranker
    reranker = replace(reranker, weights=reranker.weights._replace(violations=0.0))
    return xlsp.Parser(replace(parser.model, reranker=reranker))


def create_candidate(units, mentions=()):
    return Candidate(0.0, DecodedForm((), None, units, HOLE, mentions))


def test_reranking_lowers_the_probability_of_violations(parsers):
    texts, count_violations = [example.sentence for example in TEST], CORPUS.domain.count_violations
    totals = [
        sum(
            x.probability
            for parses in parser.parse(texts, k=8, min_confidence=0)
            for x in parses
            if count_violations(x.term)
        )
        for parser in (parsers[0], remove_violation_weight(parsers[0]))
    ]
    assert totals[0] < totals[1] / 2


def test_the_beam_widens_if_the_best_form_has_a_violation(parsers, monkeypatch):
    texts, invalid_counts = [example.sentence for example in TEST], []
    monkeypatch.setattr("xlsp.reranking.reranker.RERANK_BEAM", Beam(1, alignments=1))
    for beam in (WIDE_BEAM, Beam(1, alignments=1)):
        monkeypatch.setattr("xlsp.reranking.reranker.WIDE_BEAM", beam)
        invalid_counts.append(
            sum(
                CORPUS.domain.count_violations(x.term) > 0
                for x in parsers[0].parse(texts, min_confidence=0)
            )
        )
    assert invalid_counts[0] < invalid_counts[1]


def test_a_probable_form_with_high_regret_is_reranked(parsers, monkeypatch):
    parser, texts = remove_violation_weight(parsers[0]), [example.sentence for example in TEST]
    monkeypatch.setattr("xlsp.reranking.reranker.RERANK_THRESHOLD", 0.0)
    with_regret = compute_metrics(predict_examples(parser, TEST))["exact_match"]
    monkeypatch.setattr("xlsp.reranking.reranker.MAX_REGRET", math.inf)
    monkeypatch.setattr(Decoder, "decode_most_probable", Decoder.decode_greedy)
    assert parser.parse(texts) == parsers[1].parse(texts)
    assert with_regret > compute_metrics(predict_examples(parser, TEST))["exact_match"] + 3


def test_unseen_edges_and_copied_names_are_counted(quick_fit):
    pairs = [(f"from {x} to {y}", f"go(from({x}), to({y}))") for x in "abc" for y in "de"]
    parser = quick_fit(pairs, model={"rerank": True})
    sentence = parser.vocabulary.encode_sentence("from a to new town")
    units = tuple(node.unit for node in parser.parse("from a to d").tree.walk())
    origin, goal = (unit.type for unit in units if unit.is_name)
    cases = [
        (units, [(origin, 1, 2), (goal, 3, 4)]),
        (units, [(origin, 1, 2), (goal, 3, 5)]),
        ((units[0], *units[:0:-1]), [(goal, 1, 2), (origin, 2, 3)]),
    ]
    candidates = [
        create_candidate(tree, [sentence.get_mention(*x) for x in spans]) for tree, spans in cases
    ]
    rows = [Features(*row) for row in parser.model.reranker.compute_features(sentence, candidates)]
    counts = [(x.unseen_edges, x.copied_names, x.entity_tokens) for x in rows]
    assert counts == [(0, 0, 1), (0, -1, 1), (2, 2, 1)]


def test_unused_triggers_are_counted(parsers):
    templates = "river(Set)", "river(all)", "state(all)"
    river, rivers, states = (parse_signature(f"Set -> {x}") for x in templates)
    candidates = list(map(create_candidate, ((river, states), (rivers,), (states,))))
    sentence = parsers[0].vocabulary.encode_sentence("rivers of the states next to the state")
    table = parsers[0].model.reranker.extractor.extract_features(sentence, candidates)
    assert [Features(*row).unused_triggers for row in table] == [1, 3, 2]


def test_the_reranker_is_saved_with_the_model(parsers, tmp_path):
    parsers[0].save(tmp_path)
    texts = [example.sentence for example in TEST]
    assert xlsp.Parser.load(tmp_path).parse(texts) == parsers[0].parse(texts)


def test_the_translation_table_equals_a_reference_ibm_model_1(parsers, examples):
    extractor = parsers[0].model.reranker.extractor
    all_stems = [stem for words, _ in examples for stem in stem_words(words)]
    prior = {
        stem: ibm1.PRIOR_COUNT * all_stems.count(stem) / len(all_stems) for stem in extractor.stems
    }
    table = {function: dict.fromkeys(prior, 1) for function in extractor.functions}
    for _ in range(ibm1.EM_STEPS):
        counts = defaultdict(lambda: dict(prior))
        for words, tree in examples:
            for stem in stem_words(words):
                total = sum(table[function][stem] for function in tree.functions)
                for function in tree.functions:
                    counts[function][stem] += table[function][stem] / total
        table = {f: {x: n / sum(row.values()) for x, n in row.items()} for f, row in counts.items()}
    expected = [[table[f][stem] for stem in extractor.stems] for f in extractor.functions]
    np.testing.assert_allclose(extractor.translation, expected, rtol=1e-4)


def test_the_classifier_predicts_training_labels_with_non_negative_weights(parsers, examples):
    extractor = parsers[0].model.reranker.extractor
    assert extractor.classifier[1:].min() == 0
    for words, tree in examples:
        probabilities = expit(
            extractor.classifier[
                [extractor.sentence_features.index(x) for x in extract_sentence_features(words)]
            ].sum(0)
        )
        expected = np.isin(extractor.labels, tree.labels)
        assert ((probabilities > 0.5) == expected).mean() > 0.95


def test_tuning_lowers_the_weight_of_a_misleading_feature(parsers):
    reranker, lists = parsers[0].model.reranker, []
    sentences = [parsers[0].vocabulary.encode_sentence(example.sentence) for example in TEST]
    for example, sentence, candidates in zip(
        TEST, sentences, parsers[1].find_candidates(sentences, 8), strict=True
    ):
        if example.term in (terms := [x.form.term for x in candidates]):
            lists.append((sentence, candidates, terms.index(example.term)))
    negated = replace(reranker.extractor, classifier=-4 * reranker.extractor.classifier)
    weights = replace(reranker, extractor=negated).tune_weights(lists)
    assert weights.classifier_score < 0.05 < reranker.tune_weights(lists).classifier_score


def test_a_large_corpus_tunes_the_weights(quick_fit, monkeypatch):
    defaults = DEFAULT_WEIGHTS._replace(**CORPUS.domain.reranker_weights)
    assert quick_fit(model={"rerank": True}).model.reranker.weights == defaults
    monkeypatch.setattr("xlsp.training.fit.MIN_TUNING_EXAMPLES", 50)
    assert quick_fit(model={"rerank": True}).model.reranker.weights != defaults
