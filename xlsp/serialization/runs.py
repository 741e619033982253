"""The files of a run directory."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from xlsp.errors import XlspError
from xlsp.files import write_atomically
from xlsp.serialization.manifest import MANIFEST
from xlsp.serialization.migrations import FORMAT, describe_format_7_content, migrate_run_record
from xlsp.settings import Settings

RECORD = "run.json"  # the settings, and a fingerprint of the data
METRICS = "metrics.json"
PREDICTIONS = "predictions.jsonl"
CHECKPOINT = "checkpoint.safetensors"
FAILURE = "failure.txt"
MODEL = "model"
TENSORBOARD = "tensorboard"
HYDRA = ".hydra"
PARTIAL_PATTERN = f".*.{'[0-9a-f]' * 8}.partial"  # what a killed `write_atomically` leaves
# All that a run writes but its record. The files that a rerun would trust come first.
_OUTPUT_PATTERNS = (
    CHECKPOINT,
    METRICS,
    PREDICTIONS,
    f"dev-{PREDICTIONS}",
    FAILURE,
    "train.log",
    f"{MODEL}/{MANIFEST}",
    f"{MODEL}/weights-{'[0-9a-f]' * 12}.safetensors",
    f"{TENSORBOARD}/events.out.tfevents.*",
    f"{TENSORBOARD}/projector_config.pbtxt",
    *(f"{TENSORBOARD}/00000/units/{name}.tsv" for name in ("metadata", "tensors")),
    *(f"{HYDRA}/{name}.yaml" for name in ("config", "hydra", "overrides")),
)


def has_format_7_run(directory: Path) -> bool:
    """Whether `directory` has a format-7 run's weights, whose folds can split duplicates."""
    has_weights = (directory / CHECKPOINT).exists() or (directory / "model").exists()
    record = has_weights and (directory / RECORD).exists() and read_json(directory / RECORD)
    return isinstance(record, dict) and "format" not in record


def flatten_mapping(tree: Mapping[str, Any], separator: str = ".") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            flat |= {key + separator + k: v for k, v in flatten_mapping(value, separator).items()}
        else:
            flat[key] = value
    return flat


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise XlspError(f"{path} is damaged: {error}") from None


def read_run_record(directory: Path) -> dict[str, Any]:
    return {"removed_options": {}} | migrate_run_record(read_json(directory / RECORD))


def has_started_run(directory: Path) -> bool:
    """Whether `directory` holds a run that reached training. No other has anything to lose."""
    outputs = (directory / name for name in (METRICS, CHECKPOINT, MODEL, TENSORBOARD))
    return (directory / RECORD).exists() and any(path.exists() for path in outputs)


def reject_foreign_files(directory: Path) -> None:
    """Raise if another program's file has the name of a run's record or metrics."""
    if (path := directory / RECORD).exists():
        with suppress(ValueError):  # a damaged record is reported by whatever reads it
            record = json.loads(path.read_bytes())
            if not (isinstance(record, dict) and {"settings", "data"} <= record.keys()):
                raise XlspError(f"{path} is not an xlsp run record: choose another directory")
    elif (path := directory / METRICS).exists():
        raise XlspError(f"{path} has no {RECORD} beside it: move it, or choose another directory")


def write_run_record(directory: Path, settings: Settings, content: str, **extra: Any) -> None:
    """Record a run's `settings`, a fingerprint of its data `content`, and any `extra` fields."""
    fields = {"format": FORMAT, "settings": asdict(settings), "data": _hash_content(content)}
    write_atomically(directory / RECORD, json.dumps(fields | extra, indent=2, ensure_ascii=False))


def list_differences(record: dict[str, Any], settings: Settings, content: str) -> list[str]:
    """The options of `record` that differ from `settings`, after "data" if `content` differs."""
    old, new = _list_options(record["settings"]), _list_options(asdict(settings))
    keys = sorted(new.keys() - {"device", "threads"})
    changes = [f"{x}={json.dumps(old[x])}" for x in keys if old.get(x, new[x]) != new[x]]
    changes += [f"{x}={json.dumps(y)} (removed)" for x, y in record["removed_options"].items()]
    content = content if record["format"] == FORMAT else describe_format_7_content(content)
    return ["data"] * (record["data"] != _hash_content(content)) + changes


def remove_outputs(directory: Path) -> None:
    """Remove the files that a run wrote, but its record, and no other file."""
    for path in [path for pattern in _OUTPUT_PATTERNS for path in directory.glob(pattern)]:
        path.unlink()
        with suppress(OSError):  # a directory that has other files stays
            for parent in path.relative_to(directory).parents[:-1]:
                (directory / parent).rmdir()


def _list_options(settings: dict[str, Any]) -> dict[str, Any]:
    """By dotted name. One such as `model.scorer` stays a mapping, since its keys vary."""
    groups = {name: group for name, group in settings.items() if isinstance(group, dict)}
    options = {f"{name}.{key}": x for name, group in groups.items() for key, x in group.items()}
    return options | {name: x for name, x in settings.items() if name not in groups}


def _hash_content(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()[:16]
