"""Train model=best on each public corpus, and print its scores beside the published ones."""

import argparse
import sys
from pathlib import Path

from xlsp.benchmarks.accuracy import TASKS, build_table, run_task
from xlsp.errors import XlspError, describe_error


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__)
    summary = "of the runs; finished ones are not repeated (default: %(default)s)"
    cli.add_argument("directory", type=Path, nargs="?", default="outputs/suite", help=summary)
    cli.add_argument("--only", nargs="+", choices=TASKS, default=TASKS, help="default: all")
    cli.add_argument("--seeds", nargs="+", type=int, default=[0], help="default: 0")
    cli.add_argument("--threads", type=int, help="default: as torch chooses")
    cli.add_argument("--device", default="auto", help="auto, cpu or cuda (default: %(default)s)")
    cli.add_argument("--no-train", action="store_true", help="only print the finished runs")
    args = cli.parse_args()
    tasks, status = [TASKS[name] for name in args.only], 0
    for task in () if args.no_train else tasks:
        print(task.title, file=sys.stderr, flush=True)
        try:
            run_task(task, args.directory, args.seeds, threads=args.threads, device=args.device)
        except XlspError as error:  # the other corpora can still run
            print(f"error: {describe_error(error)}", file=sys.stderr)
            status = 1
    print(build_table(tasks, args.directory, args.seeds).format_markdown(), end="")
    return status
