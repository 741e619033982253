"""Training from Python, with the command line's options and without Hydra."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xlsp.config import create_settings
from xlsp.datasets.corpus import Corpus
from xlsp.datasets.files import parse_rows
from xlsp.datasets.formats import Row
from xlsp.datasets.registry import get_default_language, load_corpus
from xlsp.domains.base import Domain
from xlsp.errors import XlspError
from xlsp.evaluation.metrics import Execute
from xlsp.parser import Parser
from xlsp.scorers.base import Scorer
from xlsp.training.callbacks import ProgressCallback
from xlsp.training.extensions import resolve_extensions
from xlsp.training.fit import fit_parser

if TYPE_CHECKING:
    from xlsp.training.run import Metrics

type Pairs = Iterable[tuple[str, str]]


def fit(
    pairs: Pairs | None = None,
    progress: bool = True,
    domain: Domain | type[Domain] | None = None,
    *,
    scorer: type[Scorer] | None = None,
    dev_pairs: Pairs | None = None,
    **options: Any,
) -> Parser:
    """Train on (sentence, form) `pairs`, or on the data that the options name. No file is written.

    The options are those of `create_settings`: `fit(data="sample", optim={"epochs": 5})`.
    A `scorer` or `domain` class gets the options of `model.scorer` or `data.domain`.
    `dev_pairs` are the development set of `pairs`, for early stopping.
    """
    if pairs is not None:
        options["data"] = {**options.get("data", {}), "name": "files"}
    elif dev_pairs is not None:
        raise XlspError("dev_pairs needs pairs: with data=files, give data.dev")
    settings, extensions = resolve_extensions(create_settings(**options), scorer, domain)
    corpus = None
    if pairs is not None:
        rows = {
            "train": _build_rows("pair", pairs),
            "dev": _build_rows("dev pair", dev_pairs or ()),
        }
        if not rows["train"]:
            raise XlspError("there are no pairs to train on")
        language = get_default_language(settings)
        splits, notation = parse_rows(rows, language, settings.data.notation)
        corpus = Corpus(splits["train"], splits["dev"], notation=notation)
    corpus = load_corpus(settings, corpus)
    corpus = replace(corpus, domain=extensions.domain or corpus.domain)
    return fit_parser(corpus, settings, ProgressCallback(progress), scorer_class=extensions.scorer)


def run(
    directory: str | os.PathLike[str],
    execute: Execute | None = None,
    *,
    overwrite: bool = False,
    scorer: type[Scorer] | None = None,
    domain: Domain | type[Domain] | None = None,
    **options: Any,
) -> Metrics:
    """Do what `python -m xlsp.train` does, in `directory`, and return the metrics.

    `execute` turns a form into its answer, for scoring. `overwrite` replaces a run in `directory`.
    `scorer` and `domain` are as in `fit`.
    """
    from xlsp.training.run import run_experiment  # `fit` needs no TensorBoard

    settings, extensions = resolve_extensions(create_settings(**options), scorer, domain)
    if settings.data.executor:
        raise XlspError("from Python, pass the executor itself as execute=")
    return run_experiment(
        settings, Path(directory).expanduser(), execute, overwrite, extensions=extensions
    )


def _build_rows(label: str, pairs: Pairs) -> list[Row]:
    return [Row(f"{label} {i}", {"sentence": s, "form": f}) for i, (s, f) in enumerate(pairs, 1)]
