"""Answer FunQL queries: one a line on standard input, one JSON list a line on standard output."""

import argparse
import json
import sys
from pathlib import Path

from xlsp.command import finish, line_batches
from xlsp.data.corpus import SAMPLE
from xlsp.data.download import DATABASE, fetch
from xlsp.forms.notation import FormError, Notation
from xlsp.geoquery.database import read_facts
from xlsp.geoquery.executor import DIALECTS, Executor, QueryError


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--dialect",
        choices=DIALECTS,
        default="corrected",
        help="standard is the field's evaluator, mistakes included (default: %(default)s)",
    )
    parser.add_argument("--database", help="a geobase.pl file, or `sample` (default: GeoQuery's)")
    args = parser.parse_args()
    path = SAMPLE / "geobase.pl" if args.database == "sample" else args.database or fetch(DATABASE)
    executor, notation = Executor(read_facts(Path(path)), args.dialect), Notation()

    number, status = 0, 0
    for lines in line_batches():
        for line in lines:
            number, answer = number + 1, []
            try:
                answer = executor.answer(notation.read(line)) if line.strip() else []
            except FormError as error:
                print(f"line {number}, {error}", file=sys.stderr)
                status = 1
            except QueryError as error:
                if args.dialect != "standard":  # where the empty set is the right answer
                    print(f"line {number}: {error}", file=sys.stderr)
            print(json.dumps(answer, ensure_ascii=False))
        sys.stdout.flush()
    return status


if __name__ == "__main__":
    finish(main)
