"""Reading standard input as a stream of lines."""

import io
import sys
from collections.abc import Iterator

import webencodings

from xlsp.errors import XlspError

READ_BYTES = 1 << 18
MAX_LINE_LENGTH = 1 << 16  # beyond this, a line is over every limit, and the rest of it is dropped


def read_line_batches() -> Iterator[list[str]]:
    """Standard input's lines, as many at a time as have arrived, in bounded memory.

    A byte that isn't UTF-8 becomes a surrogate, as in `sys.argv`, and only its line is refused.
    """
    stream = sys.stdin.buffer
    assert isinstance(stream, io.BufferedReader)
    text_decoder = webencodings.IncrementalDecoder("utf-8", errors="surrogateescape")
    decoder = io.IncrementalNewlineDecoder(text_decoder, translate=True)
    rest, is_final = "", False
    while not is_final:
        is_final = not (block := stream.read1(READ_BYTES))
        try:
            *lines, rest = (rest + decoder.decode(block, is_final)).split("\n")
        except UnicodeDecodeError as error:
            raise XlspError(f"standard input is not valid {error.encoding}: send UTF-8") from None
        rest = rest[:MAX_LINE_LENGTH]
        if lines := lines + [rest] * bool(is_final and rest):
            yield [line[:MAX_LINE_LENGTH].removeprefix("\ufeff") for line in lines]
