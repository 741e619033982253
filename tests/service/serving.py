"""Loopback servers for the tests. Their workers are forked from the tests' fork server."""

import os
import signal
import threading
import time
from contextlib import contextmanager, suppress

import httpx2
import uvloop

from xlsp import Parser
from xlsp.service.server import Server
from xlsp.service.settings import ServiceSettings
from xlsp.service.worker import ModelSource

TIMEOUT = 120  # seconds


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "the condition is still false"
        time.sleep(0.01)


def create_client(url):
    return httpx2.Client(base_url=url, timeout=TIMEOUT, trust_env=False)


@contextmanager
def start_service(path, worker_count=1, **options):
    """A `Server` in a thread, with a `client`."""
    settings = ServiceSettings(port=0, worker_count=worker_count, **options)
    server = Server(ModelSource(path, Parser.load), settings)
    thread = threading.Thread(target=uvloop.run, args=(server.serve_model(),), daemon=True)
    thread.start()
    try:
        wait_until(lambda: server.started or not thread.is_alive())
        with create_client(server.url) as server.client:
            yield server
    finally:
        server.should_exit = True
        thread.join(TIMEOUT)


@contextmanager
def suspend_process(process_id):
    os.kill(process_id, signal.SIGSTOP)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.kill(process_id, signal.SIGCONT)
