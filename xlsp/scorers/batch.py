"""Sentences as tensors, in batches of bounded chart size."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import torch
from jaxtyping import Float, Int
from numpy import ndarray
from torch import Tensor

from xlsp.chart.potentials import Shape
from xlsp.chart.spans import Spans
from xlsp.scorers.pruning import MAX_EXACT_UNITS
from xlsp.scorers.vocabulary import UNKNOWN, Sentence, Vocabulary
from xlsp.settings import RegularizationSettings

MAX_SCORE_CELLS = 1_000_000  # of one batch's span scores, unless a single sentence needs more
GPU_BATCH_FACTOR = 32  # a CPU gains from its caches, and a GPU from fewer launches
MAX_PRUNED_BATCH = 32  # in a large grammar, where a batch scores all the units of all its sentences
MAX_PRUNED_STATES = 4_096  # summed over such a batch
MIN_COLUMNS = 64  # a span has this many hidden units, however few states it has
ABSENT, LISTED, COPIED = range(3)


class Batch:
    """Sentences end to end. With `dropout`, some words are replaced by `UNKNOWN`.

    With `states`, each sentence has a grammar of its own, of `shape`, and `slots` are its slots.
    """

    has_sparse_gradients = False  # for tables by word; they are added to dense `.grad` tensors
    rule_priors: Float[ndarray, "batch state slot"] | None = None  # the first pass's, for parsing

    def __init__(
        self,
        vocabulary: Vocabulary,
        sentences: Sequence[Sentence],
        device: torch.device,
        dropout: RegularizationSettings | None = None,
        states: Int[ndarray, "batch state"] | None = None,
    ) -> None:
        self.sentences, self.states, self.shape = sentences, states, vocabulary.shape
        if states is not None:
            self.shape, self.slots = _restrict_shape(vocabulary.shape, states)
        ids = np.array([word_id for sentence in sentences for word_id in sentence.word_ids])
        dropped = np.zeros(len(ids), dtype=bool)
        if dropout:
            counts = vocabulary.tokenizer.counts
            frequency = np.array([counts.get(t.word, 1) for x in sentences for t in x.tokens])
            rate = dropout.word_dropout + dropout.rare_dropout / frequency
            dropped = torch.rand(len(ids)).numpy() < rate
        lengths = [len(sentence.word_ids) for sentence in sentences]
        keep = _is_whole_sentence if self.shape.leaves == self.shape.states else None
        if len(lengths) == 1:
            spans = Spans.for_sentence(lengths[0], device, keep)
        else:
            spans = Spans(lengths, device, keep)

        types, copied = vocabulary.name_types, vocabulary.lexicon.copy_formats
        names = np.full((spans.row_count, len(types)), ABSENT, np.int8)
        # For each type, whether a listed name starts at a token; then whether one ends there.
        self.name_boundaries = np.zeros((len(ids), 2 * len(types)), np.float32)
        for index, (sentence, offset) in enumerate(
            zip(sentences, spans.token_offsets.tolist(), strict=True)
        ):
            for name in sentence.mentions:
                # A dropped name has to be copied, as a new one would be.
                listed = name.listed and not (name.type in copied and dropped[offset + name.start])
                column, row = types[name.type], spans.get_rows(index, name.start, name.end)
                names[row, column] = LISTED if listed else COPIED
                if listed:
                    self.name_boundaries[offset + name.start, column] = 1
                    self.name_boundaries[offset + name.end - 1, len(types) + column] = 1

        ids[dropped] = UNKNOWN
        self.spans, self.word_ids, self.dropped = spans, ids, dropped
        self.words: Int[Tensor, " token"] = spans.to_tensor(ids)
        self.names: Int[Tensor, "span name"] = spans.to_tensor(names)


def split_batches(
    sentences: Sequence[Sentence],
    shape: Shape,
    state_count: int | None = None,
    is_gpu: bool = False,
) -> Iterator[list[int]]:
    """The sentences' indices, shortest first, in batches whose scores fit in `MAX_SCORE_CELLS`.

    `state_count` is that of each sentence's own grammar, or None if the grammar is not pruned.
    """
    max_size = len(sentences)
    if state_count and shape.units > MAX_EXACT_UNITS:
        max_size = max(1, min(MAX_PRUNED_BATCH, MAX_PRUNED_STATES // state_count))
    state_count = max(state_count or shape.states, MIN_COLUMNS)
    max_cell_count = MAX_SCORE_CELLS * (GPU_BATCH_FACTOR if is_gpu else 1)
    batch: list[int] = []
    for index in sorted(range(len(sentences)), key=lambda i: len(sentences[i].word_ids)):
        n = len(sentences[index].word_ids)
        cell_count = (len(batch) + 1) * n * (n + 1) // 2 * state_count  # with padding
        if batch and (cell_count > max_cell_count or len(batch) == max_size):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _restrict_shape(shape: Shape, states: ndarray) -> tuple[Shape, Int[ndarray, "batch slot"]]:
    """The shape of each row of `states`, and its slots' indices in the whole grammar."""
    bounds = [shape.unary, shape.unary + shape.leaves, shape.units]
    unary, simple, units = states[0].searchsorted(bounds).tolist()
    own = Shape(unary, simple - unary, units - simple, shape.names)
    columns, factors, offsets = _map_slots(shape, own)
    return own, states.take(columns, 1) * factors + offsets


@lru_cache(256)
def _map_slots(shape: Shape, own: Shape) -> Int[ndarray, "3 slot"]:
    """Each of `own`'s slots is at a fixed offset from its unit's state, or from 0 for the root."""
    binary, first = range(own.unary + own.leaves, own.units), shape.unary + shape.leaves
    rows = [(column, 1, 0) for column in range(own.unary)]
    rows += [(x, 1, shape.get_slot(first, side) - first) for side in (0, 1) for x in binary]
    return np.array([*rows, (0, 0, shape.slots - 1)]).T


def _is_whole_sentence(start: ndarray, end: ndarray, length: ndarray) -> ndarray:
    """In a grammar of leaves alone, no node can cover any other span."""
    is_whole: ndarray = end - start == length
    return is_whole
