"""The accuracy suite's runs and table."""

import json
import sys

from helpers import QUICK

from xlsp.benchmarks import accuracy
from xlsp.cli import suite


def test_the_table_has_the_mean_of_finished_runs_only(tmp_path, monkeypatch, capsys):
    scores = {
        f"accuracy.{x}": y
        for x, y in zip(accuracy.STRUCTURAL_CATEGORIES, (10, 20, 60), strict=True)
    }
    for name in ("cogs-en-seed0", "geoquery-en-seed0"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "metrics.json").write_text(json.dumps({"test": scores}))
    options = ["--no-train", "--only", "cogs_structural", "funql"]
    monkeypatch.setattr(sys, "argv", ["suite", str(tmp_path), *options])
    assert suite.main() == 0
    *_, cogs, funql = capsys.readouterr().out.splitlines()
    assert "| 30.0 | 1 of 1 |" in cogs
    assert "| not run | 1 of 8 |" in funql


def test_a_task_is_trained_once_and_its_row_has_its_score(tmp_path):
    (path := tmp_path / "a.tsv").write_text("go left\tgo(left)\nstop\tstop()\n")
    task = accuracy.Task("moves", {"name": "files"})
    data = {"name": "files", "train": str(path), "test": str(path)}
    accuracy.run_task(task, tmp_path, [0], data=data, optim=QUICK, model="paper")
    accuracy.run_task(task, tmp_path, [0], data="no such data")
    metrics = json.loads((tmp_path / "files-en-seed0" / "metrics.json").read_text())
    [row] = accuracy.build_table([task], tmp_path, [0]).rows
    assert row[:4] == ["moves", f"{metrics['test']['exact_match']:.1f}", "1 of 1", "0.0"]
