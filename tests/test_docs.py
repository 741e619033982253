"""The docs' `sh` blocks are run line by line, and their `python` blocks page by page. `console`
blocks take minutes or need the real data, so only their targets and options are checked."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import hydra
import pytest
from forking import run_forked
from helpers import ROOT, TIMEOUT, build_environment

from xlsp.config import convert_config, create_settings
from xlsp.serialization.runs import flatten_mapping
from xlsp.settings import CONFIG_DIRECTORY

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [code for language, code in found if language in languages]


def run_shell_block(block, cwd, environment):
    """Yields each command's result. A plain xlsp command is forked, which saves importing torch."""
    for line in filter(str.strip, block.replace("\\\n", "").splitlines()):
        is_plain = not re.search(r"[|&;<>$`*~]", line)
        match shlex.split(line, comments=True):
            case ["cd", directory]:
                cwd /= directory
            case ["python", "-m", *argv] if is_plain and argv[0].startswith("xlsp."):
                yield run_forked(argv, b"", cwd, environment, TIMEOUT)
            case _:
                options = {"cwd": cwd, "env": environment, "timeout": TIMEOUT}
                yield subprocess.run(["bash", "-ec", line], capture_output=True, **options)


@pytest.mark.parametrize(
    "page", [x for x in PAGES if find_code_blocks(x, "sh", "python")], ids=lambda x: x.name
)
def test_a_pages_commands_and_snippets_run(page, tmp_path, sample_run):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "docs" / "examples")
    if "hydra.run.dir=outputs/sample" not in "".join(find_code_blocks(page, "sh")):
        shutil.copytree(sample_run, tmp_path / "outputs" / "sample")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = build_environment(PATH=path)
    commands, snippets = ("\n".join(find_code_blocks(page, x)) for x in ("sh", "python"))
    (tmp_path / "snippets.py").write_text(snippets)
    results = [
        *run_shell_block(commands, tmp_path, environment),
        run_forked(["snippets"], b"", tmp_path, environment, TIMEOUT),
    ]
    for result in results:
        assert result.returncode == 0, result.stderr.decode()
    printed = b"".join(result.stdout for result in results).decode()
    for expected in find_code_blocks(page, "output"):  # each line starts with a form or an answer
        assert all(line.split("\t")[0] in printed for line in expected.splitlines()), printed


def test_the_long_commands_name_real_targets_and_options():
    lines = [
        x
        for page in PAGES
        for block in find_code_blocks(page, "console")
        for x in block.replace("\\\n", "").splitlines()
    ]
    commands = [shlex.split(line, comments=True) for line in lines]
    for words in (words for words in commands if words[:1] == ["make"]):
        subprocess.run([*words, "--dry-run"], cwd=ROOT, check=True, capture_output=True)
    trainings = [words[3:] for words in commands if words[:3] == ["python", "-m", "xlsp.train"]]
    assert trainings
    example_presets = f"hydra.searchpath=['{ROOT}/docs/examples/arithmetic/conf']"
    with hydra.initialize_config_dir(str(CONFIG_DIRECTORY)):
        for words in trainings:
            first = [x if x[-1] in "]}" else x.partition(",")[0] for x in words if "=" in x]
            first += [example_presets] * ("--config-dir" in words)
            assert convert_config(hydra.compose("config", first))


def test_link_targets_exist_and_every_option_is_explained():
    for page in PAGES:
        text = re.sub(r"`[^`\n]+`", "", page.read_text())  # Rasa's annotations look like links
        for link in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
    explained = (ROOT / "docs" / "configuration.md").read_text()
    options = [x for x in flatten_mapping(asdict(create_settings())) if not x.endswith(".name")]
    assert [x for x in options if f"`{x}`" not in explained] == []
