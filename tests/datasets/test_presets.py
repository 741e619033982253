"""The public corpora's readers, on excerpts in their published layouts."""

import json

import pytest

from xlsp.datasets import download, presets


@pytest.fixture
def publish_file(tmp_path, monkeypatch):
    registered = set(download.REGISTRY.read_text().split())
    monkeypatch.setattr(presets, "fetch_file", lambda name: tmp_path / name.replace("/", "-"))

    def write_file(name, text):
        assert name in registered
        presets.fetch_file(name).write_text(text)

    return write_file


def list_pairs(corpus, split):
    return [(x.sentence, corpus.notation.format_term(x.term)) for x in getattr(corpus, split)]


def test_clinc_trains_on_the_first_rows_of_each_intent_and_none_out_of_scope(publish_file):
    rows = [[f"{intent} {i}", intent] for intent in ("time", "date") for i in range(22)]
    data = {f"oos_{split}": [["x", "oos"]] for split in ("train", "val", "test")}
    data |= {"train": rows, "val": rows[:1], "test": rows[20:22]}
    publish_file("clinc/data_full.json", json.dumps(data))
    corpus = presets.load_clinc()
    assert list_pairs(corpus, "train") == list(map(tuple, rows[:20] + rows[22:42]))
    assert [x.is_out_of_scope for x in corpus.test] == [False, False, True]


def test_cogs_has_categories_and_a_primitive_is_its_lemma(publish_file):
    text = "A cat ran .\trun ( agent = cat )\tx\nball\tLAMBDA a . ball ( a )\tprimitive\n"
    for split in ("train", "dev", "gen"):
        publish_file(f"cogs/{split}.tsv", text)
    corpus = presets.load_cogs()
    assert list_pairs(corpus, "train") == [("A cat ran .", "run ( agent = cat )"), ("ball", "ball")]
    assert [x.category for x in corpus.test] == ["x", "primitive"]


def test_mtop_is_rewritten_as_tool_calls(publish_file):
    form = "[IN:CALL [SL:TO Bo B ] [SL:APP x ] [SL:TO [IN:FIND [SL:KIN mom ] ] ] ]"
    item = {"question": {"en": "call"}, "mr": {"slot_intent": {"en": form}}}
    for split in ("dev", "test"):
        publish_file(f"mtop/{split}.json", json.dumps([item]))
    assert list_pairs(presets.load_mtop(), "test") == [("call", form)]
    [(_, text)] = list_pairs(presets.load_mtop_json(), "test")
    inner = {"name": "find", "arguments": {"kin": "mom"}}
    assert json.loads(text) == {"name": "call", "arguments": {"app": "x", "to": ["Bo B", inner]}}


def test_every_registered_file_has_a_source():
    names = download.REGISTRY.read_text().split()[::2]
    assert {name.partition("/")[0] for name in names} <= download.SOURCES.keys()
