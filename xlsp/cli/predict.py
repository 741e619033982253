"""Parse sentences with a saved model. With none given, read them from standard input."""

import argparse
import gc
import json
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

from xlsp.cli.loading import add_loading_arguments, load_parser
from xlsp.cli.streams import read_line_batches
from xlsp.errors import XlspError
from xlsp.files import write_atomically

if TYPE_CHECKING:
    from xlsp.parser import Parse, Parser

CHUNK_SIZE = 700  # sentences that a thread takes at a time
SWITCH_SECONDS = 3e-4  # a thread needs Python's lock back after each tensor operation
_encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("model", type=Path, help="a run directory, or its model/")
    cli.add_argument("sentences", nargs="*", default=[], metavar="sentence")
    cli.add_argument("-k", type=int, help="give the K most probable forms")
    cli.add_argument("--min-confidence", type=float, metavar="P", help="0 always gives a form")
    cli.add_argument(
        "--lang",
        help="the sentences' language code; model=multilingual parses ones that training lacks",
    )
    cli.add_argument("--names", type=Path, metavar="FILE", help="names and synonyms, not saved")
    cli.add_argument("--json", action="store_true", help="print one object for each input line")
    cli.add_argument("--draw", action="store_true", help="draw each tree over its words")
    cli.add_argument("--svg", type=Path, metavar="FILE", help="save one sentence's tree")
    cli.add_argument("--dialect", help="of the model's domain, such as GeoQuery's `standard`")
    add_loading_arguments(cli)
    args = cli.parse_intermixed_args()
    if args.svg and len(args.sentences) != 1:
        raise XlspError("--svg needs exactly one sentence on the command line")
    parser = load_parser(args.model, args)

    import torch

    if args.names:
        from xlsp.datasets.files import read_names

        parser.add_names(read_names(args.names))
    parser.parse([], args.k, args.min_confidence, lang=args.lang)  # fail before input is read
    gc.freeze()  # torch's many objects are never garbage
    prompting = not args.sentences and sys.stdin.isatty()
    args.draw |= prompting
    # One thread's charts are filled while the other's results are formatted.
    torch.set_num_threads(max(1, torch.get_num_threads() // 2))
    sys.setswitchinterval(SWITCH_SECONDS)
    read_batches = _prompt_lines if prompting else read_line_batches
    batches = [args.sentences] if args.sentences else read_batches()
    with ThreadPoolExecutor(2) as pool:
        for batch in batches:
            chunks = batched(batch, CHUNK_SIZE, strict=False)
            sys.stdout.writelines(pool.map(partial(_format_results, parser, args), chunks))
            sys.stdout.flush()
    if args.svg:
        parse = parser.parse(args.sentences[0], None, args.min_confidence, lang=args.lang)
        write_atomically(args.svg, parse.svg())


def _format_results(parser: Parser, args: argparse.Namespace, batch: tuple[str, ...]) -> str:
    from xlsp.evaluation.records import build_parse_record

    lines, dialect = [], args.dialect
    for result in parser.parse(batch, args.k, args.min_confidence, lang=args.lang):
        if args.json:
            lines.append(_encode_json(build_parse_record(parser, result, dialect)))
            continue
        for parse in result if isinstance(result, list) else [result]:
            lines.append(_format_line(parser, parse, dialect))
            if parse and args.draw:
                lines += parse.draw(), ""
        if args.k and args.k > 1:
            lines.append("")
    return "\n".join(lines) + "\n"


def _format_line(parser: Parser, parse: Parse, dialect: str | None) -> str:
    from xlsp.logical_forms.drawing import replace_control_characters  # --help needs none of it

    fields = [parse.form or f"no parse: {parse.reason}", f"{parse.probability:.3f}"]
    if (answer := parser.answer(parse, dialect)) is not None:
        fields.append(_encode_json(answer))
    if parse.unknown:
        fields.append(f"unknown: {' '.join(parse.unknown)}")
    return "\t".join(map(replace_control_characters, fields))


def _prompt_lines() -> Iterator[list[str]]:
    with suppress(ImportError):
        import readline  # noqa: F401  # gives `input` editing and history
    print("Type a sentence, or Ctrl-D to leave.", file=sys.stderr)
    with suppress(EOFError):
        while True:
            if line := input("> ").strip():
                yield [line]
