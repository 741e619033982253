"""Duplicates and translations stay in one fold."""

import random

import pytest

from xlsp.config import create_settings
from xlsp.datasets.corpus import Corpus, Example, parse_id
from xlsp.datasets.registry import load_corpus
from xlsp.errors import XlspError
from xlsp.logical_forms.terms import Term

DISTINCT = [(key, f"sentence {key}", "en") for key in range(20)]


def build_corpus(rows):
    return Corpus([Example(key, text, Term("f"), lang, "") for key, text, lang in rows])


def list_folds(rows, languages=None):
    corpus = build_corpus(rows)
    return [{x.id for x in corpus.hold_out_fold(i, 5, languages).dev} for i in range(5)]


def test_without_duplicates_the_folds_are_slices_of_a_seeded_shuffle():
    ids = sorted(range(20), key=str)
    random.Random(0).shuffle(ids)
    assert list_folds(DISTINCT) == [set(ids[i::5]) for i in range(5)]


def test_duplicates_and_their_translations_share_a_fold_and_no_other_id_moves():
    a, b, c, d = (min(fold) for fold in list_folds(DISTINCT)[:4])
    texts = {a: "Turn it on!", b: "turn  it on", c: "“TURN-IT ON”"}
    rows = [(key, texts.get(key, text), lang) for key, text, lang in DISTINCT]
    rows += [(c, "mach an", "de"), (d, "Mach an.", "de")]
    assert any({a, b, c, d} <= fold for fold in list_folds(rows))
    assert any({a, b, c} <= fold for fold in list_folds(rows, ["en"]))
    others = set(range(20)) - {a, b, c}
    assert [x & others for x in list_folds(rows, ["en"])] == [
        x & others for x in list_folds(DISTINCT)
    ]


def test_a_fold_that_leaves_one_side_empty_is_refused():
    with pytest.raises(XlspError, match="duplicate sentences share a fold"):
        build_corpus([(key, "stop", "en") for key in range(10)]).hold_out_fold(0, 5)


def test_format_7_folds_can_split_duplicates(tmp_path):
    (tmp_path / "a.tsv").write_text("".join(f"go {i // 2}\tf(a)\n" for i in range(40)))
    settings = create_settings(data={"name": "files", "train": str(tmp_path / "a.tsv")}, fold=0)
    for group_duplicates in (True, False):
        corpus = load_corpus(settings, group_duplicates=group_duplicates)
        train, dev = ({x.sentence for x in split} for split in (corpus.train, corpus.dev))
        assert train.isdisjoint(dev) == group_duplicates


def test_an_id_written_as_a_float_is_the_same_id():
    assert [parse_id(text) for text in ("7", "7.0", "7.5", "a7")] == [7, 7, "7.5", "a7"]
