"""Training each model, and its reproducibility."""

from dataclasses import replace
from itertools import pairwise

import pytest
import torch
from helpers import DEVICES, TRAINER_OPTIONS, have_same_weights

import xlsp
from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus
from xlsp.errors import XlspError
from xlsp.evaluation.metrics import compute_metrics, predict_examples
from xlsp.training.callbacks import ProgressCallback
from xlsp.training.fit import fit_parser


class LossRecorder(ProgressCallback):
    def __init__(self):
        super().__init__(progress=False)
        self.losses = []

    def record_step(self, metrics):
        self.losses.append(metrics.loss)


def save_and_read_files(parser, directory):
    parser.save(directory)
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize("trainer", TRAINER_OPTIONS)
def test_the_test_split_changes_nothing_in_the_model(tmp_path, trainer):
    settings = create_settings(data="sample", **TRAINER_OPTIONS[trainer])
    corpus = load_corpus(settings)
    term = corpus.notation.parse_form("novel(form('atlantis'))")
    other = replace(
        corpus, test=[x._replace(sentence="novel atlantis", term=term) for x in corpus.test]
    )
    models = [
        save_and_read_files(fit_parser(x, settings, LossRecorder()), tmp_path / str(i))
        for i, x in enumerate((corpus, other))
    ]
    assert models[0] == models[1]


def test_a_seed_is_reproducible_and_preserves_the_callers_random_state(quick_fit):
    state = torch.get_rng_state()
    first = quick_fit(seed=1)
    assert torch.get_rng_state().equal(state)
    assert have_same_weights(first, quick_fit(seed=1))
    assert not have_same_weights(first, quick_fit(seed=2))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "options",
    [
        {"J": None, "rank": 0, "optim": {"name": "paper", "iterations": 30}},
        {"J": 1, "lang": "zh", "optim": {"min_steps": 80}},
        {"model": "generative", "lang": "es"},
        {"model": "best", "lang": "de", "optim": {"min_steps": 80}},
    ],
    ids=["ht-d", "nn+o", "ht-g", "best"],
)
def test_each_model_learns_the_sample_and_moves_between_devices(
    quick_fit, tmp_path, options, device
):
    quick_fit(device=device, **options).save(tmp_path)
    corpus = load_corpus(create_settings(data="sample"))
    test = [x for x in corpus.test if x.lang == options.get("lang", "en")]
    for other in DEVICES:
        assert (
            compute_metrics(predict_examples(xlsp.Parser.load(tmp_path, other), test))["accuracy"]
            > 75
        )


def test_em_never_lowers_the_likelihood():
    settings = create_settings(
        data="sample", model="generative", optim={"iterations": 8, "smoothing": 0}
    )
    fit_parser(load_corpus(settings), settings, callback := LossRecorder())
    assert all(later < earlier + 1e-4 for earlier, later in pairwise(callback.losses))
    assert callback.losses[-1] < callback.losses[0] / 2


def test_the_second_stage_freezes_the_linear_part(quick_fit):
    linear, both = (quick_fit(J=J, optim={"name": "paper"}).model.scorer for J in (None, 1))
    assert both.emission.equal(linear.emission)
    assert both.window.output.weight.abs().sum() > 0


def test_a_loss_that_is_not_finite_stops_the_run(quick_fit):
    with pytest.raises(XlspError, match="diverged"):
        quick_fit(optim={"table_lr": 1e38})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lang": "xx"}, "lang must be one of en, de, zh, es, not 'xx'"),
        ({"J": -1}, "J must be from 0"),
        ({"J": "wide"}, "J: "),
        ({"rank": 500}, "more than this data allows, which is 38"),
        ({"rnak": 3}, "rnak"),
        ({"fold": 5}, "fold must be from 0 to 4"),
        ({"device": "cuda:99"}, "no such GPU"),
        ({"device": "tpu"}, "device must be"),
        ({"model": "huge"}, "model must be one of"),
        ({"model": {"trigger_bonus": 2}}, "model.trigger_bonus needs model=best"),
        ({"model": {"rare_margin": -1}}, "model.rare_margin must be from 0"),
        ({"data": "files"}, "needs data.train"),
        ({"data": {"name": "sample", "split": "tmcd"}}, "data.split must be one of standard,"),
    ],
)
def test_bad_options_are_refused(quick_fit, options, message):
    with pytest.raises(XlspError, match=message):
        quick_fit(**options)
