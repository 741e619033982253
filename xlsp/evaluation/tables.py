"""The paper's two tables, from our runs, beside the published figures."""

import csv
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev

from xlsp.datasets.geoquery import RANKS
from xlsp.evaluation.results import Run, group_by_system
from xlsp.evaluation.table_formats import Table

PUBLISHED = Path(__file__).with_name("published.csv")  # Table 2 of Zou & Lu (2018)
PUBLISHED_F = dict(zip(RANKS, (88.3, 85.8, 78.3, 81.7, 80.0, 88.3, 83.3, 76.7), strict=True))
MEASURES = {"accuracy": "Acc.", "f1": "F"}


def select_best_ranks(runs: Sequence[Run]) -> dict[str, int]:
    """For each language, the rank with the best development F. A tie goes to the smallest."""
    scores: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if run.split == "dev" and run.cross_lingual and run.settings["rank"] and run.metrics:
            scores[run.lang][run.settings["rank"]].append(run.metrics["dev"]["f1"])
    return {lang: max(sorted(x), key=lambda rank: mean(x[rank])) for lang, x in scores.items()}


def build_development_table(runs: Sequence[Run]) -> Table:
    """Development F by rank."""

    def format_ranks(ranks: dict[str, int]) -> list[str]:
        return [*(str(ranks.get(lang, "")) for lang in _list_languages(runs)), ""]

    dev, rows = [run for run in runs if run.split == "dev"], []
    for name, members in group_by_system(dev, by_rank=False).items():
        chosen = select_best_ranks(members)
        ranks = {run.settings["rank"] for run in members}
        for rank in sorted(ranks, key=lambda rank: (rank or 0, rank is None)):
            same = [run for run in members if run.settings["rank"] == rank]
            label = f"{name} rank={rank}" if rank or len(ranks) > 1 else name
            rows.append([label, "ours", *_format_cells(same, runs, "f1")])
        if chosen:
            rows.append([f"{name}: chosen rank", "ours", *format_ranks(chosen)])
    if _has_published_split(runs):
        rows.append(["chosen rank", "quoted", *format_ranks(RANKS)])
        rows.append(["F at that rank", "quoted", *_format_published(PUBLISHED_F, runs)])
    note = "" if dev else " This sweep has no development runs: add fold=0 to make some."
    caption = (
        "Table 1: F on held-out training data, in percent, as mean ± standard deviation over seeds."
    )
    return Table(caption + note, ["System", "Source", *_list_languages(runs), "Mean"], rows)


def build_test_table(runs: Sequence[Run]) -> Table:
    """Test accuracy and F. A system has a row for F only where that differs from its accuracy."""
    rows: list[list[str]] = []

    def add_rows(name: str, source: str, cells: dict[str, list[str]]) -> None:
        if cells["accuracy"] == cells["f1"]:
            rows.append([name, source, "Acc. = F", *cells["f1"]])
        else:
            rows.extend([name, source, MEASURES[key], *x] for key, x in cells.items() if any(x))

    if _has_published_split(runs):
        published = list(csv.DictReader(PUBLISHED.read_text("utf-8").splitlines()))
        for name in dict.fromkeys(row["system"] for row in published):
            own = [row for row in published if row["system"] == name]
            figures = {key: {x["lang"]: float(x[key]) for x in own if x[key]} for key in MEASURES}
            add_rows(name, "quoted", {x: _format_published(y, runs) for x, y in figures.items()})
    for name, members in group_by_system([run for run in runs if run.split == "test"]).items():
        add_rows(name, "ours", {key: _format_cells(members, runs, key) for key in MEASURES})
    caption = "Table 2: test results in percent, as mean ± standard deviation over seeds."
    if _has_published_split(runs):
        caption += " Quoted rows are from Zou & Lu (2018); † uses lambda calculus."
    return Table(caption, ["System", "Source", "Measure", *_list_languages(runs), "Mean"], rows)


def _list_languages(runs: Sequence[Run]) -> list[str]:
    found = {run.lang for run in runs}
    return [lang for lang in RANKS if lang in found] + sorted(found - set(RANKS))


def _has_published_split(runs: Sequence[Run]) -> bool:
    sources = {(run.settings["data.name"], run.settings["data.split"]) for run in runs}
    return ("geoquery", "standard") in sources


def _format_published(figures: dict[str, float], runs: Sequence[Run]) -> list[str]:
    found = [figures.get(lang) for lang in _list_languages(runs)]
    known = [figure for figure in found if figure is not None]
    overall = mean(known) if len(known) == len(found) else None
    return ["" if figure is None else f"{figure:.1f}" for figure in (*found, overall)]


def _format_cells(members: Sequence[Run], runs: Sequence[Run], measure: str) -> list[str]:
    """One cell a language, and their mean, over the seeds for which every run finished."""
    languages = _list_languages(runs)
    cells = [_format_cell([x for x in members if x.lang == lang], measure) for lang in languages]
    complete_seeds = {
        seed
        for seed in {run.settings["seed"] for run in members}
        if all(run.metrics for run in members if run.settings["seed"] == seed)
        and {run.lang for run in members if run.settings["seed"] == seed} == set(languages)
    }
    overall = [run for run in members if run.settings["seed"] in complete_seeds]
    return [*cells, _format_cell(overall, measure) if overall else "incomplete"]


def _format_cell(runs: Sequence[Run], measure: str) -> str:
    by_seed = defaultdict(list)
    for run in runs:
        if run.metrics and run.split in run.metrics:
            by_seed[run.settings["seed"]].append(run.metrics[run.split][measure])
    means = [mean(scores) for scores in by_seed.values()]
    unfinished = Counter(run.status for run in runs if run.metrics is None)
    notes = ", ".join(f"{count} {status}" for status, count in sorted(unfinished.items()))
    if not means:
        return notes or "missing"
    spread = f" ± {stdev(means):.1f}" if len(means) > 1 else ""
    return f"{mean(means):.1f}{spread}" + (f" ({notes})" if notes else "")
