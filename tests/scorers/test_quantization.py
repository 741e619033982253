import pytest
import torch
from torch import nn

from xlsp.scorers import quantization
from xlsp.scorers.quantization import QuantizedLinear


@pytest.mark.parametrize("has_kernel", {False, quantization.HAS_INT8_KERNEL})
@pytest.mark.parametrize("bias", [False, True])
def test_a_layer_is_near_its_original_and_independent_of_the_batch(monkeypatch, has_kernel, bias):
    monkeypatch.setattr(quantization, "HAS_INT8_KERNEL", has_kernel)
    torch.manual_seed(0)
    original = nn.Linear(64, 48, bias).requires_grad_(False)
    original.weight[0] = 0.1  # with the next input, the largest possible sums
    inputs = torch.randn(2, 5, 64) * torch.logspace(-2, 2, 5)[:, None]
    inputs[0, 0], inputs[0, 1] = 1, 0
    layer = QuantizedLinear(original)
    layer.load_state_dict(original.state_dict())
    outputs, expected = layer(inputs), original(inputs)
    assert ((outputs - expected).norm(dim=2) <= 0.03 * expected.norm(dim=2) + 1e-6).all()
    torch.testing.assert_close(layer(inputs[1, 2:3]), outputs[1, 2:3])
