"""What a flat model counts, against values worked out on paper."""

import math

import numpy as np
import pytest

import xlsp
from xlsp.scorers.slot_prior import FIRST, POSITIONS, SLOT_PENALTY, compute_information

PAIRS = [
    ("call al", "[CALL call [WHO al ] ]"),
    ("call bo", "[CALL call [WHO bo ] ]"),
    ("play al", "[PLAY play [SONG al ] ]"),
    ("play bo", "[PLAY play [SONG bo ] ]"),
]


@pytest.fixture(scope="module")
def flat_parser():
    optim = {"epochs": 1, "min_steps": 0, "lr": 0, "table_lr": 0}
    return xlsp.fit(PAIRS, progress=False, model={"name": "best", "trigger_bonus": 0}, optim=optim)


def test_smoothed_probabilities_sum_to_one():
    counts, prior = np.array([[3.0, 0], [1, 0], [0, 0]]), np.array([[0.5], [0.3], [0.2]])
    np.testing.assert_allclose((np.exp(compute_information(counts, prior)) * prior).sum(0), 1)


def test_a_slots_first_token_is_scored_by_its_word_and_the_two_before(flat_parser):
    scorer, vocabulary = flat_parser.model.scorer, flat_parser.vocabulary
    sentences = list(map(vocabulary.encode_sentence, ["play", "call al"]))
    [(_, batch)] = scorer.create_batches(sentences)
    column = [vocabulary.grammar.units[x].label for x in batch.states[1]].index("WHO")
    # "al", "call" and the start are 1/6, 1/6 and 1/3 of the words, and 1, 2 and 2 of WHO's 2.
    ratios = {0: (1 * 6 + 2) / (2 + 2), -1: (2 * 6 + 1) / (2 + 1), -2: (2 * 3 + 1) / (2 + 1)}
    expected = sum(w * math.log(ratios[offset]) for role, offset, w in POSITIONS if role == FIRST)
    score = scorer.slot_prior.score_words(batch)[2, FIRST, column]
    assert score == pytest.approx(expected - SLOT_PENALTY, abs=2e-3)


def test_the_priors_alone_parse_and_are_saved(flat_parser, tmp_path):
    texts, forms = zip(*PAIRS, strict=True)
    parses = flat_parser.parse(texts, min_confidence=0)
    assert tuple(parse.form for parse in parses) == forms
    flat_parser.save(tmp_path)
    assert xlsp.Parser.load(tmp_path).parse(texts, min_confidence=0) == parses
