"""The overrides that train on each corpus, in this release or in an earlier one."""

from collections.abc import Iterator
from pathlib import Path

from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus


def list_corpora(directory: Path) -> dict[str, list[str]]:
    """Release 0.7.0 has no preset for CLINC and MTOP, so they are written to `directory`."""
    exported = {x: ["data=files", *_export_splits(x.lower(), directory)] for x in ("CLINC", "MTOP")}
    return {"GeoQuery": ["lang=en"], "TOP": ["data=top"], **exported}


def _export_splits(name: str, directory: Path) -> Iterator[str]:
    corpus = load_corpus(create_settings(data=name))
    for split in ("train", "dev", "test"):
        examples = [x for x in getattr(corpus, split) if x.lang == "en" and not x.is_out_of_scope]
        rows = [f"{x.sentence}\t{corpus.notation.format_term(x.term)}\n" for x in examples]
        if rows:
            path = directory / f"{name}.{split}.tsv"
            path.write_text("".join(["sentence\tform\n", *rows]), "utf-8")
            yield f"data.{split}='{path}'"
