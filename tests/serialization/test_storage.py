"""Saving and loading a model directory."""

import hashlib
import json
import shutil
import subprocess
import sys

import pytest
import torch
from helpers import build_environment

import xlsp
from xlsp.errors import XlspError
from xlsp.serialization.manifest import add_checksum

QUESTION = "What is the capital of Tasmania?"
FORM = "answer(capital(loc_2(stateid('tasmania'))))"


def test_a_moved_model_parses_alike_in_a_new_process_without_hydra(parser, tmp_path):
    parser.save(tmp_path / "a")
    (tmp_path / "a").rename(tmp_path / "b")
    program = (
        f"import sys, xlsp; parse = xlsp.Parser.load('b').parse({QUESTION!r}); xlsp.fit\n"
        "print(parse.form, round(parse.probability, 4), {'hydra', 'tensorboard'} & {*sys.modules})"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=build_environment(XLSP_DATA="none")
    )
    assert output.decode().split() == [
        FORM,
        str(round(parser.parse(QUESTION).probability, 4)),
        "set()",
    ]


def test_saving_again_replaces_the_model_and_nothing_else(parser, quick_fit, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    quick_fit().save(tmp_path)
    parser.save(tmp_path)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".safetensors", ".txt"]
    assert xlsp.Parser.load(tmp_path).parse(QUESTION) == parser.parse(QUESTION)


def edit_manifest(directory, update_checksum=True, **changes):
    manifest = json.loads((directory / "model.json").read_text()) | changes
    (directory / "model.json").write_text(
        json.dumps(add_checksum(manifest) if update_checksum else manifest)
    )


def get_weights_path(directory):
    return next(directory.glob("*.safetensors"))


def write_pickled_weights(directory):
    torch.save({"emission": torch.zeros(1)}, get_weights_path(directory))
    digest = hashlib.sha256(get_weights_path(directory).read_bytes()).hexdigest()
    get_weights_path(directory).rename(directory / f"weights-{digest[:12]}.safetensors")
    edit_manifest(directory, weights=digest)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no such directory"),
        (lambda x: (x / "model.json").unlink(), "not an xlsp model"),
        (lambda x: (x / "model.json").write_text("[1"), "damaged"),
        (lambda x: (x / "model.json").write_text("[]"), "damaged"),
        (lambda x: edit_manifest(x, format=99), "upgrade xlsp"),
        (lambda x: edit_manifest(x, update_checksum=False, J=1), "checksum"),
        (lambda x: edit_manifest(x, words=["a"]), "damaged"),
        (lambda x: edit_manifest(x, weights="../../elsewhere"), "damaged"),
        (lambda x: edit_manifest(x, scorer={"settings": {"_target_": "os.system"}}), "damaged"),
        (lambda x: get_weights_path(x).unlink(), "damaged"),
        (
            lambda x: get_weights_path(x).write_bytes(get_weights_path(x).read_bytes()[:-1] + b"!"),
            "checksum",
        ),
        (write_pickled_weights, "damaged"),
    ],
)
def test_a_wrong_damaged_or_newer_directory_is_refused(sample_run, tmp_path, damage, message):
    damage(shutil.copytree(sample_run / "model", tmp_path / "copy"))
    with pytest.raises(XlspError, match=message):
        xlsp.Parser.load(tmp_path / "copy")
