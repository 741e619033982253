"""The charts that a kernel call fills: each a sentence, under its grammar or under one tree.

A logical form's tree is a small grammar whose states are its nodes. The inside recurrence over
that grammar sums the hybrid trees of that form alone, which is the numerator of equation 1.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from numpy import ndarray

from xlsp.chart.potentials import Shape
from xlsp.chart.spans import Spans

SENTENCE, LENGTH, TOKEN_OFFSET, SPAN_OFFSET, RECORD = range(5)  # the fields of an item
WHOLE_GRAMMAR = -1  # as a record's offset
# A record is a tree's shape, these two fields, its nodes, its name spans, and each token's owner.
NAME_SPAN_COUNT, HAS_OWNERS, FIRST_NODE = range(4, 7)
STATE, SLOT, GRAMMAR_SLOT, NODE_FIELDS = range(4)  # a node's state, and the slot that it fills
NO_OWNER = -1
_NO_RECORDS = np.zeros(0, np.int64)


class FormGrammar(NamedTuple):
    """A tree of states, for one sentence of a batch."""

    states: Sequence[int]  # in pre-order
    name_spans: Sequence[tuple[int, int, int]] = ()  # (node, start, end): where each name may lie
    owners: Sequence[tuple[int, int]] = ()  # (node, token): these nodes have exactly these words


class Items(NamedTuple):
    fields: Int[ndarray, "item field"]
    records: Int[ndarray, " cell"] = _NO_RECORDS  # none, if the items are for whole grammars


def encode_sentences(spans: Spans, sentences: Sequence[int] | None = None) -> Items:
    """An item for each of `sentences`, by default all, under its whole grammar."""
    indices = np.arange(spans.batch_size) if sentences is None else np.array(sentences, np.int64)
    return Items(_build_fields(spans, indices, WHOLE_GRAMMAR))


def encode_trees(
    shape: Shape, spans: Spans, trees: Sequence[FormGrammar], sentences: Sequence[int]
) -> Items:
    """An item for each tree, over the sentence that has the same index in `sentences`."""
    records: list[int] = []
    offsets, lengths = [], spans.lengths.tolist()
    for (states, name_spans, owners), sentence in zip(trees, sentences, strict=True):
        offsets.append(len(records))
        tree_shape, nodes, ranks = _encode_nodes(shape, tuple(states))
        records += *tree_shape, len(name_spans), bool(owners), *nodes
        for node, start, end in name_spans:
            if not 0 <= start < end <= lengths[sentence] or states[node] < shape.units:
                raise ValueError(f"{(node, start, end)} is not a name node and a span of tokens")
            records += ranks[node], start, end
        if owners:
            token_owners, is_owner = [NO_OWNER] * lengths[sentence], [False] * len(states)
            for node, token in owners:
                token_owners[token], is_owner[ranks[node]] = ranks[node], True
            records += token_owners + is_owner
    fields = _build_fields(spans, np.array(sentences, np.int64), offsets)
    return Items(fields, np.array(records, np.int64))


def _build_fields(spans: Spans, sentences: ndarray, records: list[int] | int) -> ndarray:
    fields = np.empty((len(sentences), RECORD + 1), np.int64)
    fields[:, SENTENCE], fields[:, LENGTH] = sentences, spans.lengths[sentences]
    fields[:, TOKEN_OFFSET] = spans.token_offsets[sentences]
    fields[:, SPAN_OFFSET], fields[:, RECORD] = spans.span_offsets[sentences], records
    return fields


@lru_cache(1 << 14)
def _encode_nodes(shape: Shape, states: tuple[int, ...]) -> tuple[Shape, list[int], list[int]]:
    """A tree's shape, its nodes' fields kind by kind, and each node's rank in that order."""
    bounds = shape.unary, shape.unary + shape.leaves, shape.units
    kinds = [sum([state >= bound for bound in bounds]) for state in states]
    tree_shape = Shape(*map(kinds.count, range(len(shape))))
    order = sorted(range(len(states)), key=kinds.__getitem__)
    ranks = sorted(range(len(states)), key=order.__getitem__)
    nodes, open_slots = [], [(tree_shape.slots - 1, shape.slots - 1)]
    for state, kind, rank in zip(states, kinds, ranks, strict=True):
        if not open_slots or not 0 <= state < shape.states:
            break
        nodes.append((state, *open_slots.pop()))
        for side in ((0,), (), (1, 0), ())[kind]:
            open_slots.append((tree_shape.get_slot(rank, side), shape.get_slot(state, side)))
    if open_slots or len(nodes) < len(states):
        raise ValueError(f"states {list(states)} are not a tree of this grammar in pre-order")
    return tree_shape, [field for node in order for field in nodes[node]], ranks
