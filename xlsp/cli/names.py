"""Add or remove a saved model's names and synonyms, with no retraining, or list them."""

import argparse
import csv
import sys
from pathlib import Path

from xlsp.cli.loading import add_loading_arguments, load_parser
from xlsp.errors import XlspError
from xlsp.serialization.manifest import read_manifest


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("model", type=Path, help="a run directory, or its model/")
    cli.add_argument(
        "action",
        choices=("add", "remove", "list", "types"),
        help="list prints the added entries, and types the types that a name can have",
    )
    cli.add_argument("phrases", nargs="*", default=[], metavar="phrase")
    cli.add_argument("--file", type=Path, help="a lexicon, or a .txt file of one phrase a line")
    cli.add_argument(
        "--constant", default="", help="the phrases' atom or function (default: each phrase)"
    )
    cli.add_argument("--type", help="a type of name, or a function, keyword, column or slot")
    cli.add_argument("--lang", help="use the entries only for sentences in this language")
    cli.add_argument("--output", type=Path, metavar="DIRECTORY", help="default: replace the model")
    add_loading_arguments(cli)
    args = cli.parse_intermixed_args()
    is_update = args.action in ("add", "remove")
    if is_update != bool(args.phrases or args.file):
        raise XlspError(f"{args.action} {'needs' if is_update else 'takes no'} phrases or --file")
    directory, _ = read_manifest(args.model)

    from xlsp.datasets.files import read_names
    from xlsp.lexicon.lexicon import Entry

    entries = [*map(Entry, args.phrases), *(read_names(args.file) if args.file else ())]
    parser = load_parser(directory, args, needs_answers=False)
    if args.action == "types":
        sys.stdout.writelines(f"{type_name}\n" for type_name in parser.name_types)
    elif args.action == "list":
        writer = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
        writer.writerows([("phrase", "constant", "type", "lang"), *parser.added_names])
    elif args.action == "add":
        parser.add_names(
            Entry(phrase, value or args.constant, type_name or args.type, lang or args.lang)
            for phrase, value, type_name, lang in entries
        )
    else:
        parser.remove_names(entry.phrase for entry in entries)
    if is_update:
        parser.save(output_directory := args.output or directory)
        count = len(parser.added_names)
        print(f"Saved {output_directory}, which has {count:,} added entries", file=sys.stderr)
