"""A whole run: train, score, and fill a run directory. Repeated, it resumes."""

import json
import logging
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from xlsp.datasets.corpus import Corpus
from xlsp.datasets.registry import load_corpus, select_scored_examples
from xlsp.devices import select_device
from xlsp.domains.sqlite import SqliteDomain
from xlsp.errors import XlspError
from xlsp.evaluation.metrics import Execute, compute_metrics, predict_examples
from xlsp.files import write_atomically, write_json_lines
from xlsp.scorers.base import Scorer
from xlsp.scorers.registry import get_scorer_class
from xlsp.serialization import runs
from xlsp.settings import Settings
from xlsp.training.extensions import Extensions
from xlsp.training.fit import fit_parser
from xlsp.training.run_logger import RunLogger

log = logging.getLogger(__name__)
type Metrics = dict[str, dict[str, float]]


class _Action(Enum):
    START = auto()
    RESUME = auto()
    REPLACE = auto()
    SKIP = auto()


def run_experiment(
    settings: Settings,
    directory: Path,
    execute: Execute | None = None,
    overwrite: bool = False,
    on_claim: Callable[[], None] = lambda: None,
    extensions: Extensions = Extensions(),  # noqa: B008  # immutable
) -> Metrics:
    """The metrics are written last, so a `directory` that has them is finished.

    `on_claim` is called once the directory is this run's to write in. It is never called for a run
    that is refused or already finished, or that fails before it can `overwrite` another.
    """
    if not isinstance(overwrite, bool):
        raise XlspError(f"overwrite must be true or false, not {overwrite!r}")
    select_device(settings.device)
    scorer_class = extensions.scorer or get_scorer_class(settings.model.name)
    is_format_7 = not overwrite and runs.has_format_7_run(directory)
    corpus = load_corpus(settings, group_duplicates=not is_format_7)
    corpus = replace(corpus, domain=extensions.domain or corpus.domain)
    content = corpus.describe_content()
    train = partial(
        _train_and_score, settings, corpus, scorer_class, directory, execute, is_format_7
    )

    def claim_directory() -> None:
        if action is _Action.REPLACE:
            runs.remove_outputs(directory)
        if action is not _Action.RESUME:
            extra: dict[str, Any] = {}
            if overwrite:
                extra["overwrite"] = {"job": os.environ.get("SLURM_JOB_ID")}
            if isinstance(corpus.domain, SqliteDomain):  # the model has only the file's name
                extra["database"] = corpus.domain.path
            runs.write_run_record(directory, settings, content, **extra)
        for path in [directory / runs.FAILURE, *directory.rglob(runs.PARTIAL_PATTERN)]:
            path.unlink(missing_ok=True)
        on_claim()

    # First without the lock, whose file would itself be a change to the directory.
    if (action := _select_action(directory, settings, content, overwrite)) is not _Action.SKIP:
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / ".lock"):
            action = _select_action(directory, settings, content, overwrite)
            if action is _Action.REPLACE:  # only training's own preparation validates everything
                train(claim_directory)
            elif action is not _Action.SKIP:
                claim_directory()
                train(lambda: None)
    if action is _Action.SKIP:
        log.info("Already finished: %s", directory)
    metrics: Metrics = runs.read_json(directory / runs.METRICS)
    for split, scores in metrics.items():
        log.info("%s: %s", split, ", ".join(f"{name} {x:.1f}" for name, x in scores.items()))
    log.info("The model is in %s", directory / runs.MODEL)
    return metrics


def _select_action(directory: Path, settings: Settings, content: str, overwrite: bool) -> _Action:
    """What to do about the run that `directory` holds. It only reads, and raises to refuse."""
    runs.reject_foreign_files(directory)
    if not runs.has_started_run(directory):
        return _Action.START
    try:
        record = runs.read_run_record(directory)
        if differences := runs.list_differences(record, settings, content):
            raise XlspError(
                f"{directory} holds a run that differs in {' '.join(differences)}. Give the same "
                "again, replace it with overwrite=true, or choose another directory with "
                "hydra.run.dir= or hydra.sweep.dir="
            )
    except XlspError:
        if overwrite:
            return _Action.REPLACE
        raise
    is_finished = (directory / runs.METRICS).exists()
    if overwrite and not _is_own_replacement(record, is_finished):
        return _Action.REPLACE
    return _Action.SKIP if is_finished else _Action.RESUME


def _is_own_replacement(record: dict[str, Any], is_finished: bool) -> bool:
    """Whether an interrupted attempt of this command, with `overwrite`, wrote the `record`.

    Were that run replaced too, a job that is requeued regularly would never finish.
    """
    if "overwrite" not in record:
        return False
    is_requeued = os.environ.get("SLURM_RESTART_COUNT", "0") != "0"
    is_same_job = record["overwrite"]["job"] == os.environ.get("SLURM_JOB_ID")
    return not is_finished or (is_requeued and is_same_job)


def _train_and_score(
    settings: Settings,
    corpus: Corpus,
    scorer_class: type[Scorer],
    directory: Path,
    execute: Execute | None,
    is_format_7: bool,
    before_training: Callable[[], None],
) -> None:
    dev, test = (select_scored_examples(settings, corpus, split) for split in ("dev", "test"))
    with closing(RunLogger(directory, dev, execute, before_training)) as logger:
        parser = fit_parser(
            corpus,
            settings,
            logger,
            is_format_7=is_format_7,
            scorer_class=scorer_class,
            execute=execute,
        )
        parser.save(directory / runs.MODEL)
        metrics: Metrics = {}
        for split, examples in (("dev", dev), ("test", test)):
            if records := predict_examples(parser, examples, execute):
                prefix = "dev-" if split == "dev" and test else ""
                write_json_lines(directory / f"{prefix}{runs.PREDICTIONS}", records)
                metrics[split], languages = compute_metrics(records), {x.lang for x in examples}
                for lang in sorted(languages) if len(languages) > 1 else ():
                    own = [record for record in records if record["lang"] == lang]
                    metrics[f"{split}.{lang}"] = compute_metrics(own)
        # All as text: a TensorBoard column has one type, and most options can be null.
        options: dict[str, Any] = asdict(settings) | {"rank": parser.model.scorer.config.rank}
        options["data"]["executor"] = (settings.data.executor or {}).get("_target_")
        options = runs.flatten_mapping(options)
        options = {key: "null" if value is None else str(value) for key, value in options.items()}
        texts = [example.sentence for example in dev or test or corpus.train]
        logger.log_results(parser, texts, options, runs.flatten_mapping(metrics, "/"))
    write_atomically(directory / runs.METRICS, json.dumps(metrics, indent=2))
    logger.checkpoint.unlink(missing_ok=True)
