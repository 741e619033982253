"""The public corpora that need no domain of their own."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from xlsp.datasets import files
from xlsp.datasets.corpus import OUT_OF_SCOPE, Corpus
from xlsp.datasets.download import fetch_file
from xlsp.datasets.encoding import normalize_text, read_text
from xlsp.datasets.formats import Row
from xlsp.logical_forms.notations.top import TopNotation
from xlsp.logical_forms.terms import Term

CLINC_SHOTS = 20  # training examples for each intent
OVERNIGHT_DOMAINS = ("calendar", "blocks")
_MTOP_FILES = {"train": "mtop/dev.json", "test": "mtop/test.json"}  # the development file trains


def load_jobs() -> Corpus:
    paths = {split: fetch_file(f"jobs/job_funql_{split}_fixed.tsv") for split in ("train", "test")}
    return files.read_corpus(paths, "en")


def load_top() -> Corpus:
    names = {"train": "train", "dev": "validation", "test": "test"}
    paths = {split: fetch_file(f"top/{name}.tsv") for split, name in names.items()}
    en = files.read_corpus(paths, "en", ("en_query", "en_parse"))
    mixed = files.read_corpus(paths, "hinglish", ("cs_query", "cs_parse"))
    return replace(en, **{split: getattr(en, split) + getattr(mixed, split) for split in names})


def load_overnight(domain: str) -> Corpus:
    names = {split: f"overnight/{domain}_{split}.tsv" for split in ("train", "test")}
    return build_corpus({split: read_tsv_rows(name) for split, name in names.items()})


def load_cogs() -> Corpus:
    """The test split is the generalization set. A primitive's form is its lemma alone: the files
    give those 143 in another notation than the sentences' forms."""

    def read_rows(name: str) -> Iterator[Row]:
        for row in read_tsv_rows(f"cogs/{name}.tsv", ("sentence", "form", "category")):
            is_primitive = row.cells["category"] == "primitive"
            yield (
                Row(row.origin, row.cells | {"form": row.cells["sentence"]})
                if is_primitive
                else row
            )

    return build_corpus(
        {"train": read_rows("train"), "dev": read_rows("dev"), "test": read_rows("gen")}
    )


def load_mtop() -> Corpus:
    return build_corpus({split: _read_mtop_rows(name) for split, name in _MTOP_FILES.items()})


def load_mtop_json() -> Corpus:
    """Each intent is a tool call, whose arguments are its slots. A repeated slot is an array."""

    def convert_intent(intent: Term) -> dict[str, Any]:
        slots: dict[str, list[Any]] = defaultdict(list)
        if words := [x.head for x in intent.args or () if x.args is None]:
            slots["text"].append(" ".join(words))
        for label, args in (x for x in intent.args or () if x.args is not None):
            value: Any = next((convert_intent(x) for x in args or () if x.args is not None), None)
            slots[label[3:].lower()].append(value or " ".join(x.head for x in args or ()))
        arguments = {key: x[0] if len(x) == 1 else x for key, x in sorted(slots.items())}
        return {"name": intent.head[3:].lower(), "arguments": arguments}

    def read_rows(name: str) -> Iterator[Row]:
        for origin, cells, _ in _read_mtop_rows(name):
            call = convert_intent(TopNotation().parse_form(cells["form"]))
            yield Row(origin, cells | {"form": json.dumps(call, ensure_ascii=False)})

    return build_corpus({split: read_rows(name) for split, name in _MTOP_FILES.items()})


def _read_mtop_rows(name: str) -> Iterator[Row]:
    items = json.loads((path := fetch_file(name)).read_bytes())
    for lang in items[0]["question"]:
        for number, item in enumerate(items, 1):
            sentence, form = item["question"][lang], item["mr"]["slot_intent"][lang]
            cells = {"sentence": normalize_text(sentence), "form": normalize_text(form)}
            yield Row(f"{path}, item {number}", cells | {"lang": lang})


def load_clinc() -> Corpus:
    """Only the development and test splits have out-of-scope queries, which `accuracy` omits."""
    path = fetch_file("clinc/data_full.json")
    data, counts = json.loads(path.read_bytes()), Counter[str]()

    def read_rows(*keys: str) -> Iterator[Row]:
        for key in keys:
            for number, (sentence, intent) in enumerate(data[key], 1):
                counts[intent] += key == "train"
                if key != "train" or counts[intent] <= CLINC_SHOTS:
                    form = OUT_OF_SCOPE.head if intent == "oos" else intent
                    yield Row(f"{path}, {key} {number}", {"sentence": sentence, "form": form})

    keys = {"train": ["train"], "dev": ["val", "oos_val"], "test": ["test", "oos_test"]}
    return build_corpus({split: read_rows(*keys[split]) for split in keys})


def read_tsv_rows(name: str, columns: Sequence[str] = files.COLUMNS) -> Iterator[Row]:
    """The first `columns` of a published file that has no header and no quoting."""
    path = fetch_file(name)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = zip(columns, map(str.strip, line.split("\t")), strict=False)
        yield Row(f"{path}, line {number}", dict(cells))


def build_corpus(splits: Mapping[str, Iterable[Row]]) -> Corpus:
    examples, notation = files.parse_rows({x: list(rows) for x, rows in splits.items()}, "en")
    return Corpus(examples["train"], examples.get("dev", []), examples["test"], notation=notation)
