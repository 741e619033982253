"""The runs of a sweep, and the systems that they make up."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from xlsp.errors import XlspError
from xlsp.serialization import runs as run_files
from xlsp.settings import format_language

# Settings that distinguish the runs of one system, or change no result.
_REPLICATE_KEYS = {"lang", "seed", "fold", "device", "threads"}


@dataclass(frozen=True)
class Run:
    directory: Path
    settings: dict[str, Any]  # flat: "model.name", ...

    @cached_property
    def metrics(self) -> dict[str, dict[str, float]] | None:
        path = self.directory / run_files.METRICS
        return run_files.read_json(path) if path.exists() else None

    @property
    def status(self) -> str:
        if self.metrics is not None:
            return "finished"
        return "failed" if (self.directory / run_files.FAILURE).exists() else "missing"

    @property
    def model(self) -> str:
        return str(self.settings["model.name"])

    @property
    def lang(self) -> str:
        lang = self.settings["data.target"] or self.settings["lang"]
        return "+".join(map(format_language, lang if isinstance(lang, list) else [lang]))

    @property
    def split(self) -> str:
        """The split that the run is scored on."""
        tested = self.settings["data.name"] != "files" or self.settings["data.test"]
        return "test" if tested and self.settings["fold"] is None else "dev"

    @property
    def cross_lingual(self) -> bool:
        return bool(self.model == "paper" and self.settings["rank"] != 0)

    @property
    def is_joint(self) -> bool:
        """Whether it has a `data.target`, and trains on another language too."""
        lang, target = self.settings["lang"], self.settings["data.target"]
        codes = lang if isinstance(lang, list) else [lang]
        return bool(target) and set(map(format_language, codes)) != {target}

    @cached_property
    def predictions(self) -> list[dict[str, Any]]:
        path = self.directory / run_files.PREDICTIONS
        lines = path.read_bytes().splitlines() if self.metrics and path.exists() else []
        return [json.loads(line) for line in lines]


def find_runs(sweep: Path, planned: Iterable[tuple[Path, dict[str, Any]]]) -> list[Run]:
    """The runs that were started, and those that were planned but weren't."""
    settings = dict(planned)
    for path in sweep.rglob(run_files.RECORD):
        record = run_files.read_run_record(path.parent)
        settings[path.parent] = record["settings"] | record["removed_options"]
    runs = [Run(path, run_files.flatten_mapping(x)) for path, x in sorted(settings.items())]
    if not runs:
        raise XlspError(
            f"{sweep} has no runs: give the directory of a sweep (python -m xlsp.train -m)"
        )
    return runs


def group_by_system(runs: Sequence[Run], by_rank: bool = True) -> dict[str, list[Run]]:
    """Runs by the name of their system: the paper's name, and any other options that vary."""
    varying: set[str] = set()
    for name in {run.model for run in runs}:
        same = [run.settings for run in runs if run.model == name]
        varying |= {key for x in same for key in x if x[key] != same[0].get(key)}
    for key in (key for run in runs for key in run.settings if key.startswith("data.")):
        varying |= {key} if len({str(run.settings.get(key)) for run in runs}) > 1 else set()
    varying -= {*_REPLICATE_KEYS, "J", "rank", "data.target"}

    # The paper's system names show whether the rank is 0.
    ranked = {run.directory for run in runs if run.cross_lingual or run.model != "paper"}
    ranks = defaultdict(set)
    for run in runs:
        if by_rank and run.directory in ranked:
            ranks[run.model, run.lang].add(run.settings["rank"])
    several = {model for (model, _), found in ranks.items() if len(found) > 1}

    named = defaultdict(list)
    for run in sorted(runs, key=_get_sort_key):
        shows_rank = run.model in several and run.directory in ranked
        keys = ["lang"] * run.is_joint + ["rank"] * shows_rank + sorted(varying)
        options = [f"{key}={run.settings.get(key)}" for key in keys]
        named[" ".join([_get_system_name(run), *options])].append(run)
    return dict(named)


def _get_system_name(run: Run) -> str:
    model, J = run.model, run.settings["J"]
    if model != "paper":
        return {"generative": "HT-g"}.get(model, model)
    if J is None:
        return "HT-d (+o)" if run.cross_lingual else "HT-d"
    return f"HT-d (nn{'+o' * run.cross_lingual}) J={J}"


def _get_sort_key(run: Run) -> tuple[Any, ...]:
    model, J = run.model, run.settings["J"]
    rank = run.settings["rank"] or 0
    return model != "generative", model != "paper", J is not None, run.cross_lingual, J or 0, rank
