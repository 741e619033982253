"""Measures the service under load: `python -m xlsp.benchmarks.service RUN DEVICE [REQUESTS]`.

The clients share the machine with the server, so they write and read HTTP on bare sockets.
"""

import json
import math
import selectors
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle, islice
from typing import Any

import psutil

from xlsp import Parser, XlspError
from xlsp.benchmarks.parsing import MAX_SENTENCES, SINGLE_SENTENCES, read_test_sentences
from xlsp.benchmarks.parsing import measure_bulk_rate as measure_parser_rate
from xlsp.benchmarks.parsing import measure_median_ms as measure_ms

CLIENT_COUNT, REQUEST_COUNT, ROUND_COUNT, LATENCY_ROUND_COUNT = 32, 100_000, 10, 5
TOLERANCE = 1e-4  # float32 sums depend on which sentences share a batch
type Figure = tuple[str, float, str]  # an operation, its value and its unit


class Client:
    """A keep-alive connection to a loopback `port`, with one request in flight at a time."""

    def __init__(self, port: int) -> None:
        self.socket, self.sentence = socket.create_connection(("127.0.0.1", port)), ""

    def send_request(self, sentence: str) -> None:
        self.sentence, body = sentence, json.dumps({"sentence": sentence}).encode()
        head = b"POST /parse HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        self.socket.sendall(head + b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def read_response(self) -> tuple[int, bytes]:
        data = b""
        while chunk := self.socket.recv(1 << 16):
            head, separator, body = (data := data + chunk).partition(b"\r\n\r\n")
            if separator and len(body) == int(head.partition(b"content-length:")[2].split()[0]):
                return int(head[9:12]), body
        raise XlspError("the server closed a connection")

    def parse_sentence(self, sentence: str) -> tuple[int, bytes]:
        self.send_request(sentence)
        return self.read_response()


def send_concurrently(port: int, sentences: Iterable[str]) -> Counter[tuple[str, int, bytes]]:
    """Count each sentence with its status and body. A client sends again as it is answered."""
    responses, remaining = Counter[tuple[str, int, bytes]](), iter(sentences)
    with selectors.DefaultSelector() as selector, ExitStack() as sockets:
        for first in islice(remaining, CLIENT_COUNT):
            client = Client(port)
            selector.register(sockets.enter_context(client.socket), selectors.EVENT_READ, client)
            client.send_request(first)
        while selector.get_map():
            for key, _ in selector.select():
                client = key.data
                responses[client.sentence, *client.read_response()] += 1
                if (sentence := next(remaining, None)) is None:
                    selector.unregister(client.socket)
                else:
                    client.send_request(sentence)
    return responses


def compare_records(actual: Any, expected: Any) -> bool:
    """Whether two JSON values are equal, with floats within `TOLERANCE`."""
    match actual, expected:
        case float(), float():
            return math.isclose(actual, expected, abs_tol=TOLERANCE)
        case dict(), dict():
            return [*actual] == [*expected] and compare_records(
                [*actual.values()], [*expected.values()]
            )
        case list(), list():
            pairs = zip(actual, expected, strict=True)
            return len(actual) == len(expected) and all(compare_records(*x) for x in pairs)
    return bool(actual == expected)


def measure_load(
    parser: Parser,
    expected: dict[str, Any],
    port: int,
    request_count: int,
    measure_memory: Callable[[], float],
) -> Iterator[Figure]:
    """Rounds of requests alternate with bulk calls, so that both meet the same machine load."""
    sentences, round_size = list(expected), request_count // ROUND_COUNT
    rates, shares, memory, failed_count, different_count = [], [], [], 0, 0
    for _ in range(ROUND_COUNT):
        start_time = time.perf_counter()
        responses = send_concurrently(port, islice(cycle(sentences), round_size))
        rates.append(round_size / (time.perf_counter() - start_time))
        bulk = list(islice(cycle(sentences), min(round_size, MAX_SENTENCES)))
        shares.append(100 * rates[-1] / measure_parser_rate(parser, bulk))
        memory.append(measure_memory())
        for (sentence, status, body), count in responses.items():
            if status != 200:
                failed_count += count
            elif not compare_records(json.loads(body), expected[sentence]):
                different_count += count
    yield f"{CLIENT_COUNT} clients", statistics.median(rates), "requests/s"
    yield "share of the bulk rate", statistics.median(shares), "%"
    yield f"failed, of {request_count:,}", failed_count, "requests"
    yield "different from predict", different_count, "requests"
    yield f"memory growth after {round_size:,} requests", memory[-1] - memory[0], "MB"


def measure_overhead(parser: Parser, sentences: Sequence[str], port: int) -> Iterator[Figure]:
    client, sentences = Client(port), sentences[:SINGLE_SENTENCES]
    with client.socket:
        rounds = [
            [
                measure_ms(partial(parse, sentence) for sentence in sentences)
                for parse in (client.parse_sentence, parser.parse)
            ]
            for _ in range(LATENCY_ROUND_COUNT)
        ]
    yield "a lone request, median", statistics.median(x for x, _ in rounds), "ms"
    yield "of that, beyond the parse", statistics.median(x - y for x, y in rounds), "ms"


@contextmanager
def start_server(run_directory: str, device: str) -> Iterator[tuple[psutil.Process, int]]:
    """The server's process and port."""
    command = sys.executable, "-P", "-m", "xlsp.serve", run_directory, "--device", device
    with subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            line = next((x for x in server.stderr if " Serving " in x), None)
            if line is None:
                raise XlspError(f"`xlsp serve {run_directory}` exited before it served")
            yield psutil.Process(server.pid), int(line.rpartition(":")[2])
        finally:
            server.terminate()


def measure_resident_mb(process: psutil.Process) -> float:
    """With all the descendants of `process`. On Linux, the pages that they share count once."""
    usage = (x.memory_full_info() for x in [process, *process.children(recursive=True)])
    return sum(getattr(x, "pss", x.rss) for x in usage) / 2**20


def main(run_directory: str, device: str, request_count: str | int = REQUEST_COUNT) -> None:
    sentences = read_test_sentences(run_directory)[:MAX_SENTENCES]
    command = sys.executable, "-P", "-m", "xlsp.predict", run_directory, "--device", device
    output = subprocess.check_output([*command, "--json"], input="\n".join(sentences).encode())
    expected = dict(zip(sentences, map(json.loads, output.splitlines()), strict=True))
    parser = Parser.load(run_directory, device)
    parser.parse(sentences)  # the server's caches are warm too, after its first round
    with start_server(run_directory, device) as (process, port):
        measure_memory = partial(measure_resident_mb, process)
        figures = [*measure_load(parser, expected, port, int(request_count), measure_memory)]
        figures += measure_overhead(parser, sentences, port)
        print(json.dumps([(*figure, round(measure_memory())) for figure in figures]))


if __name__ == "__main__":
    main(*sys.argv[1:])
