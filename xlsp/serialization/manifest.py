"""A model directory's `model.json`: finding it, and checking its version and checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

from xlsp.errors import XlspError
from xlsp.serialization.migrations import FORMAT, OLDEST_FORMAT, migrate_manifest

MANIFEST = "model.json"


def add_checksum(manifest: dict[str, Any]) -> dict[str, Any]:
    content = {key: value for key, value in manifest.items() if key != "checksum"}
    text = json.dumps(content, sort_keys=True)
    return content | {"checksum": hashlib.sha256(text.encode()).hexdigest()}


def read_manifest(path: Path) -> tuple[Path, dict[str, Any]]:
    """The model directory at or in `path`, and its manifest in the current format."""
    directory = next((x for x in (path, path / "model") if (x / MANIFEST).is_file()), None)
    if directory is None:
        reason = f"no {MANIFEST} or model/{MANIFEST}" if path.exists() else "no such directory"
        raise XlspError(f"{path} is not an xlsp model: {reason}")
    try:
        manifest = json.loads((directory / MANIFEST).read_bytes())
        if not OLDEST_FORMAT <= (version := manifest["format"]) <= FORMAT:
            raise XlspError(
                f"{directory} has model format {version}, and this xlsp reads {OLDEST_FORMAT} to "
                f"{FORMAT}: {'upgrade xlsp' if version > FORMAT else 'train it again'}"
            )
        if add_checksum(manifest) != manifest:
            raise ValueError(f"{MANIFEST} doesn't match its checksum")
        return directory, migrate_manifest(manifest)
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise create_damage_error(directory, error) from None


def create_damage_error(directory: Path, error: Exception) -> XlspError:
    reason = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())
    return XlspError(f"{directory} is damaged, or not an xlsp model: {reason[:200]}")
