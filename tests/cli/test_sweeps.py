"""Sweeps through Hydra's launchers, and their reports."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import QUICK_ARGS, build_environment, run_command
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from xlsp.cli.report import _list_planned_runs
from xlsp.cli.train import build_run_name

GRID = ["-m", *QUICK_ARGS, "lang=en,de", "rank=0,5", "seed=0,1"]


def read_test_table(sweep):
    return list(csv.reader((sweep / "report" / "table2.csv").read_text("utf-8-sig").splitlines()))


def read_results(sweep):
    patterns = "*/metrics.json", "*/predictions.jsonl", "*/model/weights-*"
    return {x.relative_to(sweep): x.read_bytes() for y in patterns for x in sweep.glob(y)}


def test_a_killed_sweep_started_again_gives_the_same_results(tmp_path):
    run_command("train", *GRID, "hydra.sweep.dir=whole", cwd=tmp_path)

    null_streams = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(
        [sys.executable, "-m", "xlsp.train", *GRID],
        cwd=tmp_path,
        env=build_environment(),
        **null_streams,
    ) as sweep:
        while len(list(tmp_path.glob("outputs/*/*/metrics.json"))) < 3 and sweep.poll() is None:
            time.sleep(0.02)
        os.kill(sweep.pid, signal.SIGKILL)
    [directory] = tmp_path.glob("outputs/*")
    run_command("report", directory)
    assert read_test_table(directory)[1][-2:] == ["2 missing", "incomplete"]

    assert run_command("train", *GRID, cwd=tmp_path).stdout.count("Already finished") >= 3
    run_command("report", directory)
    assert read_results(directory) == read_results(tmp_path / "whole") != {}
    assert "incomplete" not in str(read_test_table(directory))
    assert (directory / "report/figure1.png").read_bytes().startswith(b"\x89PNG")
    assert [row[0] for row in read_test_table(directory)[1:]] == [
        "HT-d (nn) J=2",
        "HT-d (nn+o) J=2",
    ]


@pytest.mark.parametrize("launcher", [None, "joblib", "ray", "submitit"])
def test_a_failed_job_logs_its_error_and_stops_no_other(tmp_path, launcher):
    overrides = [f"launcher={launcher}"] if launcher else []
    env = {} if launcher else None
    if launcher == "ray":
        if sys.version_info >= (3, 15):
            pytest.skip("Ray has no build for this Python")
        env = {"HOME": str(tmp_path), "RAY_worker_niceness": "0"}  # Ray writes a token in HOME
        overrides.append("+hydra.launcher.ray.init.num_cpus=1")
    args = ["-m", *overrides, *QUICK_ARGS, "fold=0", "J=-1,0", "hydra.sweep.dir=sweep"]
    result = run_command("train", *args, status=1, cwd=tmp_path, env=env)
    assert "J must be" in result.stderr
    [failed], [finished] = (
        list(tmp_path.glob(f"sweep/*/{name}")) for name in ("failure.txt", "metrics.json")
    )
    assert "J must be" in failed.with_name("train.log").read_text()
    assert set(json.loads(finished.read_text())) == {"dev"}
    assert (
        "train/dev_accuracy"
        in EventAccumulator(str(finished.with_name("tensorboard"))).Reload().Tags()["tensors"]
    )


def test_the_slurm_config_composes():
    assert "SlurmLauncher" in run_command("train", "launcher=slurm", "--cfg", "hydra").stdout


SLURM_MOCKS = {
    "sbatch": """
        export SLURM_JOB_ID=7 SLURM_RESTART_COUNT=0
        (bash "$1"; [ -e requeued ] && SLURM_RESTART_COUNT=1 bash "$1"; touch ended) >job.log 2>&1 &
        echo Submitted batch job 7""",
    "srun": 'shift 5; exec "$@"',
    "scontrol": 'echo "$@" > requeued',
    "sacct": "echo 'JobID|State'; [ -e ended ] && echo '7|COMPLETED' || echo '7|RUNNING'",
}
TIMEOUT_EXECUTOR = """
import os, signal
from xlsp.training import run_logger

def create_executor():
    run_logger.CHECKPOINT_SECONDS = 0
    def execute(form):
        has_checkpoint = os.path.exists("run/checkpoint.safetensors")
        if has_checkpoint and os.environ["SLURM_RESTART_COUNT"] == "0":
            signal.raise_signal(signal.SIGUSR2)  # Slurm's warning of a timeout
        return form
    return execute
"""


def test_a_slurm_job_that_times_out_is_requeued_and_resumes(sample_run, tmp_path):
    shutil.copytree(sample_run, tmp_path / "run")
    (tmp_path / "executor.py").write_text(TIMEOUT_EXECUTOR)
    for name, script in SLURM_MOCKS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    run_command(
        "train",
        *("hydra.mode=MULTIRUN", "launcher=slurm", *QUICK_ARGS, "fold=0", "overwrite=true"),
        "hydra.launcher.timeout_min=5",  # under 10, submitit takes every signal for a timeout
        "+data.executor={_target_:executor.create_executor}",
        *("hydra.sweep.dir=.", "hydra.sweep.subdir=run"),
        cwd=tmp_path,
        env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
    )
    assert (tmp_path / "requeued").read_text() == "requeue 7\n"
    assert "this job is timed-out" in (tmp_path / "job.log").read_text()
    assert "#SBATCH --requeue" in (tmp_path / ".submitit/7/7_submission.sh").read_text()
    assert "Resuming after iteration 1" in (tmp_path / "run/train.log").read_text()
    assert set(json.loads((tmp_path / "run/metrics.json").read_text())) == {"dev"}


def test_a_job_returns_the_development_accuracy(tmp_path):
    Path(tmp_path, "spy.py").write_text(
        "from hydra.experimental.callback import Callback\n"
        "class Spy(Callback):\n"
        "    def on_job_end(self, config, job_return, **_): print('got', job_return.return_value)\n"
    )
    args = "-m", *QUICK_ARGS, "fold=null,0", "+hydra.callbacks.spy._target_=spy.Spy"
    returned = [
        x[4:]
        for x in run_command("train", *args, cwd=tmp_path).stdout.splitlines()
        if x.startswith("got ")
    ]
    [dev] = (
        json.loads(x.read_text())["dev"] for x in tmp_path.glob("outputs/*/*fold-0*/metrics.json")
    )
    assert returned == ["None", str(dev["accuracy"])]


def test_directory_names_are_safe_and_distinct():
    names = [
        build_run_name([f"data.train={path}", "J=2"]) for path in ("../a/b", "../a-b", "x" * 999)
    ]
    assert len(set(names)) == 3
    assert all(len(name) < 100 and not set(name) & set("/=") for name in names)


def test_overwrite_is_no_part_of_a_jobs_directory_name_or_settings(tmp_path):
    (tmp_path / "multirun.yaml").write_text("hydra: {overrides: {task: [J=2, overwrite=true]}}")
    [(directory, settings)] = _list_planned_runs(tmp_path)
    assert (directory.name, "overwrite" in settings) == (build_run_name(["J=2"]), False)
