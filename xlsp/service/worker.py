"""The processes that hold the model. Parsing holds the GIL, so threads would not scale."""

import asyncio
import gc
import logging
import multiprocessing
import os
import select
import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from xlsp.errors import XlspError, describe_error
from xlsp.serialization.manifest import read_manifest
from xlsp.service.messages import Job, Reply
from xlsp.service.schemas import ModelInfo

if TYPE_CHECKING:
    from xlsp.parser import Parser

CONTEXT = multiprocessing.get_context("forkserver")
VERSION_LENGTH = 12  # hexadecimal digits


class WorkerError(XlspError):
    """The worker process has exited."""


class ModelSource(NamedTuple):
    path: Path  # a run directory, or its model/
    load_parser: Callable[[Path], Parser]  # called in the worker process, so it must be picklable


class Worker:
    """The server's end of the pipe to a worker process, which exits when the pipe is closed."""

    info: ModelInfo

    def __init__(self, source: ModelSource, worker_count: int) -> None:
        self._connection, child_connection = CONTEXT.Pipe()
        args = child_connection, source, worker_count
        self.process = CONTEXT.Process(target=_serve_jobs, args=args)
        self.process.start()
        child_connection.close()
        self._is_busy = False
        self._poller = select.poll()
        self._poller.register(self._connection, select.POLLIN)

    async def wait_until_ready(self) -> None:
        if isinstance(message := await self._receive_message(), str):
            raise XlspError(message)
        self.info = message

    async def run_batch(self, jobs: Sequence[Job]) -> list[Reply]:
        """One call at a time."""
        with suppress(OSError):  # the process has exited, which receiving reports
            self._connection.send(jobs)
        replies = await self._receive_message()
        return [Reply(status, body, self.info.version) for status, body in replies]

    def is_alive(self) -> bool:
        """An idle worker sends nothing, so its pipe is readable only at the end of the file."""
        return not self._connection.closed and (self._is_busy or not self._poller.poll(0))

    def stop(self) -> None:
        self._connection.close()
        self.process.kill()

    async def _receive_message(self) -> Any:
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(descriptor := self._connection.fileno(), readable.set)
        os.set_blocking(descriptor, True)  # uvloop clears this, and a message is read whole
        self._is_busy = True
        try:
            await readable.wait()
            return self._connection.recv()
        except EOFError, OSError:
            raise WorkerError("a worker process has exited") from None
        finally:
            self._is_busy = False
            loop.remove_reader(descriptor)


async def start_workers(source: ModelSource, worker_count: int) -> list[Worker]:
    """Return when each has loaded the model and is warm, or raise `XlspError`."""
    workers = []
    with ExitStack() as on_failure:
        for _ in range(worker_count):  # in turn, so that only the first compiles the kernels
            workers.append(await asyncio.to_thread(Worker, source, worker_count))
            on_failure.callback(workers[-1].stop)
            await workers[-1].wait_until_ready()
        if len({worker.info.version for worker in workers}) > 1:
            raise XlspError(f"{source.path} changed while it was loaded")
        on_failure.pop_all()
    return workers


def _serve_jobs(connection: Connection, source: ModelSource, worker_count: int) -> None:
    """Send a `ModelInfo` or an error message, and then the replies to each batch."""
    # A terminal or a service manager signals the whole process group, and requests must finish.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    logging.getLogger("xlsp.domains").setLevel(logging.ERROR)  # warnings may quote users' values
    with suppress(EOFError, ConnectionError):  # the server has exited
        try:
            parser, info = _load_model(source, worker_count)
        except (XlspError, OSError) as error:
            connection.send(describe_error(error))
            return
        from xlsp.service.engine import run_batch

        connection.send(info)
        while True:
            connection.send([(x.status, x.body) for x in run_batch(parser, connection.recv())])


def _load_model(source: ModelSource, worker_count: int) -> tuple[Parser, ModelInfo]:
    version = read_manifest(source.path)[1]["checksum"][:VERSION_LENGTH]  # fails before torch loads
    # oneDNN would keep a kernel for each of 1,024 shapes of batch, so memory would grow for long.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")

    import torch

    from xlsp.service.engine import describe_model, warm_up

    torch.set_num_threads(max(1, torch.get_num_threads() // worker_count))
    parser = source.load_parser(source.path)
    warm_up(parser)
    info = ModelInfo(version=version, **describe_model(parser))
    gc.freeze()  # torch's many objects are never garbage
    return parser, info
