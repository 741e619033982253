"""The loss and its gradient."""

import math

import pytest
import torch

from xlsp.chart.forms import FormBatch
from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus
from xlsp.scorers.base import ScorerConfig
from xlsp.scorers.batch import Batch
from xlsp.scorers.paper import PaperScorer
from xlsp.training.objective import Objective, compute_rarity_margins
from xlsp.training.prepare import prepare_examples


@pytest.mark.parametrize("model", ["paper", "best"])
def test_the_gradient_matches_finite_differences_in_any_batching(quick_fit, monkeypatch, model):
    scorer = quick_fit(model=model).model.scorer.double()
    corpus = load_corpus(create_settings(data="sample"))
    examples = prepare_examples(
        corpus, [x for x in corpus.train if x.lang == "en"], ["en"], create_settings().model
    )[1][::4]
    whole = Objective(scorer, examples)
    monkeypatch.setattr("xlsp.scorers.batch.MAX_SCORE_CELLS", 5000)
    chunked = Objective(scorer, examples)
    assert len(chunked.chunks) > 3
    scorer.zero_grad()
    chunked.accumulate_gradients()
    torch.manual_seed(0)
    steps = [(p, 1e-8 * torch.randn_like(p)) for p in scorer.parameters() if p.grad is not None]
    predicted = sum((p.grad * step).sum().item() for p, step in steps)
    losses = []
    for sign in (1, -2):
        for p, step in steps:
            p.data += sign * step
        losses.append(whole.accumulate_gradients().item())
    assert (losses[0] - losses[1]) / 2 == pytest.approx(predicted, rel=1e-4)


def test_batched_forms_sum_as_they_do_alone(geoquery, monkeypatch):
    vocabulary, examples = prepare_examples(
        geoquery, [x for x in geoquery.train if x.lang == "en"], ["en"], create_settings().model
    )
    scorer = PaperScorer(vocabulary, ScorerConfig(create_settings().model))
    torch.manual_seed(0)
    for table in scorer.parameters():
        table.data.normal_()
    monkeypatch.setattr("xlsp.scorers.batch.MAX_SCORE_CELLS", math.inf)
    [(batch, forms)] = Objective(scorer, examples).chunks
    together = forms.compute_log_sums(scorer(batch))
    for i in range(0, 600, 37):
        alone = Batch(vocabulary, [batch.sentences[i]], scorer.device)
        form = next(example.forms for example in examples if example.sentence is batch.sentences[i])
        expected = FormBatch(vocabulary.shape, alone.spans, [form]).compute_log_sums(scorer(alone))
        torch.testing.assert_close(together[i], expected[0])


def test_margins_are_the_loss_of_a_model_whose_rare_units_score_less(quick_fit):
    settings, scorer = (
        create_settings(data="sample", model="best"),
        quick_fit(model="best").model.scorer,
    )
    corpus = load_corpus(settings).merge_types()
    english = [x for x in corpus.train if x.lang == "en"]
    examples = prepare_examples(corpus, english, ["en"], settings.model)[1][::4]
    margins, units = compute_rarity_margins(scorer, examples, 3.0), scorer.shape.units
    for state, margin in enumerate(margins[:units].tolist()):
        count = sum(any(state in form.states for form in example.forms) for example in examples)
        assert margin == (pytest.approx(3 / math.sqrt(count)) if count else math.inf)
    assert margins.isinf().any()
    assert not margins[units:].any()

    scorer.zero_grad()
    loss = Objective(scorer, examples, margins=margins).accumulate_gradients().item()
    assert not scorer.transition.grad[margins.isinf()].any()
    with torch.no_grad():
        scorer.transition -= margins[:, None]
    assert Objective(scorer, examples).accumulate_gradients().item() == pytest.approx(
        loss, rel=1e-5
    )
