"""SIGKILL at random times. The environment variable KILLS sets their number."""

import os
import random
import time

import pytest
from forking import CONTEXT
from helpers import DOWNLOAD_CONTENT, DOWNLOAD_NAME, have_same_weights

import xlsp
from xlsp.datasets import download
from xlsp.training import run_logger

KILLS = int(os.environ.get("KILLS", 6))
OPTIONS = {"data": "sample", "J": 0, "optim": {"min_steps": 8 * KILLS, "epochs": 1}}


@pytest.fixture
def kill_at_random_time():
    rng = random.Random(0)

    def start_and_kill(target, *args, max_delay):
        receiver, sender = CONTEXT.Pipe(duplex=False)
        process = CONTEXT.Process(target=target, args=(sender.send, *args))
        process.start()
        assert receiver.poll(120)
        time.sleep(rng.random() * max_delay)
        process.kill()
        process.join()

    return start_and_kill


def run_training(notify_ready, directory):
    run_logger.CHECKPOINT_SECONDS, run_logger.MAX_CHECKPOINT_FRACTION = 0, 1e9
    restore = run_logger.RunLogger.restore_checkpoint
    run_logger.RunLogger.restore_checkpoint = lambda self: (notify_ready(None), restore(self))[1]
    xlsp.run(directory, **OPTIONS)
    notify_ready(None)


def save_repeatedly(notify_ready, sources, directory):
    parsers = [xlsp.Parser.load(source) for source in sources]
    notify_ready(None)
    while True:
        random.choice(parsers).save(directory)


def fetch_repeatedly(notify_ready, host, registry, directory):
    download.HOST, download.REGISTRY = host, registry
    os.environ |= {"XLSP_DATA": str(directory), "NO_PROXY": "127.0.0.1"}
    notify_ready(None)
    while True:
        download.fetch_file(DOWNLOAD_NAME).unlink()


def test_a_run_killed_repeatedly_ends_with_the_same_result(kill_at_random_time, tmp_path):
    for _ in range(KILLS):
        kill_at_random_time(run_training, tmp_path / "killed", max_delay=0.3)
    assert xlsp.run(tmp_path / "killed", **OPTIONS) == xlsp.run(tmp_path / "whole", **OPTIONS)
    assert have_same_weights(*(xlsp.Parser.load(tmp_path / name) for name in ("killed", "whole")))
    assert not list((tmp_path / "killed").rglob("*.partial"))


def test_a_killed_save_leaves_the_old_model_or_the_new(kill_at_random_time, quick_fit, tmp_path):
    parsers, sources = [quick_fit(seed=seed) for seed in (0, 1)], [tmp_path / "a", tmp_path / "b"]
    for parser, directory in zip(
        [*parsers, parsers[0]], [*sources, tmp_path / "model"], strict=True
    ):
        parser.save(directory)
    for _ in range(KILLS):
        kill_at_random_time(save_repeatedly, sources, tmp_path / "model", max_delay=0.1)
        found = xlsp.Parser.load(tmp_path / "model")
        assert any(have_same_weights(found, parser) for parser in parsers)


def test_a_killed_download_leaves_no_partial_file(kill_at_random_time, server, tmp_path):
    for _ in range(KILLS):
        kill_at_random_time(
            fetch_repeatedly, download.HOST, download.REGISTRY, tmp_path / "cache", max_delay=0.1
        )
        path = tmp_path / "cache" / DOWNLOAD_NAME
        assert not path.exists() or path.read_bytes() == DOWNLOAD_CONTENT
    assert download.fetch_file(DOWNLOAD_NAME).read_bytes() == DOWNLOAD_CONTENT
