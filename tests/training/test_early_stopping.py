"""Early stopping, against the scores of a run that trains for all its epochs."""

import pytest
from helpers import TRAINER_OPTIONS, have_same_weights

import xlsp
from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus
from xlsp.errors import XlspError
from xlsp.training import early_stopping, run_logger
from xlsp.training.callbacks import ProgressCallback
from xlsp.training.fit import fit_parser

PAIRS = [("3 plus 4", "add(3, 4)"), ("add 1 and 2", "add(1, 2)"), ("negate 5", "negate(5)")]


class WeightRecorder(ProgressCallback):
    def __init__(self):
        super().__init__(progress=False)
        self.weights = []

    def finish_iteration(self, iteration):
        self.weights.append({k: x.clone() for k, x in self.model.scorer.state_dict().items()})


@pytest.fixture
def accuracies(monkeypatch):
    """A mock's development accuracies, one consumed in each epoch. The second is the best."""
    values = [10.0, 50.0, 40.0, 30.0, 99.0]
    monkeypatch.setattr(early_stopping, "compute_metrics", lambda _: {"accuracy": values.pop(0)})
    return values


@pytest.mark.parametrize("trainer", ["adamw", "paper", "generative"])
def test_training_stops_and_keeps_the_best_epochs_weights(trainer, accuracies):
    options, weights = TRAINER_OPTIONS[trainer], []
    for epochs in (None, 2):
        optim = options["optim"] | {"epochs": 5, "early_stopping_epochs": epochs}
        settings = create_settings(data="sample", fold=0, rank=0, **options | {"optim": optim})
        parser = fit_parser(load_corpus(settings), settings, recorder := WeightRecorder())
        weights.append(recorder.weights)
    assert len(weights[0]) >= 5
    assert len(weights[1]) == 4
    actual = parser.model.scorer.state_dict()
    assert all(actual[name].equal(tensor) for name, tensor in weights[0][1].items())
    assert not all(actual[name].equal(tensor) for name, tensor in weights[0][3].items())


def test_a_run_that_is_interrupted_in_every_epoch_selects_the_same_weights(
    tmp_path, monkeypatch, accuracies
):
    optim = {"epochs": 5, "min_steps": 0, "early_stopping_epochs": 2}
    options = {"data": "sample", "fold": 0, "rank": 0, "optim": optim}
    accuracies[:] = accuracies[:4] * 2
    expected = xlsp.fit(progress=False, **options)
    finish_iteration = run_logger.RunLogger.finish_iteration

    def interrupt_training(self, iteration):
        self.checkpoint_time, self.dev = 0, []
        finish_iteration(self, iteration)
        raise KeyboardInterrupt

    monkeypatch.setattr(run_logger.RunLogger, "finish_iteration", interrupt_training)
    for _ in range(4):
        with pytest.raises(KeyboardInterrupt):
            xlsp.run(tmp_path, **options)
    with pytest.raises(XlspError, match="early_stopping_epochs=2"):
        xlsp.run(tmp_path, **options | {"optim": optim | {"early_stopping_epochs": None}})
    xlsp.run(tmp_path, **options)
    assert have_same_weights(expected, xlsp.Parser.load(tmp_path))


def test_training_continues_while_correct_forms_gain_probability(quick_fit):
    optim = {"epochs": 30, "early_stopping_epochs": 2}
    parser = quick_fit(PAIRS, dev_pairs=[("negate 8", "negate(8)")], optim=optim)
    assert parser.parse("negate 9").probability > 0.95


def test_a_development_set_is_required(quick_fit):
    with pytest.raises(XlspError, match="early_stopping_epochs needs a development set"):
        quick_fit(PAIRS, optim={"early_stopping_epochs": 2})
