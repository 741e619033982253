"""What every scorer in `SCORERS` must do."""

import pytest
import torch
from helpers import QUICK, have_same_weights

import xlsp
from xlsp.chart.distribution import HybridTreeCRF
from xlsp.chart.potentials import PATTERNS
from xlsp.scorers.batch import ABSENT, Batch
from xlsp.scorers.registry import SCORERS

TEXTS = ["capital of Tasmania", "rivers", "which zebra lives in the largest state of Australia"]


@pytest.fixture(scope="module", params=SCORERS)
def trained_parser(request):
    model = {"name": request.param}
    if SCORERS[request.param].reads_foreign_text:
        model["encoder"] = str(request.getfixturevalue("encoder_directory"))
    return xlsp.fit(data="sample", model=model, optim=QUICK, progress=False)


@pytest.fixture
def scorer(trained_parser):
    return trained_parser.model.scorer.eval()


def create_batch(scorer, texts):
    sentences = scorer.embed_sentences(list(map(scorer.vocabulary.encode_sentence, texts)))
    return Batch(scorer.vocabulary, sentences, scorer.device)


def test_potentials_have_the_shapes_of_the_batch_and_the_grammar(scorer):
    batch, shape = create_batch(scorer, TEXTS), scorer.shape
    potentials = scorer(batch)
    assert potentials.emission.shape == (sum(len(text.split()) for text in TEXTS), shape.units)
    assert potentials.emission.isfinite().all()
    assert potentials.name.shape == (batch.spans.row_count, shape.names)
    assert potentials.span is None or potentials.span.shape == (batch.spans.row_count, shape.units)
    assert potentials.rules.pattern.shape == (shape.units, PATTERNS)
    assert potentials.rules.transition.shape == (shape.states, shape.slots)


def test_scores_are_finite_exactly_where_the_grammar_and_lexicon_allow(scorer):
    batch, grammar = create_batch(scorer, TEXTS), scorer.vocabulary.grammar
    potentials = scorer(batch)
    slot_types = [{unit.slots[side]} for unit, side in scorer.slots] + [set(grammar.roots)]
    expected = [
        [bool(grammar.compatible_slots[x.type] & y) for y in slot_types] for x in grammar.units
    ]
    assert potentials.rules.transition.isfinite().tolist() == expected
    assert potentials.rules.pattern.isfinite().equal(scorer.pattern_mask == 0)
    assert potentials.name.isfinite().equal(batch.names != ABSENT)
    for scores in (potentials.rules.transition, potentials.rules.pattern, potentials.name):
        assert (scores.isfinite() | scores.isneginf()).all()


def test_a_sentence_scores_the_same_in_any_batch(scorer):
    def compute_log_partitions(texts):
        return HybridTreeCRF.from_potentials(scorer(create_batch(scorer, texts))).log_partition

    expected = torch.cat([compute_log_partitions([text]) for text in TEXTS])
    torch.testing.assert_close(compute_log_partitions(TEXTS), expected, atol=1e-4, rtol=1e-4)


def test_gradients_are_finite_and_reach_every_parameter_group(scorer):
    scorer.train().zero_grad()
    HybridTreeCRF.from_potentials(
        scorer(create_batch(scorer, TEXTS))
    ).log_partition.sum().backward()
    for group in filter(None, scorer.get_parameter_groups().values()):
        gradients = [p.grad for p in group if p.grad is not None]
        assert all(gradient.isfinite().all() for gradient in gradients)
        assert any(gradient.any() for gradient in gradients)


def test_parameter_groups_cover_each_trainable_parameter_once(scorer):
    groups = scorer.get_parameter_groups()
    assert set(groups) <= {"table", "network", "encoder"}
    expected = sorted(id(p) for p in scorer.parameters() if p.requires_grad and p.numel())
    assert sorted(id(p) for group in groups.values() for p in group if p.numel()) == expected


def test_saving_and_loading_preserve_weights_and_parses(trained_parser, scorer, tmp_path):
    trained_parser.save(tmp_path)
    loaded = xlsp.Parser.load(tmp_path)
    assert type(loaded.model.scorer) is SCORERS[scorer.config.settings.name]
    assert loaded.model.scorer.config == scorer.config
    assert have_same_weights(loaded, trained_parser)
    assert loaded.parse(TEXTS, k=3) == trained_parser.parse(TEXTS, k=3)
