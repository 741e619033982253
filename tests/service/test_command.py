"""`xlsp serve` as a process: its signals, its log and its errors."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from helpers import run_command, start_command
from serving import TIMEOUT, create_client, suspend_process, wait_until


def read_until(stream, text):
    return next(line.decode() for line in stream if text.encode() in line)


def test_sighup_reloads_and_sigterm_finishes_requests_in_flight(sample_run, tmp_path):
    (tmp_path / "examples.txt").write_text("Name all the rivers\n\n河流\n")
    model, body = tmp_path / "model", {"sentence": "What is the capital of Tasmania?"}
    model.symlink_to(sample_run)
    flags = "--port=0", "--workers=1", "--no-watch", "--examples", tmp_path / "examples.txt"
    with start_command("serve", model, *flags, process_group=0) as server:
        try:
            url = read_until(server.stderr, "Serving").split()[-1]
            assert url.startswith("http://127.0.0.1:")
            process = psutil.Process(server.pid)
            [worker] = [x for child in process.children() for x in child.children()]
            with create_client(url) as client, ThreadPoolExecutor(3) as pool:
                assert client.get("/model").json()["suggestions"] == ["Name all the rivers", "河流"]
                model.unlink()
                server.send_signal(signal.SIGHUP)
                assert "not an xlsp model" in read_until(server.stderr, "Kept model")
                assert client.post("/parse", json=body | {"k": 0}).status_code == 422

                with suspend_process(worker.pid):
                    futures = [pool.submit(client.post, "/parse", json=body) for _ in range(3)]
                    wait_until(lambda: client.get("/health").json()["pending_count"] == 3)
                    os.killpg(server.pid, signal.SIGTERM)
                    wait_until(
                        lambda: all(x.status != "LISTEN" for x in process.net_connections("tcp"))
                    )
                assert all("tasmania" in future.result().json()["form"] for future in futures)
            stdout, stderr = server.communicate(timeout=TIMEOUT)  # until every child has exited
        finally:
            server.kill()
    assert (server.returncode, stdout, stderr) == (0, b"", b"")


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--port={}", "in use"), ("--port=70000", "port 70000"), ("--max-queue=0", "--max-queue")],
)
def test_a_bad_flag_gets_one_line(sample_run, flag, message):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = run_command("serve", sample_run, flag.format(listener.getsockname()[1]), status=1)
    [line] = result.stderr.splitlines()
    assert message in line
