"""Score a saved model on a split of a data set, or on a file. Prints the metrics as JSON."""

import argparse
import json
import re
import sys
from dataclasses import replace
from pathlib import Path

from xlsp.cli.loading import add_loading_arguments, load_parser
from xlsp.errors import XlspError
from xlsp.files import write_json_lines
from xlsp.serialization.manifest import read_manifest
from xlsp.serialization.runs import RECORD, has_format_7_run, read_run_record

THRESHOLDS = (0.0, 0.5, 0.7, 0.9, 0.99)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("model", type=Path, help="a run directory, or its model/")
    cli.add_argument("file", type=Path, nargs="?", help="sentences and forms, as for training")
    cli.add_argument("--file", type=Path, dest="named_file", help=argparse.SUPPRESS)
    cli.add_argument("--split", choices=("train", "dev", "test"), default="test")
    cli.add_argument("--data", help="a preset such as geoquery or top (default: the run's own)")
    cli.add_argument("--min-confidence", type=float, metavar="P", help="for the coverage")
    cli.add_argument("--lang", help="default: the model's")
    cli.add_argument(
        "--columns", nargs=2, default=("sentence", "form"), metavar=("SENTENCE", "FORM")
    )
    cli.add_argument(
        "--executor", metavar="YAML", help="as data.executor: '{_target_: my_db.connect}'"
    )
    cli.add_argument("--predictions", type=Path, metavar="FILE", help="write them as JSON Lines")
    add_loading_arguments(cli)
    args = cli.parse_intermixed_args()
    directory, _ = read_manifest(args.model)

    from xlsp.config import create_settings
    from xlsp.datasets.corpus import OUT_OF_SCOPE
    from xlsp.datasets.files import read_corpus
    from xlsp.datasets.registry import load_corpus, select_scored_examples
    from xlsp.evaluation.metrics import compute_calibration_error, compute_metrics, predict_examples
    from xlsp.evaluation.units import compute_unit_metrics, count_record_items

    parser = load_parser(directory, args)
    model, record = parser.model, directory.parent / RECORD
    languages = [args.lang] if args.lang else model.languages
    if file := args.file or args.named_file:
        notation = model.notation
        corpus = read_corpus({"test": file}, languages[0], args.columns, notation, languages)
        reads_all = model.scorer.reads_foreign_text and not args.lang
        examples = [example for example in corpus.test if reads_all or example.lang in languages]
        if examples and (count := len(corpus.test) - len(examples)):
            print(f"{file}: left out {count} rows in other languages", file=sys.stderr)
    else:
        if args.data:
            settings = create_settings(data=args.data, lang=languages)
        elif record.exists():  # only the data's description is used: no executor is imported
            settings = create_settings(**read_run_record(record.parent)["settings"])
        else:
            lang = languages[0] if len(languages) == 1 else languages
            settings = create_settings(data=model.source, lang=lang)
            if settings.data.name == "files":
                raise XlspError("this model was trained on your own files: name one to score it on")
        if settings.data.executor and not args.executor:
            raise XlspError("this run was scored by an executor: name it again with --executor")
        if args.lang:
            settings = replace(settings, lang=args.lang, data=replace(settings.data, target=None))
        if args.database and settings.data.database:
            settings = replace(settings, data=replace(settings.data, database=str(args.database)))
        corpus = load_corpus(settings, group_duplicates=not has_format_7_run(record.parent))
        examples = select_scored_examples(settings, corpus, args.split)
    if not examples:
        source = file or f"the {args.split} split"
        raise XlspError(f"{source} has no examples in {', '.join(languages)}")

    execute = None
    if args.executor:
        from xlsp.cli.train import create_executor

        execute = create_executor(args.executor)
    records = predict_examples(parser, examples, execute, args.min_confidence)
    if args.predictions:
        write_json_lines(args.predictions, records)
    scored, confidence = [x for x in records if x["gold"] != OUT_OF_SCOPE.head] or records, []
    for threshold in THRESHOLDS:
        if kept := [record for record in scored if record["probability"] >= threshold]:
            answered, accuracy = 100 * len(kept) / len(scored), compute_metrics(kept)["accuracy"]
            confidence.append({"threshold": threshold, "answered": answered, "accuracy": accuracy})
    extra = {
        "calibration_error": compute_calibration_error(scored),
        "confidence_calibration_error": compute_calibration_error(records, "confidence"),
        "confidence": confidence,
    }
    units = compute_unit_metrics(count_record_items(parser, record) for record in records)
    metrics = {"examples": len(records), **compute_metrics(records), **extra, **units}
    # Each function, slot and threshold is on one line. A string has no literal line break.
    text = json.dumps(metrics, indent=2, ensure_ascii=False)
    print(re.sub(r"\n {4}(?=})|(?<={)\n {6}", "", re.sub(r",\n {6}", ", ", text)))
