"""Answer FunQL queries: one a line on standard input, one JSON list a line on standard output."""

import argparse
import json
import re
import sys
from pathlib import Path

from xlsp import datasets
from xlsp.cli.streams import read_line_batches
from xlsp.datasets.download import DATABASE, fetch_file
from xlsp.domains.geoquery.database import read_facts
from xlsp.domains.geoquery.executor import DIALECTS, Executor, QueryError
from xlsp.logical_forms.notations.base import FormError
from xlsp.logical_forms.notations.functional import FunctionalNotation


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    summary = "standard is the field's evaluator, mistakes included (default: %(default)s)"
    parser.add_argument("--dialect", choices=DIALECTS, default="corrected", help=summary)
    parser.add_argument("--database", help="a geobase.pl file, or `sample` (default: GeoQuery's)")
    args = parser.parse_args()
    sample = Path(datasets.__file__).with_name("sample") / "geobase.pl"
    path = sample if args.database == "sample" else args.database
    executor = Executor(read_facts(Path(path or fetch_file(DATABASE))), args.dialect)

    line_number, status = 0, 0
    for lines in read_line_batches():
        for line in lines:
            line_number, answer = line_number + 1, []
            try:
                if invalid := re.search("[\0\ud800-\udfff]", line):
                    raise FormError("not UTF-8 text: convert the input to UTF-8", invalid.end())
                if line.strip():
                    answer = executor.compute_answer(FunctionalNotation().parse_form(line))
            except FormError as error:
                print(f"line {line_number}, {error}", file=sys.stderr)
                status = 1
            except QueryError as error:
                if args.dialect != "standard":  # where the empty set is the right answer
                    print(f"line {line_number}: {error}", file=sys.stderr)
            print(json.dumps(answer, ensure_ascii=False))
        sys.stdout.flush()
    return status
