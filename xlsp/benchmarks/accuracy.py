"""The accuracy suite: `model=best` on each public corpus, beside the published figures."""

import logging
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from xlsp.datasets.geoquery import RANKS
from xlsp.evaluation.table_formats import Table
from xlsp.serialization import runs

log = logging.getLogger(__name__)
LOG = "train.log"
STRUCTURAL_CATEGORIES = ("cp_recursion", "obj_pp_to_subj_pp", "pp_recursion")


class Task(NamedTuple):
    """A row of the table: the mean of `metrics` over a run for each of the `languages`."""

    title: str
    data: Mapping[str, str]
    published: str = ""
    languages: Sequence[str] = ("en",)
    metrics: Sequence[str] = ("exact_match",)

    def list_runs(
        self, directory: Path, seeds: Sequence[int]
    ) -> Iterator[tuple[Path, dict[str, Any]]]:
        """The directory and the options of each run."""
        for lang in self.languages:
            for seed in seeds:
                name = "-".join([*self.data.values(), lang, f"seed{seed}"])
                yield (
                    directory / name,
                    {"model": "best", "data": self.data, "lang": lang, "seed": seed},
                )


_OVERNIGHT = "about 80 by denotation, as the mean of 8 domains"
TASKS = {
    "funql": Task(
        "GeoQuery FunQL, mean of 8 languages, by execution",
        {"name": "geoquery"},
        "the paper: 82.0, on the same split",
        tuple(RANKS),
        ("accuracy",),
    ),
    "lambda": Task(
        "GeoQuery lambda calculus",
        {"name": "geoquery_lambda"},
        "Seq2Tree: 84.5, as the paper quotes it for English",
    ),
    "sql": Task("GeoQuery SQL, by execution", {"name": "geoquery_sql"}, metrics=("accuracy",)),
    "calendar": Task("Overnight calendar", {"name": "overnight", "split": "calendar"}, _OVERNIGHT),
    "blocks": Task("Overnight blocks", {"name": "overnight", "split": "blocks"}, _OVERNIGHT),
    "cogs": Task(
        "COGS generalization set",
        {"name": "cogs"},
        "LeAR: 97.7, LAGr: 82.3, both on the original forms, which have variables",
    ),
    "cogs_structural": Task(
        "COGS, its 3 structural categories",
        {"name": "cogs"},
        metrics=[f"accuracy.{category}" for category in STRUCTURAL_CATEGORIES],
    ),
    "top": Task("TOP English", {"name": "top"}),
    "mtop_en": Task("MTOP English, 859 training rows", {"name": "mtop"}),
    "mtop_th": Task("MTOP Thai, 859 training rows", {"name": "mtop"}, languages=("th",)),
    "mtop_json": Task("MTOP English as JSON tool calls", {"name": "mtop_json"}),
    "clinc": Task("CLINC, 20-shot, in-scope queries", {"name": "clinc"}),
}


def run_task(task: Task, directory: Path, seeds: Sequence[int], **options: Any) -> None:
    """Finished runs are skipped, and interrupted ones resume."""
    from xlsp.training.api import run  # slow to import, and not needed to print the table

    logger = logging.getLogger("xlsp")
    level = logger.level
    for path, settings in task.list_runs(directory, seeds):
        if not (path / runs.METRICS).exists():
            path.mkdir(parents=True, exist_ok=True)
            logger.addHandler(handler := logging.FileHandler(path / LOG, encoding="utf-8"))
            logger.setLevel(logging.INFO)
            try:
                start = time.monotonic()
                run(path, **settings | options)
                log.info("Trained and scored in %.0f s", time.monotonic() - start)
            finally:
                logger.removeHandler(handler)
                logger.setLevel(level)
                handler.close()


def build_table(tasks: Sequence[Task], directory: Path, seeds: Sequence[int]) -> Table:
    caption = "Test sets with model=best, in percent: exact match, unless the row says otherwise"
    header = ["corpus", "xlsp", "runs", "training rows left out", "seconds a run", "published"]
    return Table(caption, header, [_build_row(task, directory, seeds) for task in tasks])


def _build_row(task: Task, directory: Path, seeds: Sequence[int]) -> list[str]:
    """A row has a score only if all its runs are finished."""
    paths = [path for path, _ in task.list_runs(directory, seeds)]
    finished = [path for path in paths if (path / runs.METRICS).exists()]
    count = f"{len(finished)} of {len(paths)}"
    if finished != paths:
        return [task.title, "not run", count, "", "", task.published]
    metrics = [runs.read_json(path / runs.METRICS)["test"] for path in paths]
    score = fmean(x[name] for x in metrics for name in task.metrics)
    logs = [(path / LOG).read_text("utf-8") for path in paths if (path / LOG).exists()]
    counts = [x[0] for text in logs if (x := re.findall(r"(\d+) examples used, (\d+) left", text))]
    rates = [100 * int(omitted) / (int(used) + int(omitted)) for used, omitted in counts]
    seconds = [int(x) for text in logs for x in re.findall(r"and scored in (\d+) s", text)]
    costs = f"{max(rates):.1f}" if rates else "", f"{fmean(seconds):.0f}" if seconds else ""
    return [task.title, f"{score:.1f}", count, *costs, task.published]
