"""Score a saved model on a split of a data set, or on a file. Prints the metrics as JSON."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from xlsp.command import finish
from xlsp.errors import XlspError
from xlsp.files import write_records
from xlsp.manifest import read_manifest
from xlsp.runs import RECORD

THRESHOLDS = (0.0, 0.5, 0.7, 0.9, 0.99)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("model", type=Path, help="a run folder, or its model/")
    flags.add_argument("file", type=Path, nargs="?", help="sentences and forms, as for training")
    flags.add_argument("--file", type=Path, dest="named_file", help=argparse.SUPPRESS)
    flags.add_argument("--split", choices=("train", "dev", "test"), default="test")
    flags.add_argument("--data", help="geoquery, sample, jobs or top (default: the run's own)")
    flags.add_argument("--lang", help="default: the model's")
    flags.add_argument(
        "--columns", nargs=2, default=("sentence", "form"), metavar=("SENTENCE", "FORM")
    )
    flags.add_argument(
        "--executor", metavar="YAML", help="as data.executor: '{_target_: my_db.connect}'"
    )
    flags.add_argument("--predictions", type=Path, metavar="FILE", help="write them as JSON Lines")
    flags.add_argument("--device", default="cpu", help="cpu, cuda or auto (default: %(default)s)")
    args = flags.parse_intermixed_args()
    folder, _ = read_manifest(args.model)

    from xlsp.data.files import read_corpus
    from xlsp.parser import Parser
    from xlsp.settings import Settings
    from xlsp.training.corpora import load_corpus
    from xlsp.training.metrics import calibration_error, predict, summarise
    from xlsp.training.run import scored_examples

    parser = Parser.load(folder, args.device)
    model, record = parser.model, folder.parent / RECORD
    languages = [args.lang] if args.lang else model.languages
    if file := args.file or args.named_file:
        corpus = read_corpus({"test": file}, languages[0], args.columns, model.notation.kind)
        examples = [example for example in corpus.test if example.lang in languages]
    else:
        if args.data:
            settings = Settings.of(data=args.data, lang=languages)
        elif record.exists():  # only the data's description is used: no executor is imported
            settings = Settings.of(**json.loads(record.read_bytes())["settings"])
        else:
            settings = Settings.of(
                data=model.source, lang=languages[0] if len(languages) == 1 else languages
            )
            if settings.data.name == "files":
                raise XlspError("this model was trained on your own files: name one to score it on")
        if settings.data.executor and not args.executor:
            raise XlspError("this run was scored by an executor: name it again with --executor")
        if args.lang:
            settings = replace(settings, lang=args.lang, data=replace(settings.data, target=None))
        examples = scored_examples(settings, load_corpus(settings), args.split)
    if not examples:
        raise XlspError(
            f"{file or f'the {args.split} split'} has no examples in {', '.join(languages)}"
        )

    execute = None
    if args.executor:
        from xlsp.train import make_executor

        execute = make_executor(args.executor)
    records = predict(parser, examples, execute)
    if args.predictions:
        write_records(args.predictions, records)
    kept = {at: [x for x in records if x["probability"] >= at] for at in THRESHOLDS}
    confidence = [
        {
            "threshold": at,
            "answered": 100 * len(x) / len(records),
            "accuracy": summarise(x)["accuracy"],
        }
        for at, x in kept.items()
        if x
    ]
    extra = {"calibration_error": calibration_error(records), "confidence": confidence}
    print(json.dumps({"examples": len(records), **summarise(records), **extra}, indent=2))


if __name__ == "__main__":
    finish(main)
