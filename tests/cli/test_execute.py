"""`xlsp execute`."""

import json

from helpers import run_command


def test_the_standard_dialect_gives_every_oracle_answer(require_data):
    paths = [require_data(f"../oracle/{name}-answers.jsonl") for name in ("gold", "other")]
    oracle = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    queries = "".join(case["query"] + "\n" for case in oracle)
    output_lines = run_command(
        "execute", "--dialect", "standard", stdin=queries
    ).stdout.splitlines()
    assert len(oracle) == 2312
    assert [json.loads(line) for line in output_lines] == [case["answer"] for case in oracle]


def test_a_malformed_line_affects_no_other():
    lines = (
        b"\xef\xbb\xbfcount(state(all))\r\nstate(\n\n\xff\xfe(\n"
        + b"f(" * 99_999
        + b"\nlen(riverid('murray'))"
    )
    result = run_command("execute", "--database", "sample", stdin=lines, status=1)
    assert result.stdout.splitlines() == ["[7]", "[]", "[]", "[]", "[]", "[2500]"]
    assert [line.split(",")[0] for line in result.stderr.splitlines()] == [
        "line 2",
        "line 4",
        "line 5",
    ]
