"""The arrays that one worker's beam search fills, and the trees that it leaves in them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from xlsp.chart.kernels.choices import CHOICE

NODE_COUNT, OPEN_SLOT_COUNT, TREE_COUNT, OUTPUT_NODE_COUNT, IS_FULL, RANDOM_STATE = range(6)
type Nodes = list[tuple[int, int, int]]
type SearchOutput = tuple[ndarray, ndarray, ndarray]  # `counts`, `trees` and `output_nodes`


def _define_record(reals: str, integers: str) -> np.dtype:
    return np.dtype([(x, "f8") for x in reals.split()] + [(x, "i8") for x in integers.split()])


# `open_slot` and `node` are the heads of linked lists, whose tails hypotheses share. `form` is a
# hash of the nodes, which leaves out their alignment.
HYPOTHESIS = _define_record("score", "action open_slot node form")
# A span that a hypothesis has yet to fill. `column` is a slot, or the column of a node whose core
# has no span yet; `chain` is how many wordless nodes may follow; `key` hashes it and its tail.
OPEN_SLOT = _define_record("", "start end column chain tail key")
NODE = _define_record("", "state start end previous")
MOVE = _define_record("rank score", "parent a b")  # a hypothesis and its choice
GROUP = _define_record("score", "form size")
TREE = _define_record("score", "item end")  # its nodes end there, and are in reverse order


class SearchMemory(NamedTuple):
    counts: ndarray
    hypotheses: ndarray
    members: ndarray  # the next hypotheses, by group; the last is the one being made
    groups: ndarray
    choices: ndarray
    moves: ndarray
    heap: ndarray  # of indices into `moves`
    open_slots: ndarray
    nodes: ndarray
    trees: ndarray
    output_nodes: ndarray


_INDEX = np.dtype("i8")
RECORDS = _INDEX, HYPOTHESIS, HYPOTHESIS, GROUP, CHOICE, MOVE, _INDEX, OPEN_SLOT, NODE, TREE, NODE


def estimate_capacities(
    hypothesis_count: int, tree_count: int, length: int, state_count: int, growth: int
) -> tuple[int, ...]:
    """The size of each array. If the search sets `IS_FULL`, it needs a greater `growth`."""
    choice_count = max(2 * state_count, length * length, 4)
    step_count = growth * (16 * min(hypothesis_count, 1024) * (length + 4) + choice_count)
    tree_count = min(tree_count, 1 << 16)
    return (
        *(RANDOM_STATE + 1, hypothesis_count, hypothesis_count + 1, hypothesis_count, choice_count),
        *[step_count] * 4,
        *(growth * tree_count, growth * tree_count * (length + 8)),
    )


def read_trees(
    counts: ndarray, trees: ndarray, nodes: ndarray
) -> Iterator[tuple[int, float, Nodes]]:
    """Each tree's item, score and (state, start, end) nodes in pre-order."""
    triples, start = [node[:3] for node in nodes[: counts[OUTPUT_NODE_COUNT]].tolist()], 0
    for score, item, end in trees[: counts[TREE_COUNT]].tolist():
        yield item, score, triples[start:end][::-1]
        start = end
