"""Dropout that is fast on a CPU."""

import torch
from torch import Tensor, nn


class ByteDropout(nn.Dropout):
    """Draws one byte for each value, so `p` is rounded to a multiple of 1/256.

    torch draws a double for each, which takes a tenth of a training step.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu):
            return super().forward(input) if self.training else input
        draws = torch.empty(input.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws, threshold = draws.view(torch.uint8)[: input.numel()], min(round(256 * self.p), 255)
        mask = (draws >= threshold).view(torch.uint8).to(input.dtype)
        return input * mask.mul_(256 / (256 - threshold)).view_as(input)
