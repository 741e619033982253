"""A report's tables, significance test, learning curves and error page."""

import json
import re

import numpy as np
import pytest
from omegaconf import OmegaConf
from scipy.stats import binom

from xlsp.config import compose_config
from xlsp.evaluation.browser import render_error_page
from xlsp.evaluation.curve_plot import plot_curves
from xlsp.evaluation.curves import build_curve_table, find_curves
from xlsp.evaluation.results import Run, find_runs
from xlsp.evaluation.significance import run_paired_bootstrap
from xlsp.evaluation.table_formats import Table
from xlsp.evaluation.tables import build_development_table, build_test_table, select_best_ranks
from xlsp.serialization.migrations import FORMAT
from xlsp.serialization.runs import flatten_mapping


def write_fake_run(tmp_path, score, records=(), **options):
    settings, directory = (
        OmegaConf.to_container(compose_config(options)),
        tmp_path / str(len(list(tmp_path.iterdir()))),
    )
    directory.mkdir()
    (directory / "run.json").write_text(json.dumps({"format": FORMAT, "settings": settings}))
    split = Run(directory, flatten_mapping(settings)).split
    if score is None:
        (directory / "failure.txt").touch()
    else:
        (directory / "metrics.json").write_text(
            json.dumps({split: {"accuracy": score, "f1": score}})
        )
        (directory / "predictions.jsonl").write_text("".join(json.dumps(x) + "\n" for x in records))


def test_tables_give_mean_spread_failures_and_quoted_rows(tmp_path):
    for lang, seed, score in [("en", 0, 80), ("en", 1, 84), ("de", 0, 70), ("de", 1, None)]:
        write_fake_run(tmp_path, score, lang=lang, seed=seed, J=None, rank=0)
    for rank, dev, test in [(10, 60, 99), (20, 65, 50)]:
        write_fake_run(tmp_path, dev, rank=rank, fold=0)
        write_fake_run(tmp_path, test, rank=rank)
    runs = find_runs(tmp_path, [])
    rows = build_test_table(runs).rows
    assert ["HT-d", "ours", "Acc. = F", "82.0 ± 2.8", "70.0 (1 failed)", "75.0"] in rows
    assert ["Wasp", "quoted", "Acc.", "71.1", "65.7", "68.4"] in rows
    assert ["HT-d (nn+o) J=2 rank=10", "ours", "Acc. = F", "99.0", "missing", "incomplete"] in rows
    assert select_best_ranks(runs) == {"en": 20}
    assert ["HT-d (nn+o) J=2: chosen rank", "ours", "20", "", ""] in build_development_table(
        runs
    ).rows


def test_the_bootstrap_separates_gains_from_seed_variance():
    rng = np.random.default_rng(0)
    gains = (rng.random((3, 400)) < 0.1).astype(float)
    result = run_paired_bootstrap([gains[:1]])
    error = 1.96 * gains[0].std() / 20  # the normal approximation
    assert (result.low, result.high) == pytest.approx(
        (result.mean - error, result.mean + error), abs=0.004
    )
    assert run_paired_bootstrap([gains]).p < 0.001
    assert run_paired_bootstrap([gains * [[2], [-1], [0]]]).p > 0.2
    assert run_paired_bootstrap([gains * 0]).p == 1


def test_text_is_escaped_in_tables_and_in_the_page(tmp_path):
    table = Table("c", ["h"], [["=cmd|<b>\\input{x}_%"]])
    assert table.format_csv().splitlines()[1].startswith("'=cmd")
    assert r"=cmd\|\<b\>\\input" in table.format_markdown()
    assert r"\textbackslash{}input\{x\}\_\%" in table.format_latex()
    untrusted = "</script><img src=x onerror=alert(1)>"
    record = {
        "id": 1,
        "sentence": untrusted,
        "gold": f"f('{untrusted}')",
        "predicted": None,
        "correct": False,
    }
    write_fake_run(tmp_path, 0, [record])
    page = render_error_page(find_runs(tmp_path, []))
    assert ("onerror" in page, "<img" in page, page.count("</script>")) == (True, False, 1)


def write_curve_run(tmp_path, correct_count, shots, model="best", **options):
    """Of 100 questions, the first `correct_count` are correct. With None, the run failed."""
    records = [{"gold": "f", "correct": i < (correct_count or 0)} for i in range(100)]
    data = {"target": "de", "shots": shots}
    write_fake_run(tmp_path, correct_count, records, data=data, model=model, **options)


def test_curves_recognize_conditions_and_pair_their_gains(tmp_path):
    for seed in (0, 1):
        write_curve_run(tmp_path, 50, 25, lang="de", rank=0, seed=seed)
        write_curve_run(tmp_path, 50, 25, lang=["de"], seed=seed)
        write_curve_run(tmp_path, 60, 25, lang="all", seed=seed)
        write_curve_run(tmp_path, (80, None)[seed], 100, lang="all", seed=seed)
    write_curve_run(tmp_path, 100, 25, {"name": "best", "encoder": "e"}, lang="all")
    write_fake_run(tmp_path, 90, lang="de", model="best")  # no part of a curve
    curves = find_curves(runs := find_runs(tmp_path, []))
    table = build_curve_table(curves)
    cells = {condition: rest for _, _, condition, *rest in table.rows}
    assert table.header[3:] == ["25", "100"]
    means = {"alone": 50, "SVD embeddings": 50, "joint training": 60, "pretrained encoder": 100}
    means |= {"SVD embeddings: gain": 0, "joint training: gain": 10, "pretrained encoder: gain": 50}
    assert cells.keys() == means.keys()
    for condition, mean in means.items():
        figures = list(map(float, re.findall(r"[\d.]+", cells[condition][0])))
        assert figures == pytest.approx([mean, *binom.interval(0.95, 100, mean / 100)], abs=1)
        assert figures[0] == mean
    assert re.fullmatch(r"80\.0 \(.*\) \(1 failed\)", cells["joint training"][1])
    assert sum(row[1] == "ours" for row in build_test_table(runs).rows) == 6
    assert plot_curves(curves).startswith(b"\x89PNG")


def test_curves_with_other_options_or_folds_stay_apart(tmp_path):
    write_curve_run(tmp_path, 60, 25, lang="en")
    write_curve_run(tmp_path, 70, 25, lang="all")
    write_curve_run(tmp_path, 80, 25, lang="all", fold=0)
    assert [(x.task, x.model) for x in find_curves(find_runs(tmp_path, []))] == [
        ("de, dev fold=0", "best"),
        ("de, test fold=None", "best lang=en"),
        ("de, test fold=None", "best lang=all"),
    ]
