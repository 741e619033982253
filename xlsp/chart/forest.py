"""Reading hybrid trees out of charts, on the device that has the potentials."""

import math
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import torch

from xlsp.chart.items import SENTENCE, encode_sentences
from xlsp.chart.kernels import cpu
from xlsp.chart.kernels.beam_search import Search
from xlsp.chart.kernels.search_memory import IS_FULL, estimate_capacities, read_trees
from xlsp.chart.partition import select_backend
from xlsp.chart.potentials import Potentials


class Beam(NamedTuple):
    """Of `width` hybrid trees or, if it has `alignments` for each, of that many forms."""

    width: int
    margin: float = math.inf  # how far one may fall behind the best, as a log
    alignments: int = 0


GREEDY = Beam(1, 0.0)


class Derivation(NamedTuple):
    """A hybrid tree. A word belongs to the last node that covers it."""

    nodes: list[tuple[int, int, int]]  # in pre-order: (state, start, end), end exclusive
    log_prob: float


class SearchResult(NamedTuple):
    """Each tree's `log_prob` is its score less `log_total`."""

    log_total: float  # log Z or, in a search that maximizes, the best tree's score
    trees: list[Derivation]


def search_forests(
    potentials: Potentials,
    sentences: Sequence[int] | None,
    beam: Beam = GREEDY,
    maximize: bool = False,
    sample_count: int = 0,
) -> list[SearchResult]:
    """For each of `sentences`, by default all: the trees that `beam` finds, best first, or
    `sample_count` samples, drawn with a seed from torch's generator."""
    spans, backend = potentials.spans, select_backend(potentials.spans.device.type) or cpu
    items = encode_sentences(spans, sentences)
    seed = int(torch.randint(1 << 62, ())) if sample_count else 0
    search = Search(beam.width, float(beam.margin), beam.alignments, sample_count, seed)
    task = cpu.build_task(potentials, items, maximize)
    sizes = beam.width * max(beam.alignments, 1), len(items.fields) * max(beam.width, sample_count)
    for attempt in count():
        capacities = estimate_capacities(
            *sizes, spans.max_length, potentials.rules.shape.states, 4**attempt
        )
        log_totals, outputs = backend.run_search(potentials, task, search, capacities)
        if not any(counts[IS_FULL] for counts, _, _ in outputs):
            break

    results = [SearchResult(log_total, []) for log_total in log_totals.tolist()]
    states = potentials.states
    rows = None if states is None else states[items.fields[:, SENTENCE]].tolist()
    for output in outputs:
        for index, score, nodes in read_trees(*output):
            if rows:
                nodes = [(rows[index][state], start, end) for state, start, end in nodes]
            results[index].trees.append(Derivation(nodes, score))
    if beam.width > 1:
        for result in results:
            result.trees.sort(key=lambda tree: -tree.log_prob)
    return results
