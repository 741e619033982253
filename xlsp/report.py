"""Write a sweep's tables, significance test, figure and error browser."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from xlsp.command import finish
from xlsp.errors import require_extra
from xlsp.files import write_whole


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("sweep", type=Path, help="a sweep's folder, or a folder of several")
    flags.add_argument("--out", type=Path, help="default: report/ in that folder")
    args = flags.parse_args()

    from xlsp.reporting.browser import error_page
    from xlsp.reporting.results import find_runs
    from xlsp.reporting.significance import significance
    from xlsp.reporting.tables import chosen_ranks, table_1, table_2

    runs = find_runs(args.sweep, _planned(args.sweep))
    out = args.out or args.sweep / "report"
    out.mkdir(parents=True, exist_ok=True)
    tables = {"table1": table_1(runs), "table2": table_2(runs), "significance": significance(runs)}
    for name, table in tables.items():
        for suffix, text in (
            ("md", table.markdown()),
            ("csv", table.csv()),
            ("tex", table.latex()),
        ):
            write_whole(out / f"{name}.{suffix}", text)
        print(table.markdown())
    write_whole(
        out / "ranks.txt", "".join(f"{x} {rank}\n" for x, rank in chosen_ranks(runs).items())
    )
    write_whole(out / "errors.html", error_page(runs))
    for run in runs:
        if run.status != "finished":
            print(f"{run.status}: {run.folder}")
    print(f"The report is in {out}")

    if any(run.cross_lingual for run in runs):
        require_extra("report", "matplotlib", "sklearn", "adjustText", purpose="the figure")
        from xlsp.reporting.figure import embedding_figure

        if image := embedding_figure(runs):
            write_whole(out / "figure1.png", image)


def _planned(sweep: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The folder and settings of every job that a sweep's command asked for but that left none."""
    from itertools import product

    from hydra.core.override_parser.overrides_parser import OverridesParser
    from omegaconf import OmegaConf

    from xlsp.runs import RECORD
    from xlsp.settings import GROUPS, compose
    from xlsp.train import run_name

    for plan in sweep.rglob("multirun.yaml"):
        given = OverridesParser.create().parse_overrides(
            list(OmegaConf.load(plan).hydra.overrides.task)
        )
        if any(x.is_interval_sweep() for x in given):
            continue  # a sweeper chose the values as it went
        choices = [
            [
                f"{x.get_key_element()}={value}"
                for value in (
                    x.sweep_string_iterator()
                    if x.is_sweep_override()
                    else [x.get_value_element_as_str()]
                )
            ]
            for x in given
        ]
        for overrides in product(*choices):
            folder = plan.parent / run_name(overrides)
            if not (folder / RECORD).exists():
                dotted = [
                    x.replace("=", ".name=", 1) if x.partition("=")[0] in GROUPS else x
                    for x in overrides
                ]
                options = OmegaConf.from_dotlist(
                    [x.lstrip("+") for x in dotted if not x.startswith("launcher=")]
                )
                yield folder, OmegaConf.to_container(compose(OmegaConf.to_container(options)))  # type: ignore[misc, arg-type]


if __name__ == "__main__":
    finish(main)
