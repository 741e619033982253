"""Learning curves: a target language's accuracy by `data.shots`, for each kind of transfer."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xlsp.datasets.corpus import OUT_OF_SCOPE
from xlsp.evaluation.results import Run
from xlsp.evaluation.significance import Estimate, run_paired_bootstrap
from xlsp.evaluation.table_formats import Table

CONDITIONS = ALONE, EMBEDDINGS, JOINT, PRETRAINED = (
    "alone", "SVD embeddings", "joint training", "pretrained encoder",
)  # fmt: skip
_TASK_KEYS = "data.name", "data.split", "data.train", "data.test", "folds", "fold"
_POINT_KEYS = {"data.shots", "seed", "device", "threads"}  # they vary within a curve


class Curve(NamedTuple):
    task: str  # the curves of one task are scored on the same examples
    condition: str
    model: str  # with the options that differ from those of the condition's other curves
    runs: list[Run]

    @property
    def sizes(self) -> list[int]:
        return sorted({run.settings["data.shots"] for run in self.runs})

    def select_runs(self, size: int) -> list[Run]:
        return [run for run in self.runs if run.settings["data.shots"] == size]

    def collect_scores(self, size: int) -> dict[int, list[float]]:
        """For each seed whose run finished, 100 or 0 for each scored example."""
        return {
            run.settings["seed"]: [
                100.0 * x["correct"] for x in run.predictions if x["gold"] != OUT_OF_SCOPE.head
            ]
            for run in self.select_runs(size)
            if run.predictions
        }

    def estimate_accuracy(self, size: int) -> Estimate | None:
        scores = list(self.collect_scores(size).values())
        return run_paired_bootstrap([np.array(scores)]) if scores else None

    def estimate_gain(self, baseline: Curve, size: int) -> Estimate | None:
        own, other = self.collect_scores(size), baseline.collect_scores(size)
        gains = [np.subtract(own[seed], other[seed]) for seed in sorted(own.keys() & other.keys())]
        return run_paired_bootstrap([np.array(gains)]) if gains else None


def find_curves(runs: Sequence[Run]) -> list[Curve]:
    """The curves of the `runs` that have a `data.target`, by task, model and condition."""
    runs = [run for run in runs if run.settings["data.target"]]
    task_keys = [key for key in _list_varying_keys(runs) if key in _TASK_KEYS]
    groups = defaultdict(list)
    for run in runs:
        task = " ".join([f"{run.lang}, {run.split}", *_format_options(run, task_keys)])
        groups[task, run.model, CONDITIONS.index(_get_condition(run))].append(run)
    curves: dict[tuple[str, str, str], list[Run]] = defaultdict(list)
    for (task, model, condition), members in sorted(groups.items()):
        keys = [key for key in _list_varying_keys(members) if key not in _POINT_KEYS]
        for run in members:
            name = " ".join([model, *_format_options(run, keys)])
            curves[task, CONDITIONS[condition], name].append(run)
    return [Curve(*key, members) for key, members in curves.items()]


def build_curve_table(curves: Sequence[Curve]) -> Table:
    sizes, rows = sorted({size for curve in curves for size in curve.sizes}), []
    for curve in curves:
        cells = [_format_accuracy(curve, size) for size in sizes]
        rows.append([curve.task, curve.model, curve.condition, *cells])
        if baseline := _find_baseline(curve, curves):
            cells = [_format_estimate(curve.estimate_gain(baseline, x), "+.1f") for x in sizes]
            rows.append([curve.task, curve.model, f"{curve.condition}: gain", *cells])
    seed_count = len({run.settings["seed"] for curve in curves for run in curve.runs})
    caption = (
        "Accuracy in percent by the number of target examples, with 95% intervals by a bootstrap "
        f"over questions and seeds (n = {seed_count}). A gain is over training alone, and paired."
    )
    return Table(caption, ["Target", "Model", "Condition", *map(str, sizes)], rows)


def _get_condition(run: Run) -> str:
    if run.settings.get("model.encoder"):
        return PRETRAINED
    if run.is_joint:
        return JOINT
    has_embeddings = run.settings["rank"] != 0 and run.model != "generative"
    return EMBEDDINGS if has_embeddings else ALONE


def _find_baseline(curve: Curve, curves: Sequence[Curve]) -> Curve | None:
    """The task's curve of the same model alone, or else its only curve alone."""
    alone = [x for x in curves if x.task == curve.task and x.condition == ALONE]
    alone = [x for x in alone if x.model == curve.model] or alone
    return alone[0] if len(alone) == 1 and curve.condition != ALONE else None


def _list_varying_keys(runs: Sequence[Run]) -> list[str]:
    keys = sorted({key for run in runs for key in run.settings})
    return [key for key in keys if len({str(run.settings.get(key)) for run in runs}) > 1]


def _format_options(run: Run, keys: Sequence[str]) -> list[str]:
    return [f"{key}={run.settings.get(key)}" for key in keys]


def _format_accuracy(curve: Curve, size: int) -> str:
    unfinished = Counter(run.status for run in curve.select_runs(size) if run.metrics is None)
    notes = [f"({count} {status})" for status, count in sorted(unfinished.items())]
    return " ".join([_format_estimate(curve.estimate_accuracy(size), ".1f"), *notes]).strip()


def _format_estimate(estimate: Estimate | None, spec: str) -> str:
    if estimate is None:
        return ""
    return f"{estimate.mean:{spec}} ({estimate.low:{spec}}, {estimate.high:{spec}})"
