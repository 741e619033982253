"""`xlsp train`, and its run directory."""

import json
import resource
import shutil
import signal
from pathlib import Path

import pytest
from helpers import QUICK_ARGS, run_command, start_command
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator


def test_the_run_directory_has_metrics_predictions_and_events(sample_run):
    metrics = json.loads((sample_run / "metrics.json").read_text())
    records = [json.loads(x) for x in (sample_run / "predictions.jsonl").read_text().splitlines()]
    benchmark_metrics = {"exact_match", "accuracy", "precision", "recall", "f1"}
    assert set(metrics["test"]) == benchmark_metrics | {"coverage", "answered_accuracy"}
    assert {"id", "sentence", "gold", "predicted", "correct"} <= set(records[0])
    assert metrics["test"]["accuracy"] == pytest.approx(
        100 * sum(x["correct"] for x in records) / 23
    )
    assert "93 examples used, 0 left out" in (sample_run / "train.log").read_text()
    assert not (sample_run / "checkpoint.safetensors").exists()

    event_directory = sample_run / "tensorboard"
    tags = EventAccumulator(str(event_directory)).Reload().Tags()["tensors"]
    expected = {"train/loss", "train/gradient_norm", "train/sentences_per_second", "test/accuracy"}
    assert expected | {"_hparams_/session_start_info", "parses/0/text_summary"} <= set(tags)
    assert {path.parent for path in event_directory.rglob("events*")} == {
        event_directory
    }  # no nested run
    assert (
        next(event_directory.rglob("metadata.tsv"))
        .read_text()
        .startswith("unit\ttype\nCity -> capital(City)\tCity\n")
    )


def test_ctrl_c_ends_cleanly(tmp_path):
    with start_command("train", "data=sample", "optim.epochs=9999", cwd=tmp_path) as process:
        assert process.stderr.read(9).endswith(b"Training")
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate()
    assert (process.returncode, b"Traceback" in errors) == (130, False)
    assert b"hydra.run.dir=" in output


@pytest.mark.parametrize("max_bytes", [4_000, 100_000])
def test_a_full_disk_ends_cleanly_and_leaves_no_model(tmp_path, max_bytes):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))

    with start_command(
        "train",
        *QUICK_ARGS,
        "optim.epochs=10",
        "hydra.run.dir=run",
        cwd=tmp_path,
        preexec_fn=limit_file_size,
    ) as process:
        errors = process.communicate(timeout=120)[1].decode()
    assert (process.returncode, "Traceback" in errors) == (1, False), errors
    assert "File too large" in errors.splitlines()[-1]
    assert not [
        *tmp_path.rglob("model.json"),
        *tmp_path.rglob("metrics.json"),
        *tmp_path.rglob("*.partial"),
    ]


def test_runs_started_together_get_their_own_directorys(tmp_path):
    for process in [start_command("train", "J=-1", cwd=tmp_path) for _ in range(3)]:
        process.communicate()
    assert len(list(tmp_path.glob("outputs/*/failure.txt"))) == 3


def test_a_users_executor_decides_what_is_correct(tmp_path):
    Path(tmp_path, "executor.py").write_text(
        "def create_executor(answer):\n    return lambda form: answer\n"
    )
    Path(tmp_path, "train.tsv").write_text("go\tgo()\nstop\tstop()\n")
    Path(tmp_path, "test.tsv").write_text("wait\twait()\n")
    files = (
        "data=files",
        "data.train=train.tsv",
        "data.test=test.tsv",
        "lang=no",
        "hydra.run.dir=run",
    )
    run_command(
        "train",
        *QUICK_ARGS[1:],
        *files,
        "+data.executor={_target_:executor.create_executor,answer:1}",
        cwd=tmp_path,
    )
    scores = json.loads((tmp_path / "run" / "metrics.json").read_text())["test"]
    assert (scores["exact_match"], scores["accuracy"]) == (0, 100)
    evaluation = run_command(
        "evaluate",
        "run",
        "--executor",
        "{_target_: executor.create_executor, answer: 1}",
        cwd=tmp_path,
    )
    assert json.loads(evaluation.stdout)["accuracy"] == 100


def read_files(directory):
    paths = [directory, *directory.rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


@pytest.mark.parametrize("is_finished", [True, False])
def test_refused_reruns_change_nothing(sample_run, tmp_path, is_finished):
    directory = shutil.copytree(sample_run, tmp_path / "run")
    if not is_finished:
        (directory / "metrics.json").unlink()
        (directory / "train.log").unlink()
    expected = read_files(directory)
    if is_finished:  # the jobs of a sweep: other settings, invalid settings and the same settings
        args = "-m", "seed=1,-1,0", "hydra.sweep.dir=.", "hydra.sweep.subdir=run"
    else:
        args = "seed=1", "hydra.run.dir=run"
    args = "data=sample", "optim.min_steps=120", *args
    assert "differs in seed=0" in run_command("train", *args, status=1, cwd=tmp_path).stderr
    assert read_files(directory) == expected


def test_overwrite_starts_a_new_log_and_failures_before_training_are_cleared(sample_run, tmp_path):
    shutil.copytree(sample_run, tmp_path / "1")
    (tmp_path / "1" / "train.log").write_text("the old log\n")
    args = "-m", *QUICK_ARGS, "overwrite=true", "seed=0,1", "rank=9999,0", "hydra.sweep.dir=."
    run_command("train", *args, "hydra.sweep.subdir=${seed}", status=1, cwd=tmp_path)
    for directory in (tmp_path / "0", tmp_path / "1"):
        assert "rank=0" in (directory / ".hydra" / "overrides.yaml").read_text()
        assert (directory / "metrics.json").exists()
        assert not (directory / "failure.txt").exists()
    log = (tmp_path / "1" / "train.log").read_text()
    assert ("the old log" in log, "examples used" in log) == (False, True)
