"""Times loss and gradient: `python -m xlsp.benchmarks.training MEASURE DEVICE ARGUMENT`."""

import json
import random
import re
import sys
import time

import xlsp
from xlsp.benchmarks.parsing import measure_bulk_rate, measure_median_ms
from xlsp.config import create_settings
from xlsp.datasets.geoquery import load_geoquery
from xlsp.devices import select_device
from xlsp.errors import XlspError
from xlsp.scorers.base import ScorerConfig
from xlsp.scorers.paper import PaperScorer
from xlsp.training.objective import Objective
from xlsp.training.prepare import prepare_examples

SYNTHETIC_EXAMPLES, SYNTHETIC_TEST_EXAMPLES = 4_000, 1_000


def measure_gradient(device: str, punctuation: bool) -> list[float]:
    """Milliseconds for one evaluation of the objective, as `optim=paper` makes it."""
    corpus, settings = load_geoquery(), create_settings().model
    examples = [example for example in corpus.train if example.lang == "en"]
    if punctuation:  # as a word, so that the sentences are as long as the original's
        examples = [x._replace(sentence=re.sub(r"[?.]", "stop", x.sentence)) for x in examples]
    vocabulary, encoded = prepare_examples(corpus, examples, ["en"], settings)
    scorer = PaperScorer(vocabulary, ScorerConfig(settings)).to(select_device(device))
    objective = Objective(scorer, encoded)
    return [measure_median_ms([lambda: objective.accumulate_gradients().item()] * 31)]


def measure_synthetic_grammar(device: str, unit_count: int) -> list[float]:
    """Milliseconds a sentence, to train for one epoch with all preparation, and to parse."""
    pairs = generate_pairs(unit_count, SYNTHETIC_EXAMPLES + SYNTHETIC_TEST_EXAMPLES)
    start_time, optim = time.perf_counter(), {"epochs": 1, "min_steps": 0}
    parser = xlsp.fit(pairs[:SYNTHETIC_EXAMPLES], False, model="best", optim=optim, device=device)
    training = 1000 * (time.perf_counter() - start_time) / SYNTHETIC_EXAMPLES
    sentences = [sentence for sentence, _ in pairs[SYNTHETIC_EXAMPLES:]]
    parser.parse(sentences.pop())
    return [training, 1000 / measure_bulk_rate(parser, sentences)]


def generate_pairs(unit_count: int, pair_count: int) -> list[tuple[str, str]]:
    """Forms such as `f(g(x()), y())`, in which each function has a word, and all take turns."""
    rng, counts = random.Random(0), [share * unit_count // 10 for share in (2, 3, 5)]
    words = set[str]()
    while len(words) < unit_count:
        words.add("".join(rng.choices("bcdfghjklmnpqrstvwz", k=5)))
    names = rng.sample(sorted(words), unit_count)
    binary, unary, leaves = names[: counts[0]], names[counts[0] : -counts[2]], names[-counts[2] :]
    pairs = []
    for index in range(pair_count):
        f, g = binary[index % len(binary)], unary[index % len(unary)]
        x, y = leaves[index % len(leaves)], leaves[-1 - index % len(leaves)]
        if index >= len(unary):
            f, g = rng.choice(binary), rng.choice(unary)
        pairs.append((f"the {g} of {x} {f} with {y}", f"{f}({g}({x}()), {y}())"))
    return pairs


if __name__ == "__main__":
    try:
        print(*globals()[sys.argv[1]](sys.argv[2], json.loads(sys.argv[3])))
    except XlspError as error:
        sys.exit(str(error))
