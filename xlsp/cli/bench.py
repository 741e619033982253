"""Time whole operations, each in a new process, with its peak memory."""

import argparse
import json
import sys
from tempfile import TemporaryDirectory

from xlsp.benchmarks.suite import GROUPS, BenchmarkSuite
from xlsp.cli.main import COMMANDS


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS, help="default: all")
    cli.add_argument("--device", default="cpu", help="cpu or cuda (default: %(default)s)")
    cli.add_argument("--baseline", metavar="DIRECTORY", help="another release to time beside it")
    cli.add_argument("--json", action="store_true", help="print a JSON list")
    args = cli.parse_args()
    results = []
    with TemporaryDirectory() as directory:
        suite = BenchmarkSuite(directory, args.device, COMMANDS, args.baseline)
        for result in suite.run_groups(args.only):
            results.append(result._asdict())
            operation, value, unit, peak, baseline = result
            line = f"{operation:<66} {value:>9,.2f} {unit:<12} {peak:>5} MB"
            line += "" if baseline is None else f"   baseline {baseline:>9,.2f}"
            print(line, file=sys.stderr if args.json else sys.stdout, flush=True)
    if args.json:
        print(json.dumps(results, indent=2))
