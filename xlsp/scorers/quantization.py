"""A frozen network's weights in 8 bits: a quarter of the size, and twice as fast on an x86 CPU.

Each row of an input has a scale of its own, so a result doesn't depend on the rest of its batch.
"""

from functools import cached_property
from typing import Any

import torch
from jaxtyping import Float, Int8
from torch import Tensor, nn
from torch.nn.functional import linear

# Without VNNI, a CPU adds pairs of products in 16 bits, which 7-bit weights cannot overflow.
MAX_WEIGHT, MAX_VALUE = 63, 127
ZERO_POINT = 128
ATTENTION_NAME = "xlsp_float64"
HAS_INT8_KERNEL = torch.backends.mkldnn.is_available() and (
    torch.backends.cpu.get_cpu_capability().startswith("AVX")
)


class QuantizedMatrix(nn.Module):
    """It loads floating-point weights too."""

    weight: Int8[Tensor, "row column"]
    scales: Float[Tensor, " row"]
    max_value = MAX_VALUE

    def __init__(self, shape: torch.Size) -> None:
        super().__init__()
        self.register_buffer("weight", torch.empty(shape, dtype=torch.int8))
        self.register_buffer("scales", torch.ones(shape[0]))

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        if (weight := state[f"{prefix}weight"]).is_floating_point():
            scales = _compute_scales(weight, self.max_value)
            state[f"{prefix}weight"] = (weight / scales).round_().to(torch.int8)
            state[f"{prefix}scales"] = scales[:, 0]
        super()._load_from_state_dict(state, prefix, *rest)


class QuantizedEmbedding(QuantizedMatrix):
    def forward(self, ids: Tensor) -> Tensor:
        return self.weight[ids] * self.scales[ids, None]


class QuantizedLinear(QuantizedMatrix):
    bias: Float[Tensor, " row"]
    max_value = MAX_WEIGHT

    def __init__(self, original: nn.Linear) -> None:
        super().__init__(original.weight.shape)
        is_saved = original.bias is not None
        self.register_buffer("bias", torch.zeros(original.out_features), persistent=is_saved)

    def forward(self, input: Tensor) -> Tensor:
        if not (HAS_INT8_KERNEL and input.is_cpu):
            return linear(input, self.weight * self.scales[:, None], self.bias)
        rows = input.flatten(0, -2)
        scales = _compute_scales(rows, MAX_VALUE)
        quantized = (rows / scales).add_(ZERO_POINT + 0.5).to(torch.uint8)
        weight, zero_points, offsets = self._packed_weight
        products: Tensor = torch.ops.onednn.qlinear_pointwise(
            quantized, 1.0, 0, weight, self.scales, zero_points, offsets,
            1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return torch.addcmul(self.bias, products, scales, out=products).view(*input.shape[:-1], -1)

    @cached_property
    def _packed_weight(self) -> tuple[Tensor, Tensor, Tensor]:
        """With what undoes the inputs' zero point, which the kernel would compute on each call."""
        offsets = -ZERO_POINT * self.scales * self.weight.sum(1)
        zero_points = torch.zeros(len(self.scales), dtype=torch.int64)
        return torch.ops.onednn.qlinear_prepack(self.weight, None), zero_points, offsets


def quantize_modules(model: Any) -> None:
    """Replace a Hugging Face model's linear layers and word embeddings, before weights load."""
    table = model.get_input_embeddings()
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear:
                setattr(parent, name, QuantizedLinear(child))
            elif child is table and type(child) is nn.Embedding:
                setattr(parent, name, QuantizedEmbedding(child.weight.shape))
    _use_float64_attention(model)


def _use_float64_attention(model: Any) -> None:
    """In float32, padding changes the last bits of attention's sums. Rounding to 8 bits would
    amplify that, so a sentence's result would depend on the longest one in its batch."""
    from transformers import AttentionInterface, AttentionMaskInterface

    def attend(module: nn.Module, *args: Any, **options: Any) -> tuple[Tensor, None]:
        query, key, value = (x.double() for x in args[:3])
        output, _ = AttentionInterface()["sdpa"](module, query, key, value, *args[3:], **options)
        return output.float(), None

    AttentionInterface.register(ATTENTION_NAME, attend)
    AttentionMaskInterface.register(ATTENTION_NAME, AttentionMaskInterface()["sdpa"])
    if model.config._attn_implementation == "sdpa":
        model.set_attn_implementation(ATTENTION_NAME)


def _compute_scales(rows: Tensor, max_value: int) -> Float[Tensor, "row 1"]:
    largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
    return largest.clamp_(min=1e-12).div_(max_value)
