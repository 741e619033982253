"""Times added names: `python -m xlsp.benchmarks.lexicon RUN_DIRECTORY DEVICE`."""

import json
import random
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from xlsp.benchmarks.parsing import MAX_SENTENCES
from xlsp.parser import Parser

ENTRY_COUNT, CALL_ENTRY_COUNT, REPEATS = 100_000, 100, 7
MEASURES = {
    f"add {ENTRY_COUNT:,} names": "s",
    f"load with {ENTRY_COUNT:,} names, and parse": "s",
    f"parse with {ENTRY_COUNT:,} names, slowdown": "%",
    "the same with an unknown word in each sentence": "%",
    f"{CALL_ENTRY_COUNT} names for one call": "ms",
}


def generate_names(count: int, seed: int = 0) -> list[str]:
    """Distinct pronounceable names of one to three words."""
    generator, names = random.Random(seed), dict[str, None]()
    syllables = [x + y + z for x in "bcdfghjklmnprstvwz" for y in "aeiou" for z in ("", *"lnrs")]
    while len(names) < count:
        lengths = generator.choices((2, 3, 4), k=generator.randint(1, 3))
        names[" ".join("".join(generator.choices(syllables, k=n)) for n in lengths).title()] = None
    return list(names)


def measure_lexicon(run_directory: str, device: str) -> list[float]:
    """The `MEASURES`, in CPU time. An unknown word needs a lookup of misspellings, if the model
    corrects them."""
    records = Path(run_directory, "predictions.jsonl").read_text("utf-8").splitlines()
    sentences = list(dict.fromkeys(json.loads(x)["sentence"] for x in records))[:MAX_SENTENCES]
    plain, updated = Parser.load(run_directory, device), Parser.load(run_directory, device)
    words = [name.split()[0] for name in generate_names(len(sentences), seed=1)]
    with_unknown = [f"{x} {word}" for x, word in zip(sentences, words, strict=True)]
    plain.parse(sentences)  # loads the compiled kernels
    adding = _measure_seconds(partial(updated.add_names, generate_names(ENTRY_COUNT)))
    with TemporaryDirectory() as directory:
        updated.save(directory)
        loading = _measure_seconds(lambda: Parser.load(directory, device).parse(with_unknown[0]))

    def measure_slowdown(texts: list[str]) -> float:
        calls = [partial(parser.parse, texts) for parser in (plain, updated)]
        times = [list(map(_measure_seconds, calls)) for _ in range(REPEATS)]
        before, after = (min(pair[side] for pair in times) for side in (0, 1))
        return 100 * (after / before - 1)

    call = partial(updated.compile_names, generate_names(CALL_ENTRY_COUNT, seed=2))
    compiling = 1000 * min(_measure_seconds(call) for _ in range(REPEATS))
    return [adding, loading, measure_slowdown(sentences), measure_slowdown(with_unknown), compiling]


def _measure_seconds(call: Callable[[], object]) -> float:
    start_time = time.process_time()
    call()
    return time.process_time() - start_time


if __name__ == "__main__":
    print(*measure_lexicon(*sys.argv[1:]))
