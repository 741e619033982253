"""Write a sweep's tables, significance test, learning curves, figure and error browser."""

import argparse
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from xlsp.errors import require_extra
from xlsp.files import write_atomically


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("sweep", type=Path, help="a sweep's directory, or a directory of several")
    cli.add_argument("--out", type=Path, help="default: report/ in that directory")
    args = cli.parse_args()

    from xlsp.evaluation.browser import render_error_page
    from xlsp.evaluation.curves import build_curve_table, find_curves
    from xlsp.evaluation.results import find_runs
    from xlsp.evaluation.significance import build_significance_table
    from xlsp.evaluation.tables import build_development_table, build_test_table, select_best_ranks

    runs = find_runs(args.sweep, _list_planned_runs(args.sweep))
    output_directory = args.out or args.sweep / "report"
    output_directory.mkdir(parents=True, exist_ok=True)
    tables = {"table1": build_development_table(runs), "table2": build_test_table(runs)}
    tables["significance"] = build_significance_table(runs)
    if curves := find_curves(runs):
        tables["curves"] = build_curve_table(curves)
    for name, table in tables.items():
        texts = {"md": table.format_markdown(), "csv": table.format_csv()}
        texts["tex"] = table.format_latex()
        for suffix, text in texts.items():
            write_atomically(output_directory / f"{name}.{suffix}", text)
        print(texts["md"])
    ranks = select_best_ranks(runs).items()
    write_atomically(output_directory / "ranks.txt", "".join(f"{x} {y}\n" for x, y in ranks))
    write_atomically(output_directory / "errors.html", render_error_page(runs))
    for run in runs:
        if run.status != "finished":
            print(f"{run.status}: {run.directory}")
    print(f"The report is in {output_directory}")

    if curves:
        require_extra("report", "matplotlib", purpose="the plot of the learning curves")
        from xlsp.evaluation.curve_plot import plot_curves

        write_atomically(output_directory / "curves.png", plot_curves(curves))
    if any(run.cross_lingual for run in runs):
        require_extra("report", "matplotlib", "sklearn", "adjustText", purpose="the figure")
        from xlsp.evaluation.figure import plot_embeddings

        if image := plot_embeddings(runs):
            write_atomically(output_directory / "figure1.png", image)


def _list_planned_runs(sweep: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The directory and settings of every job that a sweep requested but that left no record."""
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from omegaconf import OmegaConf

    from xlsp.cli.train import build_run_name
    from xlsp.config import GROUPS, compose_config
    from xlsp.serialization.runs import RECORD

    def expand_override(override: Any) -> list[str]:
        if override.is_sweep_override():
            return [f"{override.get_key_element()}={x}" for x in override.sweep_string_iterator()]
        return [f"{override.get_key_element()}={override.get_value_element_as_str()}"]

    for plan in sweep.rglob("multirun.yaml"):
        task = list(OmegaConf.load(plan).hydra.overrides.task)
        overrides = OverridesParser.create().parse_overrides(task)
        if any(override.is_interval_sweep() for override in overrides):
            continue  # a sweeper chose the values as it ran
        for job in product(*map(expand_override, overrides)):
            if not ((directory := plan.parent / build_run_name(job)) / RECORD).exists():
                items = [x.lstrip("+") for x in job if not x.startswith("launcher=")]
                items = [re.sub(rf"^({'|'.join(GROUPS)})=", r"\1.name=", item) for item in items]
                config = compose_config(OmegaConf.to_container(OmegaConf.from_dotlist(items)))  # type: ignore[arg-type]
                yield directory, OmegaConf.to_container(config)  # type: ignore[misc]
