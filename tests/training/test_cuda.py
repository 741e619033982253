"""Training and parsing on a GPU, against the CPU."""

import copy
import warnings

import pytest
import torch

import xlsp
from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus
from xlsp.scorers.base import ScorerConfig
from xlsp.scorers.registry import SCORERS
from xlsp.training.objective import Objective
from xlsp.training.prepare import prepare_examples
from xlsp.training.trainers import create_trainer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(params=[("paper", False), ("best", False), ("best", True)])
def trainer(request):
    model, is_pruned = request.param
    settings = create_settings(data="sample", model=model)
    corpus = load_corpus(settings)
    english = [x for x in corpus.train if x.lang == "en"]
    vocabulary, examples = prepare_examples(corpus, english, ["en"], settings.model)
    scorer = SCORERS[model](
        vocabulary, ScorerConfig(settings.model, 2, budgets=(5, 3, 1) if is_pruned else None)
    )
    trainer = create_trainer(scorer.cuda(), examples, settings.optim)
    trainer.run_iteration(0, lambda metrics: None)
    return trainer


def test_a_step_on_cuda_synchronizes_once(trainer):
    steps = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            trainer.run_iteration(1, steps.append)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    sources = [f"{x.filename}:{x.lineno}" for x in caught if "called a synchronizing" in str(x)]
    assert len(sources) == len(steps), set(sources)


def test_the_loss_and_gradient_on_cuda_equal_the_cpus(trainer):
    results = []
    for device in ("cpu", "cuda"):
        scorer = copy.deepcopy(trainer.scorer).to(device).eval()
        scorer.zero_grad()
        torch.manual_seed(0)
        with torch.backends.cudnn.flags(enabled=False):  # its LSTM has no backward in `eval()`
            loss = Objective(scorer, trainer.examples).accumulate_gradients()
        results.append([loss.cpu(), *(p.grad.cpu() for p in scorer.parameters())])
    torch.testing.assert_close(*results, atol=1e-2, rtol=1e-3)


def test_a_model_trained_on_cuda_parses_alike_on_the_cpu(tmp_path):
    optim = {"epochs": 5, "min_steps": 0}
    parser = xlsp.fit(data="sample", model="best", optim=optim, device="cuda", progress=False)
    parser.save(tmp_path)
    texts = ["What is the capital of Tasmania?", "Name all the rivers."]
    expected = xlsp.Parser.load(tmp_path).parse(texts, min_confidence=0)
    for parse, other in zip(parser.parse(texts, min_confidence=0), expected, strict=True):
        assert parse.form == other.form
        assert parse.probability == pytest.approx(other.probability, abs=1e-2)
