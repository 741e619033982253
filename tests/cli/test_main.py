"""Help and error messages of all commands."""

import re

import pytest
from helpers import PROFILE_IMPORTS, list_imports, run_command

from xlsp.cli.main import COMMANDS

LARGE_LIBRARIES = {
    "fastapi", "hydra", "jinja2", "numba", "numpy", "omegaconf", "openpyxl", "requests", "scipy",
    "sqlglot", "tensorboard", "torch", "uvicorn",
}  # fmt: skip
HELP_OPTIONS = {
    "train": "model=best|generative|multilingual|paper",
    "predict": "--json",
    "serve": "--port",
    "evaluate": "--split {train,dev,test}",
    "names": "--constant",
    "audit": "folds=3",
    "execute": "--dialect",
    "report": "--out",
    "suite": "--no-train",
    "bench": "--only",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_imports_no_large_library(name):
    result = run_command("__main__", name, "--help", env=PROFILE_IMPORTS)
    assert re.match(rf"usage: .*\b{name}\b", result.stdout)
    assert HELP_OPTIONS[name] in result.stdout
    assert not list_imports(result.stderr) & LARGE_LIBRARIES


def test_execute_imports_only_the_executor():
    query = "answer(count(state(all)))"
    result = run_command("execute", "--database", "sample", stdin=query, env=PROFILE_IMPORTS)
    assert not list_imports(result.stderr) & {*LARGE_LIBRARIES, "babel", "yaml", "xlsp.lexicon"}


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("train", ["J=-1"], "J must be"),
        ("train", ["rnak=3"], "rnak"),
        ("train", ["model=bets"], "bets"),
        ("train", ["seed=0,1"], "seed=0,1"),
        ("train", ["data=files", "data.train=none.tsv"], "none.tsv: No such file"),
        ("predict", ["nowhere", "hello"], "not an xlsp model"),
        ("execute", ["--database", "."], "Is a directory"),
        ("report", ["."], "has no runs"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, name, args, message):
    [line] = run_command(name, *args, status=1, cwd=tmp_path).stderr.splitlines()
    assert line.startswith("error: ")
    assert message in line
