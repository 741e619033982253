"""The arithmetics in which `reference` evaluates the recurrence."""

import math
from abc import ABC, abstractmethod

import torch
from jaxtyping import Float
from torch import Tensor

MAX_BROADCAST_CELLS = 1 << 22  # that a matrix product without BLAS holds at once


class Semiring(ABC):
    """A sum and a product over tensors. The defaults are for weights kept as logarithms."""

    zero = -math.inf

    @abstractmethod
    def sum(self, values: Tensor, dim: int) -> Tensor: ...

    def convert_scores(self, scores: Tensor) -> Tensor:
        """Turn scores, which are log-potentials, into weights."""
        return scores

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        return self.sum(torch.stack(torch.broadcast_tensors(a, b)), 0)

    def multiply(self, a: Tensor, b: Tensor) -> Tensor:
        return a + b

    def matmul(
        self, a: Float[Tensor, "#batch i j"], b: Float[Tensor, "#batch j k"]
    ) -> Float[Tensor, "batch i k"]:
        row_count = max(1, MAX_BROADCAST_CELLS // max(1, len(a) * b[0].numel()))
        blocks = (self.multiply(block[..., None], b[:, None]) for block in a.split(row_count, 1))
        return torch.cat([self.sum(block, 2) for block in blocks], 1)


class LogSemiring(Semiring):
    """Sums over hybrid trees, at any range of scores."""

    def sum(self, values: Tensor, dim: int) -> Tensor:
        # logsumexp over nothing but -inf has NaN gradients, so such sums are masked around it.
        empty = (values == self.zero).all(dim, keepdim=True)
        total = values.masked_fill(empty, 0).logsumexp(dim, keepdim=True)
        return total.masked_fill(empty, self.zero).squeeze(dim)


class MaxSemiring(Semiring):
    """The score of the best hybrid tree (equation 7)."""

    def sum(self, values: Tensor, dim: int) -> Tensor:
        return values.amax(dim) if values.shape[dim] else values.sum(dim) + self.zero


class CountingSemiring(Semiring):
    """The number of hybrid trees."""

    zero = 0.0

    def sum(self, values: Tensor, dim: int) -> Tensor:
        return values.sum(dim)

    def convert_scores(self, scores: Tensor) -> Tensor:
        return scores.isfinite().double()

    def multiply(self, a: Tensor, b: Tensor) -> Tensor:
        return a * b


LOG, MAX, COUNTING = LogSemiring(), MaxSemiring(), CountingSemiring()
