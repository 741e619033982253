"""Decoding standard input."""

import io

import pytest
from helpers import run_command

from xlsp.cli import streams
from xlsp.errors import XlspError


@pytest.fixture
def read_lines(monkeypatch):
    def read_bytes(content):
        monkeypatch.setattr(streams, "READ_BYTES", 3)  # splits characters and line ends
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
        return [line for batch in streams.read_line_batches() for line in batch]

    return read_bytes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_unicode_is_read_with_any_line_end(read_lines, encoding, newline):
    lines = ["größe", "", "河流"]
    assert read_lines(newline.join(lines).encode(encoding)) == lines


def test_truncated_utf_16_is_refused(read_lines):
    with pytest.raises(XlspError, match="standard input is not valid utf-16"):
        read_lines("go".encode("utf-16")[:-1])


def test_execute_refuses_only_the_line_that_is_not_utf_8():
    lines = "cityid('köln', _)\ncount(state(all))\n".encode("cp1252")
    result = run_command("execute", "--database", "sample", stdin=lines, status=1)
    assert result.stdout.splitlines() == ["[]", "[7]"]
    assert result.stderr.startswith("line 1, column 10: not UTF-8")
