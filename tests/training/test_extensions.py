"""A scorer and a domain from outside the package: docs/examples/arithmetic."""

import json
import pickle
import sys
from dataclasses import dataclass

import pytest
from helpers import QUICK, ROOT, have_same_weights, run_command
from torch import nn

import xlsp
from xlsp.domains.base import Domain
from xlsp.errors import XlspError
from xlsp.training.run_logger import RunLogger

EXAMPLE = ROOT / "docs" / "examples" / "arithmetic"
sys.path.append(str(EXAMPLE))
from arithmetic import DotProductScorer, ModularArithmetic  # noqa: E402

DATA = {"name": "files", "train": str(EXAMPLE / "train.tsv"), "dev": str(EXAMPLE / "dev.tsv")}
FLAGS = ["--scorer", "arithmetic.DotProductScorer", "--domain", "arithmetic.ModularArithmetic"]


class NormalizedScorer(DotProductScorer):
    """Its running statistics are buffers, which no optimizer updates."""

    def __init__(self, vocabulary, config, dimension=4):
        super().__init__(vocabulary, config, dimension)
        self.words = nn.Sequential(self.words, nn.BatchNorm1d(dimension))


@dataclass(frozen=True)
class SetDomain(ModularArithmetic):
    modulus: set


@dataclass(frozen=True)
class EmptyDomain(Domain):
    pass


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A sweep's run directories, by the scorer's dimension."""
    directory = tmp_path_factory.mktemp("sweep")
    options = "data=arithmetic", "model=dot", "model.scorer.dimension=8,12", "data.domain.modulus=7"
    options += "optim.min_steps=40", f"hydra.sweep.dir={directory}"
    run_command("train", "-m", "--config-dir", "conf", *options, cwd=EXAMPLE)
    return {x: next(directory.glob(f"*dimension-{x}_*")) for x in (8, 12)}


def test_each_run_of_a_sweep_loads_with_its_own_options(runs):
    for dimension, directory in runs.items():
        parser = xlsp.Parser.load(directory, scorer=DotProductScorer, domain=ModularArithmetic)
        parser = pickle.loads(pickle.dumps(parser))
        assert parser.model.scorer.words.embedding_dim == dimension
        assert parser.answer(parser.parse("8 plus 12")) == [6]
    parser = xlsp.Parser.load(directory, scorer=DotProductScorer, domain=ModularArithmetic(15))
    assert parser.answer(parser.parse("8 plus 12")) == [5]


def test_the_model_names_no_module_and_needs_the_callers_classes(runs, sample_run):
    manifest = (runs[8] / "model" / "model.json").read_text()
    assert "arithmetic" not in manifest
    assert "_target_" not in manifest
    for classes, message in [
        ({"domain": ModularArithmetic}, "pass --scorer MODULE.DotProductScorer"),
        ({"scorer": DotProductScorer}, "pass --domain MODULE.ModularArithmetic"),
        ({"scorer": NormalizedScorer, "domain": ModularArithmetic}, "not NormalizedScorer"),
        ({"scorer": "arithmetic.DotProductScorer", "domain": ModularArithmetic}, "a subclass"),
    ]:
        with pytest.raises(XlspError, match=message):
            xlsp.Parser.load(runs[8], **classes)
    with pytest.raises(XlspError, match="takes no custom one"):
        xlsp.Parser.load(sample_run, scorer=DotProductScorer)


def test_evaluate_imports_only_the_classes_of_its_flags(runs):
    result = run_command("evaluate", runs[8], "--split", "dev", *FLAGS, cwd=EXAMPLE)
    assert json.loads(result.stdout)["accuracy"] == 100
    assert "--domain MODULE" in run_command("evaluate", runs[8], status=1, cwd=EXAMPLE).stderr


def test_a_run_resumes_with_its_buffers_and_only_with_the_same_class(tmp_path, monkeypatch):
    options = {"data": DATA, "optim": QUICK, "scorer": NormalizedScorer}
    expected = xlsp.fit(progress=False, **options)
    finish_iteration = RunLogger.finish_iteration

    def interrupt_training(self, iteration):
        self.checkpoint_time = 0
        finish_iteration(self, iteration)
        if iteration == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(RunLogger, "finish_iteration", interrupt_training)
    with pytest.raises(KeyboardInterrupt):
        xlsp.run(tmp_path, **options)
    for change in ({"scorer": None}, {"model": {"scorer": {"dimension": 5}}}):
        with pytest.raises(XlspError, match=r"differs in model\.scorer="):
            xlsp.run(tmp_path, **options | change)
    xlsp.run(tmp_path, **options)
    assert have_same_weights(expected, xlsp.Parser.load(tmp_path, scorer=NormalizedScorer))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": {"scorer": {"dimension": 3}}}, "model.scorer needs a _target_"),
        ({"model": {"scorer": {"_target_": "arithmetic.Absent"}}}, "cannot import"),
        ({"model": {"scorer": {"_target_": "torch.nn.Linear"}}}, "must be a subclass"),
        ({"model": {"scorer": {"size": 3}}, "scorer": DotProductScorer}, "argument 'size'"),
        (
            {"model": {"scorer": {"dimension": {"_target_": "a.b"}}}, "scorer": DotProductScorer},
            "nested _target_",
        ),
        ({"optim": {"name": "paper"}, "scorer": DotProductScorer}, "only a PaperScorer"),
        ({"domain": ModularArithmetic}, "missing a required argument: 'modulus'"),
        ({"domain": SetDomain({1})}, "saved with the model as JSON"),
        ({"domain": EmptyDomain()}, "must define execute_term"),
        ({"domain": object()}, "must be a dataclass"),
    ],
)
def test_a_bad_class_or_option_is_refused(quick_fit, options, message):
    with pytest.raises(XlspError, match=message):
        quick_fit([("negate 5", "negate(5)")], **options)
