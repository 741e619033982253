"""Which build of PyTorch `make run` installs, with a mock of the CPU index on loopback."""

import os
import socket
import subprocess
import threading
import venv
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.util import find_spec
from pathlib import Path

import pytest
from helpers import ROOT

VERSION = (ROOT / "constraints.txt").read_text().split("torch==")[1].split()[0] + "+cpu"


@pytest.fixture
def install_torch(tmp_path):
    """Runs the Makefile's rule in an empty environment, whose pip has no other index."""
    venv.create(tmp_path / "venv", symlinks=True)
    scripts, site = tmp_path / "venv/bin", next(tmp_path.glob("venv/lib/*/site-packages"))
    (site / "pip").symlink_to(Path(find_spec("pip").origin).parent)

    def run_make(port, has_gpu=False):
        bodies = {"pip": 'exec python -m pip "$@"', "nvidia-smi": f"exit {int(not has_gpu)}"}
        for name, body in bodies.items():
            (scripts / name).write_text(f"#!/bin/sh\n{body}\n")
            (scripts / name).chmod(0o755)
        environment = {
            "PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_CACHE_DIR": "1",
        }
        command = ["make", f"{scripts.parent}/.torch", f"VENV={scripts.parent}"]
        command += [f"TORCH_CPU_INDEX=http://127.0.0.1:{port}", "TORCH_CPU_TIMEOUT=1"]
        output = subprocess.check_output(command, cwd=ROOT, env=environment, text=True, timeout=60)
        return output, [path.stem for path in site.glob("*.dist-info")]

    return run_make


@pytest.fixture
def index_port(tmp_path):
    (directory := tmp_path / "index/torch").mkdir(parents=True)
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: torch\nVersion: {VERSION}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(directory / f"torch-{VERSION}-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(f"torch-{VERSION}.dist-info/{name}", text)
    handler = partial(SimpleHTTPRequestHandler, directory=directory.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.mark.parametrize(("has_gpu", "expected"), [(False, [f"torch-{VERSION}"]), (True, [])])
def test_the_cpu_build_is_installed_only_without_a_gpu(
    install_torch, index_port, has_gpu, expected
):
    assert install_torch(index_port, has_gpu)[1] == expected


def test_an_index_that_never_responds_is_abandoned(install_torch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        output, installed = install_torch(listener.getsockname()[1])
    assert "using the default build" in output
    assert installed == []


def test_make_run_installs_torch_before_the_package(tmp_path):
    command = ["make", "run", "--dry-run", f"VENV={tmp_path}"]
    output = subprocess.check_output(command, cwd=ROOT, text=True)
    assert output.index("--index-url") < output.index("--editable")
