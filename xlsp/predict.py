"""Parse sentences with a saved model. With none given, read them from standard input."""

from __future__ import annotations

import argparse
import gc
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xlsp.command import finish, line_batches
from xlsp.display.drawing import printable
from xlsp.errors import XlspError
from xlsp.files import write_whole
from xlsp.manifest import read_manifest

if TYPE_CHECKING:
    from xlsp.parser import Parse, Parser


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("model", type=Path, help="a run folder, or its model/")
    flags.add_argument("sentences", nargs="*", default=[], metavar="sentence")
    flags.add_argument("-k", type=int, help="give the K most probable forms")
    flags.add_argument("--json", action="store_true", help="print one object for each input line")
    flags.add_argument("--draw", action="store_true", help="draw each tree over its words")
    flags.add_argument("--svg", type=Path, metavar="FILE", help="save one sentence's tree")
    flags.add_argument("--dialect", choices=("corrected", "standard"), default="corrected")
    flags.add_argument("--device", default="cpu", help="cpu, cuda or auto (default: %(default)s)")
    args = flags.parse_intermixed_args()
    if args.svg and len(args.sentences) != 1:
        raise XlspError("--svg needs exactly one sentence on the command line")
    read_manifest(args.model)  # fail before torch is loaded

    from xlsp.parser import Parser

    parser = Parser.load(args.model, args.device)
    gc.freeze()  # torch's many objects are here to stay
    prompting = not args.sentences and sys.stdin.isatty()
    for batch in [args.sentences] if args.sentences else _prompt() if prompting else line_batches():
        results = (
            [[x] for x in parser.parse(batch)] if args.k is None else parser.parse(batch, args.k)
        )
        for parses in results:
            if args.json:
                record = {"sentence": parses[0].sentence} | _record(parser, parses[0], args.dialect)
                if args.k:
                    record["candidates"] = [_record(parser, x, args.dialect) for x in parses if x]
                print(json.dumps(record, ensure_ascii=False))
                continue
            for parse in parses:
                print(_line(parser, parse, args.dialect))
                if parse and (args.draw or prompting):
                    print(parse.draw(), end="\n\n")
            if args.k and args.k > 1:
                print()
        sys.stdout.flush()
    if args.svg:
        write_whole(args.svg, results[0][0].svg())


def _record(parser: Parser, parse: Parse, dialect: str) -> dict[str, Any]:
    return {
        "form": parse.form,
        "probability": parse.probability,
        "answer": parser.answer(parse, dialect),
        "alignment": [link._asdict() for link in parse.alignment],
        "unknown": parse.unknown,
        "reason": parse.reason,
    }


def _line(parser: Parser, parse: Parse, dialect: str) -> str:
    fields = [parse.form or f"no parse: {parse.reason}", f"{parse.probability:.3f}"]
    if (answer := parser.answer(parse, dialect)) is not None:
        fields.append(json.dumps(answer, ensure_ascii=False))
    if parse.unknown:
        fields.append(f"unknown: {' '.join(parse.unknown)}")
    return "\t".join(map(printable, fields))


def _prompt() -> Iterator[list[str]]:
    with suppress(ImportError):
        import readline  # noqa: F401  # gives `input` editing and history
    print("Type a sentence, or Ctrl-D to leave.", file=sys.stderr)
    with suppress(EOFError):
        while True:
            if line := input("> ").strip():
                yield [line]


if __name__ == "__main__":
    finish(main)
