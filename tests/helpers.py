import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import torch
from forking import run_forked

from xlsp.logical_forms.notations.functional import FunctionalNotation

ROOT = Path(__file__).resolve().parent.parent
TIMEOUT = 400  # seconds
QUICK = {"epochs": 2, "min_steps": 0, "iterations": 5}
QUICK_ARGS = ["data=sample", *(f"optim.{key}={value}" for key, value in QUICK.items())]
TRAINER_OPTIONS = {
    "adamw": {"optim": QUICK | {"epochs": 4}},
    "paper": {"optim": QUICK | {"name": "paper"}},
    "generative": {"model": "generative", "optim": QUICK},
    "best": {"model": "best", "optim": QUICK | {"epochs": 4}},
}
PROFILE_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
DOWNLOAD_NAME, DOWNLOAD_CONTENT = "jobs/x.tsv", b"a\tf(a)\n" * 1000  # the `server` fixture's file

parse_form, format_term = FunctionalNotation().parse_form, FunctionalNotation().format_term


def build_environment(**extra):
    directory = os.environ.get("XLSP_DATA")
    data = {"XLSP_DATA": str(Path(directory).resolve())} if directory else {}
    return os.environ | data | {"PYTHONPATH": str(ROOT)} | extra


def run_command(name, *args, stdin=b"", status=0, cwd=None, env=None):
    """Run `python -m xlsp.NAME`, which must exit with `status` and print no traceback.

    Unless it needs an `env`, its process is forked from one that has imported the libraries.
    """
    argv = [f"xlsp.{name}", *map(str, args)]
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    if env is None:
        result = run_forked(argv, stdin, cwd or Path.cwd(), build_environment(), TIMEOUT)
    else:
        options = {"cwd": cwd, "env": build_environment(**env), "timeout": TIMEOUT}
        command = [sys.executable, "-m", *argv]
        result = subprocess.run(command, input=stdin, capture_output=True, **options)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stdout + result.stderr, result.stdout + result.stderr
    return result


def list_imports(stderr):
    """The modules in the output of a process that was started with `PROFILE_IMPORTS`."""
    modules = set(re.findall(r"^import time:.*\| +(\S+)$", stderr, re.MULTILINE))
    assert "argparse" in modules
    return modules


def restore_sigint():
    """The children of a background job inherit that SIGINT is ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start_command(name, *args, env=None, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [sys.executable, "-m", f"xlsp.{name}", *map(str, args)],
        env=build_environment(**env or {}),
        **pipes | {"preexec_fn": restore_sigint} | options,
    )


def have_same_weights(a, b):
    first, second = (parser.model.scorer.state_dict() for parser in (a, b))
    return first.keys() == second.keys() and all(first[k].equal(second[k]) for k in first)
