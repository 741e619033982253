"""The models and runs in tests/formats/7 were written by release 0.7.0. Never rewrite them."""

import hashlib
import json
import logging
import re
import shutil

import pytest
from helpers import ROOT
from safetensors.torch import load_file

import xlsp
from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus
from xlsp.errors import XlspError
from xlsp.evaluation.results import find_runs
from xlsp.serialization.manifest import add_checksum
from xlsp.serialization.migrations import FORMAT, describe_format_7_content
from xlsp.serialization.runs import CHECKPOINT, read_run_record

DIRECTORY = ROOT / "tests" / "formats" / "7"
EXPECTED_PARSES = {  # by `data.name`
    "files": ("lock the door", "lock(door)"),
    "sample": ("What is the capital of Tasmania?", "answer(capital(loc_2(stateid('tasmania'))))"),
}


def copy_run(name, tmp_path):
    return shutil.copytree(DIRECTORY / "runs" / name, tmp_path / "run")


@pytest.mark.parametrize("name", sorted(x.parent.name for x in DIRECTORY.glob("*/model.json")))
def test_a_model_gives_the_recorded_parses_also_after_saving_again(name, tmp_path):
    expected = json.loads((DIRECTORY / "parses.json").read_bytes())[name]
    texts, forms, probabilities = zip(*expected, strict=True)
    parser = xlsp.Parser.load(DIRECTORY / name)
    parses = parser.parse(texts)
    assert tuple(parse.form for parse in parses) == forms
    assert [parse.probability for parse in parses] == pytest.approx(
        probabilities, rel=1e-3, abs=1e-5
    )
    parser.save(tmp_path)
    assert json.loads((tmp_path / "model.json").read_bytes())["format"] == FORMAT
    assert xlsp.Parser.load(tmp_path).parse(texts) == parses


@pytest.mark.parametrize("name", ["best", "paper", "two-stage"])
def test_an_interrupted_run_resumes_from_its_checkpoint(name, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(ROOT)  # the records have relative paths
    directory = copy_run(name, tmp_path)
    iteration, _ = load_file(directory / CHECKPOINT)["progress"].tolist()
    with caplog.at_level(logging.INFO):
        xlsp.run(directory, **read_run_record(directory)["settings"])
    assert iteration > 0
    assert f"Resuming after iteration {iteration} of " in caplog.text
    parser = xlsp.Parser.load(directory)
    text, form = EXPECTED_PARSES[parser.model.source["name"]]
    assert parser.parse(text).form == form


@pytest.mark.parametrize(
    ("name", "group", "option", "value"),
    [
        ("best", "model", "raising", False),
        ("best", "model", "misfit_penalty", 1.0),
        ("paper", "model", "fuzzy_names", True),
        ("paper", "optim", "recombine", 0.5),
        ("paper", "optim", "tables_first", 0.2),
    ],
)
def test_a_run_with_a_removed_option_is_reported_but_not_resumed(
    name, group, option, value, tmp_path, monkeypatch
):
    monkeypatch.chdir(ROOT)
    directory = copy_run(name, tmp_path)
    record = json.loads((directory / "run.json").read_bytes())
    record["settings"][group][option] = value
    (directory / "run.json").write_text(json.dumps(record))
    with pytest.raises(
        XlspError, match=re.escape(f"differs in {group}.{option}={json.dumps(value)}")
    ):
        xlsp.run(directory, **read_run_record(directory)["settings"])
    [run] = find_runs(tmp_path, [])
    assert (run.directory, run.settings[f"{group}.{option}"]) == (directory, value)


def test_a_run_keeps_its_folds_although_they_split_duplicates(tmp_path):
    directory = copy_run("best", tmp_path)
    (tmp_path / "a.tsv").write_text("".join(f"go {i // 2}\tf(a)\n" for i in range(40)))
    record = json.loads((directory / "run.json").read_bytes())
    record["settings"]["data"]["train"], record["settings"]["fold"] = str(tmp_path / "a.tsv"), 0
    settings = create_settings(data=record["settings"]["data"], fold=0)
    corpus = load_corpus(settings, group_duplicates=False)
    assert corpus != load_corpus(settings)
    content = describe_format_7_content(corpus.describe_content())
    record["data"] = hashlib.sha256(content.encode()).hexdigest()[:16]
    (directory / "run.json").write_text(json.dumps(record))
    (directory / "metrics.json").write_text("{}")
    assert xlsp.run(directory, **read_run_record(directory)["settings"]) == {}


def test_format_6_is_refused(tmp_path):
    directory = shutil.copytree(DIRECTORY / "paper", tmp_path / "model")
    manifest = json.loads((directory / "model.json").read_bytes()) | {"format": 6}
    (directory / "model.json").write_text(json.dumps(add_checksum(manifest)))
    with pytest.raises(XlspError, match=rf"model format 6, .* reads 7 to {FORMAT}: train it again"):
        xlsp.Parser.load(directory)
