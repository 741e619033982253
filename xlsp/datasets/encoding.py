"""Reading a text file into normalized Unicode."""

import re
import unicodedata
from pathlib import Path

import webencodings

from xlsp.errors import XlspError


def read_text(path: Path) -> str:
    """Only Unicode is read: a guess among the legacy encodings could silently change words."""
    advice = "is not UTF-8 or UTF-16 text: save it as UTF-8, or a spreadsheet as xlsx"
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise XlspError(f"{path}, line {line_number}, {advice}") from None
    if "\0" in text:
        raise XlspError(f"{path} has null bytes, so it {advice}")
    return normalize_text(re.sub("\r+\n?", "\n", text))


def normalize_text(text: str) -> str:
    """Remove the invisible differences that would make one name into two."""
    return unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\xa0", " ")
