"""The queue of jobs, its batches, and replacing the workers without dropping a job."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from xlsp.errors import XlspError, describe_error
from xlsp.serialization.manifest import MANIFEST
from xlsp.service.messages import Job, Reply
from xlsp.service.settings import ServiceSettings
from xlsp.service.worker import ModelSource, Worker, WorkerError, start_workers

log = logging.getLogger(__name__)
MAX_BATCH_SENTENCES = 256  # a batch takes no further job once it has this many
POLL_SECONDS = 1.0  # between checks of the saved model and of the worker processes
UNAVAILABLE = Reply.from_error(503, "a worker process has exited, and is being restarted")


class QueuedJob(NamedTuple):
    job: Job
    future: asyncio.Future[Reply]


class Dispatcher:
    """A batch is whatever arrived while the workers were busy, so a lone job waits for nothing."""

    def __init__(self, source: ModelSource, settings: ServiceSettings) -> None:
        self.source, self.settings = source, settings
        self.workers: list[Worker] = []  # of the current model
        self.pending_count = self.request_count = self.batch_count = 0
        self.reload_requested = asyncio.Event()
        self._queue = deque[QueuedJob]()
        self._idle_workers: list[Worker] = []  # a stack, since the last has the warmest caches
        self._tasks = set[asyncio.Task[None]]()

    @asynccontextmanager
    async def run_workers(self) -> AsyncIterator[None]:
        """Load the model, or raise `XlspError`. Jobs are run until the context exits."""
        signature = self._read_signature()
        await self._replace_workers()
        self._tasks.add(asyncio.create_task(self._supervise_workers(signature)))
        try:
            yield
        finally:
            self._queue.clear()
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)
            for worker in self.workers:
                worker.stop()

    def is_available(self) -> bool:
        return any(worker.is_alive() for worker in self.workers)

    async def run_job(self, job: Job) -> Reply:
        if len(self._queue) >= self.settings.max_queue_length:
            return Reply.from_error(429, f"the queue has {len(self._queue)} requests already")
        future = asyncio.get_running_loop().create_future()
        self._queue.append(QueuedJob(job, future))
        self.pending_count += 1
        self._wake_worker()
        reply: Reply = await future
        return reply

    def _wake_worker(self) -> None:
        while self._idle_workers:
            if (worker := self._idle_workers.pop()).is_alive():
                self._tasks.add(task := asyncio.create_task(self._run_batches(worker)))
                task.add_done_callback(self._tasks.discard)
                return
            worker.stop()
        if not self.is_available():
            self._resolve_jobs(self._queue, [UNAVAILABLE] * len(self._queue))
            self._queue.clear()

    async def _run_batches(self, worker: Worker) -> None:
        """Until the queue is empty, or `worker` has been replaced or has exited."""
        while self._queue and worker in self.workers and worker.is_alive():
            batch, sentence_count = [], 0
            while self._queue and sentence_count < MAX_BATCH_SENTENCES:
                batch.append(self._queue.popleft())
                sentence_count += len(batch[-1].job.sentences)
            try:
                replies = await worker.run_batch([queued.job for queued in batch])
            except WorkerError:
                replies = [UNAVAILABLE] * len(batch)
            self.batch_count += 1
            self._resolve_jobs(batch, replies)
        if worker in self.workers and worker.is_alive():
            self._idle_workers.append(worker)
        else:
            worker.stop()
            self._wake_worker()

    def _resolve_jobs(self, batch: Sequence[QueuedJob], replies: Sequence[Reply]) -> None:
        self.pending_count -= len(batch)
        self.request_count += len(batch)
        for (_, future), reply in zip(batch, replies, strict=True):
            if not future.cancelled():
                future.set_result(reply)

    async def _supervise_workers(self, signature: object) -> None:
        """Start new workers on request, if the saved model changes, or if a worker exits."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.reload_requested.wait(), POLL_SECONDS)
            previous, signature = signature, self._read_signature()
            has_changed = self.settings.watch and signature != previous
            if not all(worker.is_alive() for worker in self.workers):
                log.error("A worker process has exited")
            elif not (has_changed or self.reload_requested.is_set()):
                continue
            self.reload_requested.clear()
            try:
                await self._replace_workers()
                log.info("Loaded model %s", self.workers[0].info.version)
            except (XlspError, OSError) as error:
                log.error("Kept model %s: %s", self.workers[0].info.version, describe_error(error))

    async def _replace_workers(self) -> None:
        """An old worker that is busy is stopped after its batch."""
        self.workers = await start_workers(self.source, self.settings.worker_count)
        for worker in self._idle_workers:
            worker.stop()
        self._idle_workers = list(self.workers)
        for _ in self.workers:
            self._wake_worker()

    def _read_signature(self) -> object:
        """A value that changes when a model is saved, or a link is pointed at another."""
        for path in (self.source.path / MANIFEST, self.source.path / "model" / MANIFEST):
            with suppress(OSError):
                status = path.stat()
                return status.st_ino, status.st_mtime_ns, status.st_size
        return None
