"""Atomic file writes."""

import json
import os
import secrets
from collections.abc import Iterable
from pathlib import Path


def write_atomically(path: Path, content: bytes | str) -> None:
    """A crash or a full disk at any moment leaves the file as it was."""
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with temporary.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def write_json_lines(path: Path, records: Iterable[object]) -> None:
    write_atomically(path, "".join(json.dumps(x, ensure_ascii=False) + "\n" for x in records))
