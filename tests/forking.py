"""Running a module as `__main__` in a new process, without the time that importing torch takes."""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["preloading"])


def run_forked(argv, stdin, cwd, environment, timeout):
    with tempfile.TemporaryDirectory() as directory:
        streams = [Path(directory, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(stdin)
        process = CONTEXT.Process(target=_run_module, args=(argv, streams, cwd, environment))
        process.start()
        process.join(timeout)
        process.kill()
        outputs = (path.read_bytes() for path in streams[1:])
        return subprocess.CompletedProcess(argv, process.exitcode, *outputs)


def _run_module(argv, streams, cwd, environment):
    for descriptor, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)
    sys.stdin, sys.argv = os.fdopen(0), argv
    os.chdir(cwd)
    sys.path.insert(0, str(Path.cwd()))
    os.environ.clear()
    os.environ.update(environment)
    runpy.run_module(argv[0], run_name="__main__", alter_sys=True)
