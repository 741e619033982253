"""The `xlsp` console script: `xlsp train ...` is `python -m xlsp.train ...`, and so on."""

import argparse
import importlib
import io
import logging
import os
import sys
import threading

from xlsp.errors import XlspError, describe_error

COMMANDS = {
    "train": "train a parser and score it",
    "predict": "parse sentences with a saved model",
    "serve": "serve a saved model over HTTP, with a page to explore it",
    "evaluate": "score a saved model on a split or a file",
    "names": "add or remove a saved model's names and synonyms",
    "audit": "find a training file's wrong labels and weak units",
    "execute": "answer FunQL queries",
    "report": "write a sweep's tables, figure and error browser",
    "suite": "score model=best on all the public corpora",
    "bench": "measure speed and memory",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="xlsp", description="A hybrid-tree semantic parser.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    name = parser.parse_args(sys.argv[1:2]).command
    sys.argv[:2] = [f"xlsp {name}"]
    run_command(name)


def run_command(name: str) -> None:
    """Run a command and exit. What the user can fix gets a message, and no traceback."""
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # A full disk fails the log and TensorBoard's thread too, but the command reports it, once.
    logging.raiseExceptions = False
    threading.excepthook = lambda x: isinstance(x.exc_value, OSError) or threading.__excepthook__(x)
    try:
        status = importlib.import_module(f"xlsp.cli.{name}").main()
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("\ninterrupted", file=sys.stderr)
        status = 130
    except (XlspError, OSError) as error:
        status = 141 if isinstance(error, BrokenPipeError) else 1
        if status == 1:
            print(f"error: {describe_error(error)}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:  # Python would flush again as it exits, and print that error
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
