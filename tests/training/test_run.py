"""`xlsp.run`, and resuming in its run directory."""

import logging
import shutil

import pytest
from helpers import QUICK, TRAINER_OPTIONS, have_same_weights
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.context import RequestContext
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams import api_pb2, backend_context, get_experiment

import xlsp
from xlsp.errors import XlspError
from xlsp.training import run_logger


@pytest.mark.parametrize("trainer", TRAINER_OPTIONS)
def test_an_interrupted_run_resumes_to_the_same_model(tmp_path, monkeypatch, caplog, trainer):
    options = {"data": "sample", "fold": 0, **TRAINER_OPTIONS[trainer]}
    expected = xlsp.run(tmp_path / "whole", **options)
    finish_iteration = run_logger.RunLogger.finish_iteration

    def interrupt_training(self, iteration):
        self.checkpoint_time = 0
        finish_iteration(self, iteration)
        if iteration == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(run_logger.RunLogger, "finish_iteration", interrupt_training)
    with pytest.raises(KeyboardInterrupt):
        xlsp.run(tmp_path / "interrupted", **options)
    with caplog.at_level(logging.INFO):
        assert xlsp.run(tmp_path / "interrupted", **options) == expected
    assert "Resuming after iteration 2" in caplog.text
    assert have_same_weights(
        *(xlsp.Parser.load(tmp_path / name) for name in ("whole", "interrupted"))
    )
    with pytest.raises(XlspError, match="differs in seed"):
        xlsp.run(tmp_path / "interrupted", seed=5, **options)


def test_one_model_for_several_languages_and_one_left_out(tmp_path):
    options = {"lang": "all", "optim": QUICK}
    metrics = xlsp.run(tmp_path / "all", data="sample", **options)
    assert set(metrics) == {"test", "test.en", "test.de", "test.zh", "test.es"}
    assert set(xlsp.run(tmp_path / "zero", data={"name": "sample", "target": "de"}, **options)) == {
        "test"
    }
    assert "hauptstadt" in xlsp.Parser.load(tmp_path / "all").vocabulary.word_ids
    assert "hauptstadt" not in xlsp.Parser.load(tmp_path / "zero").vocabulary.word_ids


OPTIONS = {"data": "sample", "J": None, "rank": 0, "optim": QUICK}


@pytest.fixture(scope="module")
def original_run(tmp_path_factory):
    """With a development set and unit vectors, which a run with `OPTIONS` alone lacks."""
    directory = tmp_path_factory.mktemp("original")
    xlsp.run(directory, **OPTIONS | {"fold": 0, "J": 0, "rank": 5})
    return directory


@pytest.fixture
def finished_run(original_run, tmp_path):
    return shutil.copytree(original_run, tmp_path / "run")


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def run_until_checkpoint(directory, **options):
    finish_iteration = run_logger.RunLogger.finish_iteration

    def interrupt_training(self, iteration):
        self.checkpoint_time = 0
        finish_iteration(self, iteration)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(run_logger.RunLogger, "finish_iteration", interrupt_training)
        with pytest.raises(KeyboardInterrupt):
            xlsp.run(directory, **OPTIONS | options)


def test_a_run_that_failed_before_training_does_not_block_its_directory(tmp_path):
    with pytest.raises(XlspError, match="rank=9999"):
        xlsp.run(tmp_path, **OPTIONS | {"rank": 9999})
    assert "test" in xlsp.run(tmp_path, **OPTIONS)


def test_an_interrupted_run_of_other_settings_is_refused_unchanged(tmp_path):
    run_until_checkpoint(tmp_path)
    expected = read_files(tmp_path)
    with pytest.raises(XlspError, match=r"differs in seed=0.*overwrite=true"):
        xlsp.run(tmp_path, seed=1, **OPTIONS)
    assert read_files(tmp_path) == expected


def test_overwrite_removes_the_old_run_and_no_other_file(finished_run):
    old_files = read_files(finished_run)
    names = "notes.txt", "model/README.md", "tensorboard/plot.png", ".draft.partial"
    user_files = {finished_run / name for name in names}
    for path in user_files:
        path.write_text("the user's")
    assert set(xlsp.run(finished_run, overwrite=True, **OPTIONS)) == {"test"}
    new_files = read_files(finished_run)
    assert user_files <= new_files.keys()
    assert [x.name for x, content in old_files.items() if new_files.get(x) == content] == [".lock"]
    xlsp.run(finished_run, **OPTIONS)  # overwrite is no part of the run's identity
    assert read_files(finished_run) == new_files


@pytest.mark.parametrize(
    "invalid",
    [
        {"J": -1},
        {"rank": 9999},
        {"data": {"name": "files", "train": "absent.tsv"}},
        {"model": {"vectors": "absent.txt"}},
        {"overwrite": "no"},
    ],
)
def test_overwrite_with_invalid_options_keeps_the_old_run(finished_run, invalid):
    expected = read_files(finished_run)
    with pytest.raises((XlspError, OSError)):
        xlsp.run(finished_run, **OPTIONS | {"overwrite": True} | invalid)
    assert read_files(finished_run) == expected


@pytest.mark.parametrize("name", ["run.json", "metrics.json"])
def test_another_programs_files_are_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(XlspError, match="choose another directory"):
        xlsp.run(tmp_path, overwrite=True, **OPTIONS)
    assert read_files(tmp_path) == {tmp_path / name: b"{}"}


def test_overwrite_replaces_a_run_once_for_each_job(tmp_path, monkeypatch, caplog):
    def get_rerun_log():
        caplog.clear()
        xlsp.run(tmp_path, overwrite=True, **OPTIONS)
        return caplog.text

    caplog.set_level(logging.INFO)
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    run_until_checkpoint(tmp_path)
    run_until_checkpoint(tmp_path, overwrite=True)
    assert "Resuming" not in caplog.text
    assert "Resuming after iteration 1" in get_rerun_log()
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    assert "Already finished" in get_rerun_log()
    monkeypatch.setenv("SLURM_JOB_ID", "2")
    assert "Already finished" not in get_rerun_log()


def test_the_hparams_table_has_the_columns_of_every_run(finished_run, tmp_path):
    xlsp.run(tmp_path / "other", lang=["en", "de"], **OPTIONS)
    multiplexer = EventMultiplexer().AddRunsFromDirectory(str(tmp_path)).Reload()
    provider = MultiplexerDataProvider(multiplexer, str(tmp_path))
    context = backend_context.Context(TBContext(data_provider=provider))
    request = api_pb2.GetExperimentRequest()
    table = get_experiment.Handler(RequestContext(), context, "", request).run()
    metrics = {metric.name.tag for metric in table.metric_infos}
    assert {"dev/accuracy", "test/accuracy", "test.de/accuracy"} <= metrics
    assert {x.name for x in table.hparam_infos if x.differs} == {"J", "fold", "lang", "rank"}
