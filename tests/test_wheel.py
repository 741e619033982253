"""The wheel, unpacked elsewhere and run from another directory."""

import json
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
import requests
from helpers import PROFILE_IMPORTS, ROOT, list_imports, run_command, start_command

SENTENCE = "Name all the rivers"
OPTIONAL_LIBRARIES = {"jinja2", "matplotlib", "openpyxl", "requests", "sqlglot", "transformers"}
UNUSED_IN_TRAINING = {*OPTIONAL_LIBRARIES, "fastapi", "scipy.optimize", "sklearn", "torch._dynamo"}
# Numba itself imports scipy.linalg, and Babel gives the language's number format.
UNUSED_IN_PARSING = (UNUSED_IN_TRAINING - {"fastapi"}) | {
    "filelock", "hydra", "omegaconf", "scipy.sparse", "tensorboard", "xlsp.training.fit",
}  # fmt: skip


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = map(tmp_path_factory.mktemp, ("source", "site"))
    for name in ("xlsp", "conf"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    files = {
        path.relative_to(source).as_posix() for path in source.glob("*/**/*") if path.is_file()
    }
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
        assert {"xlsp/" + name.removeprefix("xlsp/") for name in files} <= set(wheel.namelist())

    for path in ROOT.glob(
        "xlsp/**/__pycache__/*.nb?"
    ):  # so that the kernels are not compiled again
        target = site / path.relative_to(ROOT)
        target.parent.mkdir(exist_ok=True)
        shutil.copy(path, target)
    for path in ROOT.glob("xlsp/**/*.py"):  # Numba compares modification times
        shutil.copystat(path, site / path.relative_to(ROOT))

    return site


@pytest.fixture(scope="module")
def options(site, tmp_path_factory):
    cwd = tmp_path_factory.mktemp("work")
    return {"cwd": cwd, "env": {"PYTHONPATH": str(site), **PROFILE_IMPORTS}}


def test_the_wheel_trains_predicts_and_serves_with_no_needless_import(site, options):
    args = "data=sample", "optim.min_steps=60", "hydra.run.dir=run"
    assert not list_imports(run_command("train", *args, **options).stderr) & UNUSED_IN_TRAINING
    assert str(site / "xlsp" / "conf") in (options["cwd"] / "run/.hydra/hydra.yaml").read_text()

    result = run_command("predict", "run", SENTENCE, "--json", **options)
    assert not list_imports(result.stderr) & {*UNUSED_IN_PARSING, "fastapi"}
    record = json.loads(result.stdout)
    assert record["form"] == "answer(river(all))"
    assert "riverid('murray')" in record["answer"]

    with start_command("serve", "run", "--port", 0, text=True, **options) as server:
        try:
            output = ""
            while not (url := re.search(r"http://127\.0\.0\.1:\d+", output)):
                output += (line := server.stderr.readline())
                assert line, output
            with requests.Session() as session:
                session.trust_env = False  # no proxy
                response = session.post(f"{url[0]}/parse", json={"sentence": SENTENCE}, timeout=60)
                page = session.get(url[0], timeout=60)
        finally:
            server.terminate()
            server.communicate(timeout=60)
    assert response.json()["answer"] == record["answer"]
    assert "<form" in page.text
    assert not list_imports(output) & UNUSED_IN_PARSING
