"""The list of measurements. Each starts a process, so this module needs no torch."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import NamedTuple

from xlsp.errors import XlspError, require_extra

GROUPS = ("start", "gradient", "default", "best", "multilingual", "growth", "lexicon", "service")
_PARSING_SCRIPT = str(Path(__file__).with_name("parsing.py"))
_PARSING_MEASURES = {
    "measure_bulk_rate": ("distinct sentences in bulk", "sentences/s"),
    "measure_latency": ("one sentence, median", "ms"),
    "measure_long_latency": ("a sentence of 120 words, median", "ms"),
}


class Result(NamedTuple):
    operation: str
    value: float
    unit: str
    peak_mb: int
    baseline: float | None = None  # another release's value


class ProcessResult(NamedTuple):
    seconds: float
    peak_mb: int
    output: bytes


class BenchmarkSuite:
    """`baseline` is another release's checkout, which then runs each whole operation too."""

    def __init__(
        self, directory: str, device: str, commands: Iterable[str], baseline: str | None = None
    ) -> None:
        self.directory, self.device, self.commands = Path(directory), device, commands
        self.releases = [None, str(Path(baseline).resolve())] if baseline else [None]

    def run_groups(self, groups: Iterable[str]) -> Iterator[Result]:
        for group in groups:
            yield from getattr(self, f"_time_{group}")()

    def _time_start(self) -> Iterator[Result]:
        commands = [(name, "--help") for name in self.commands]
        for name, *flags in (*commands, ("execute",)):
            runs = [_run_python("-m", f"xlsp.{name}", *flags) for _ in range(3)]
            seconds = statistics.median(run.seconds for run in runs)
            yield Result(" ".join([name, *flags]), seconds, "s", runs[0].peak_mb)

    def _time_gradient(self) -> Iterator[Result]:
        label = "HT-d loss and gradient, 600 English sentences"
        yield from self._run_measure("measure_gradient", False, label)
        yield from self._run_measure("measure_gradient", True, f"{label}, punctuation kept")

    def _time_default(self) -> Iterator[Result]:
        yield from self._time_model("GeoQuery", ["lang=en"], _PARSING_MEASURES)

    def _time_best(self) -> Iterator[Result]:
        from xlsp.benchmarks.corpora import list_corpora  # slow to import

        measures = "measure_bulk_rate", "measure_latency"
        for name, overrides in list_corpora(self.directory).items():
            yield from self._time_model(f"{name}, model=best", [*overrides, "model=best"], measures)

    def _time_multilingual(self) -> Iterator[Result]:
        overrides, measures = ["data=mtop", "model=multilingual"], list(_PARSING_MEASURES)[:2]
        yield from self._time_model("MTOP, model=multilingual", overrides, measures, [None])

    def _time_growth(self) -> Iterator[Result]:
        for count in (1_000, 10_000):
            labels = (f"{count:,} synthetic units: {x}, a sentence" for x in ("train", "parse"))
            yield from self._run_measure("measure_synthetic_grammar", count, *labels)

    def _time_lexicon(self) -> Iterator[Result]:
        from xlsp.benchmarks.lexicon import MEASURES  # slow to import

        run = self._train_geoquery("model=best")
        process = _run_python("-m", "xlsp.benchmarks.lexicon", run, self.device)
        for (label, unit), value in zip(MEASURES.items(), process.output.split(), strict=True):
            yield Result(f"GeoQuery, model=best: {label}", float(value), unit, process.peak_mb)

    def _time_service(self) -> Iterator[Result]:
        require_extra("serve", "fastapi", "psutil", purpose="the group service")
        run = self._train_geoquery()
        process = _run_python("-m", "xlsp.benchmarks.service", run, self.device)
        for operation, *fields in json.loads(process.output):
            yield Result(f"GeoQuery, service: {operation}", *fields)

    def _train_geoquery(self, *overrides: str) -> str:
        """Return the run directory."""
        run = mkdtemp(dir=self.directory)
        overrides += "lang=en", f"device={self.device}", f"hydra.run.dir='{run}'"
        _run_python("-m", "xlsp.train", *overrides)
        return run

    def _time_model(
        self,
        label: str,
        overrides: list[str],
        measures: Iterable[str],
        releases: Sequence[str | None] = (),
    ) -> Iterator[Result]:
        """Each release trains its own model, and parses the test sentences with it."""
        runs = {x: mkdtemp(dir=self.directory) for x in releases or self.releases}
        command: tuple[str, ...] = "-m", "xlsp.train", *overrides, f"device={self.device}"
        trained = [
            _run_python(*command, f"hydra.run.dir='{y}'", release=x) for x, y in runs.items()
        ]
        own, *baseline = (process.seconds for process in trained)
        yield Result(f"{label}: train, whole command", own, "s", trained[0].peak_mb, *baseline)
        for measure in measures:
            operation, unit = _PARSING_MEASURES[measure]
            command = _PARSING_SCRIPT, measure
            parsed = [_run_python(*command, y, self.device, release=x) for x, y in runs.items()]
            own, *baseline = (float(process.output) for process in parsed)
            yield Result(f"{label}: {operation}", own, unit, parsed[0].peak_mb, *baseline)

    def _run_measure(self, measure: str, argument: object, *labels: str) -> Iterator[Result]:
        module = "xlsp.benchmarks.training"
        process = _run_python("-m", module, measure, self.device, json.dumps(argument))
        for label, value in zip(labels, process.output.split(), strict=True):
            yield Result(label, float(value), "ms", process.peak_mb)


def _run_python(*args: str, release: str | None = None) -> ProcessResult:
    """With the package from the checkout `release`, by default this one."""
    paths = filter(None, [release or str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    with TemporaryFile() as output, TemporaryFile() as errors:
        start_time = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-P", *args],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            env=environment,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start_time, status
        output.seek(0)
        errors.seek(0)
        if status:
            last_line = errors.read().decode().strip().rpartition("\n")[2]
            raise XlspError(last_line.removeprefix("error: "))
        peak_mb = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        return ProcessResult(seconds, peak_mb, output.read())
