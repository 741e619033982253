"""Times parsing: `python parsing.py MEASURE RUN_DIRECTORY DEVICE`.

It uses only the public API, so that it can time any release that is on `PYTHONPATH`.
"""

import json
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from xlsp import Parser

MAX_SENTENCES, SINGLE_SENTENCES = 3_000, 280
LONG_SENTENCES, LONG_WORDS = 5, 120


def measure_bulk_rate(parser: Parser, sentences: list[str]) -> float:
    """Sentences a second. Each is parsed once, so that caches barely help."""
    return 1000 * len(sentences) / measure_median_ms([partial(parser.parse, sentences)])


def measure_latency(parser: Parser, sentences: list[str]) -> float:
    return measure_median_ms(partial(parser.parse, x) for x in sentences[:SINGLE_SENTENCES])


def measure_long_latency(parser: Parser, sentences: list[str]) -> float:
    words = re.findall(r"\w+", " ".join(sentences))
    starts = range(0, LONG_SENTENCES * LONG_WORDS, LONG_WORDS)
    texts = [" ".join(words[start : start + LONG_WORDS]) for start in starts]
    return measure_median_ms(partial(parser.parse, text) for text in texts)


def measure_median_ms(calls: Iterable[Callable[[], object]]) -> float:
    times = []
    for call in calls:
        start_time = time.perf_counter()
        call()
        times.append(time.perf_counter() - start_time)
    return 1000 * statistics.median(times)


def read_test_sentences(run_directory: str) -> list[str]:
    records = Path(run_directory, "predictions.jsonl").read_text("utf-8").splitlines()
    return list(dict.fromkeys(json.loads(record)["sentence"] for record in records))


def main(measure: str, run_directory: str, device: str) -> None:
    sentences = read_test_sentences(run_directory)
    parser = Parser.load(run_directory, device)
    parser.parse(sentences.pop(), k=2)  # loads the compiled kernels
    print(globals()[measure](parser, sentences[:MAX_SENTENCES]))


if __name__ == "__main__":
    main(*sys.argv[1:])
