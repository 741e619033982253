"""Print how well `confidence` separates test sentences from CLINC's out-of-scope test queries.

No model is given an out-of-scope example.
"""

import argparse
import logging
from pathlib import Path
from statistics import fmean

from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus
from xlsp.evaluation.metrics import compute_calibration_error, predict_examples
from xlsp.training.callbacks import ProgressCallback
from xlsp.training.fit import fit_parser

MODELS = "paper", "best", "multilingual"
HOME = Path(__file__).parents[1] / "docs" / "examples" / "home.tsv"


def measure_rejection(data: dict[str, str], model: str, out_of_scope: list[str]) -> str:
    settings = create_settings(data=data, model=model)
    corpus = load_corpus(settings)
    parser = fit_parser(corpus, settings, ProgressCallback(progress=False))
    negatives = parser.parse(out_of_scope)
    figures = {"out of scope refused": fmean(not parse for parse in negatives)}
    examples = [x for x in corpus.test if x.lang == "en" and not x.is_out_of_scope]
    if records := predict_examples(parser, examples):
        figures |= {
            "accuracy": fmean(x["correct"] for x in records),
            "correct refused": fmean(not x["answered"] for x in records if x["correct"]),
            "answered accuracy": fmean(x["correct"] for x in records if x["answered"]),
            "calibration error": compute_calibration_error(records, "confidence"),
            "AUROC": fmean(
                (x["confidence"] > y.confidence) + (x["confidence"] == y.confidence) / 2
                for x in records
                for y in negatives
            ),
        }
    return ", ".join(f"{name} {100 * value:.1f}" for name, value in figures.items())


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("models", nargs="*", choices=MODELS, help="default: all")
    models = cli.parse_args().models or MODELS
    logging.disable(logging.WARNING)
    clinc = load_corpus(create_settings(data="clinc"))
    out_of_scope = [example.sentence for example in clinc.test if example.is_out_of_scope]
    corpora = {"home.tsv": {"name": "files", "train": str(HOME)}}
    corpora |= {name: {"name": name.lower()} for name in ("GeoQuery", "TOP", "CLINC")}
    for model in models:
        for name, data in corpora.items():
            print(f"{name}, {model}: {measure_rejection(data, model, out_of_scope)}", flush=True)


if __name__ == "__main__":
    main()
