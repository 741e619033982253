"""Time whole operations on GeoQuery, each in a new process, with its peak memory."""

import argparse
import json
import sys
from tempfile import TemporaryDirectory

from xlsp.benchmarks.suite import GROUPS, Suite
from xlsp.command import finish


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS, help="default: all")
    flags.add_argument("--device", default="cpu", help="cpu or cuda (default: %(default)s)")
    flags.add_argument("--json", action="store_true", help="print a JSON list")
    args = flags.parse_args()
    results = []
    with TemporaryDirectory() as folder:
        for result in Suite(folder, args.device).run(args.only):
            results.append(result._asdict())
            operation, value, unit, peak = result
            line = f"{operation:<66} {value:>9,.2f} {unit:<12} {peak:>5} MB"
            print(line, file=sys.stderr if args.json else sys.stdout, flush=True)
    if args.json:
        print(json.dumps(results, indent=2))


if __name__ == "__main__":
    finish(main)
