"""The packed layout of a batch's tokens and spans."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from numpy import ndarray
from torch import Tensor

PRUNED = -1  # the row of a span that has none
type SpanFilter = Callable[[ndarray, ndarray, ndarray], Bool[ndarray, " span"]]


class Spans:
    """Every span of every sentence as one row: by sentence, then by width, then by start.

    Tokens lie end to end, sentence after sentence, so nothing is padded. A span for which
    `keep(start, end, length)` is false is pruned: it has no row, and no node covers exactly it.
    """

    def __init__(
        self,
        lengths: Sequence[int] | Int[ndarray, " batch"],
        device: torch.device | str = "cpu",
        keep: SpanFilter | None = None,
    ) -> None:
        self.lengths = np.asarray(lengths, dtype=np.int64)
        self.device, self.keep = torch.device(device), keep
        self.batch_size, self.max_length = len(self.lengths), int(self.lengths.max())
        self.token_offsets = self.lengths.cumsum() - self.lengths
        counts = self.lengths * (self.lengths + 1) // 2
        self.span_offsets = counts.cumsum() - counts  # before pruning

        indices = np.arange(self.batch_size)
        sentence = np.repeat(indices, counts)
        start, end = np.concatenate([self.list_spans(n) for n in self.lengths.tolist()], 1)
        offset = self.token_offsets[sentence]
        table = np.stack([sentence, start, end - start, offset + start, offset + end - 1])
        self.rows = np.arange(len(sentence))
        if keep:
            kept = keep(start, end, self.lengths[sentence])
            table, self.rows = table[:, kept], np.where(kept, kept.cumsum() - 1, PRUNED)
        self.row_count = table.shape[1]
        self.sentence, self.start, self.width, self.first, self.last = self.to_tensor(table)

        sentence = np.repeat(indices, self.lengths)
        position = np.arange(len(sentence)) - self.token_offsets[sentence]
        self.token_sentence, self.token_position = self.to_tensor(np.stack([sentence, position]))

    @staticmethod
    @lru_cache(256)
    @torch.inference_mode(False)  # the same layout serves parsing and training
    def for_sentence(length: int, device: torch.device, keep: SpanFilter | None = None) -> Spans:
        return Spans([length], device, keep)

    @staticmethod
    @lru_cache(256)
    def list_spans(length: int) -> Int[ndarray, "2 span"]:
        """The start and end of each span of one sentence, in the order of their rows."""
        level, last = np.triu_indices(length)
        return np.stack([last - level, last + 1])

    def to_tensor(self, array: ndarray) -> Tensor:
        return copy_to_device(array, self.device)

    def get_rows(
        self, sentence: ndarray | int, start: ndarray | int, end: ndarray | int
    ) -> ndarray:
        """The rows of the spans from token `start` to token `end`, exclusive, or `PRUNED`."""
        level = end - start - 1
        narrower = level * self.lengths[sentence] - level * (level - 1) // 2
        rows: ndarray = self.rows[self.span_offsets[sentence] + narrower + start]
        return rows

    def sum_tokens(self, values: Float[Tensor, "token ..."]) -> Float[Tensor, "span ..."]:
        """The sum of finite values over the tokens of each span."""
        running = values.cumsum(0, dtype=torch.float64)
        before = (running - values).index_select(0, self.first)
        return (running.index_select(0, self.last) - before).to(values.dtype)

    def multiply_by_sentence(
        self, values: Float[Tensor, "span i"], matrices: Float[Tensor, "batch i j"]
    ) -> Float[Tensor, "span j"]:
        """Each span's row times its own sentence's matrix."""
        if self.batch_size == 1:
            return values @ matrices[0]
        n, level = self.max_length, self.width - 1
        size = n * (n + 1) // 2
        rows = self.sentence * size + level * n - level * (level - 1) // 2 + self.start
        padded = values.new_zeros(self.batch_size * size, values.shape[1]).index_copy_(
            0, rows, values
        )
        products = padded.view(self.batch_size, size, -1) @ matrices
        return products.flatten(0, 1).index_select(0, rows)


def copy_to_device(array: ndarray, device: torch.device) -> Tensor:
    """The host doesn't wait for the copy. On the CPU there is none."""
    return torch.from_numpy(array).to(device, non_blocking=True)
