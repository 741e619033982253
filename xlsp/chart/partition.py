"""The kernels behind autograd."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from xlsp.chart.items import Items
from xlsp.chart.kernels import cpu
from xlsp.chart.potentials import Potentials
from xlsp.chart.reference import compute_inside
from xlsp.chart.restriction import restrict_potentials
from xlsp.chart.semiring import LOG

type Kernel = Callable[[Potentials, Items, Tensor | None], tuple[Tensor, Sequence[Tensor]]]


def compute_log_totals(potentials: Potentials, items: Items) -> Float[Tensor, " item"]:
    """The log of the summed weight of each item's hybrid trees, in float64.

    An item with no tree gets -inf, and no gradient.
    """
    backend, tables = select_backend(potentials.spans.device.type), potentials.get_tables()
    if not len(items.fields):
        return tables[0].new_zeros(0, dtype=torch.float64)
    if backend is None:
        return compute_reference_totals(potentials, items)
    kernel: Kernel = backend.run_kernel
    if torch.is_grad_enabled() and any(table.requires_grad for table in tables):
        log_totals: Tensor = _KernelFunction.apply(kernel, potentials, items, *tables)
        return log_totals
    return kernel(potentials, items, None)[0]


def compute_reference_totals(potentials: Potentials, items: Items) -> Float[Tensor, " item"]:
    """The same in plain PyTorch. Items for whole grammars must be all the sentences, in order."""
    potentials = potentials.map_scores(Tensor.double)
    return compute_inside(restrict_potentials(potentials, items), LOG)


@cache
def select_backend(device_type: str) -> ModuleType | None:
    """The module that has `run_kernel` and `run_search` for a device, if there is one."""
    if device_type == "cuda" and find_spec("numba_cuda"):
        from xlsp.chart.kernels import cuda  # slow to import

        return cuda
    return cpu if device_type == "cpu" else None


class _KernelFunction(torch.autograd.Function):
    """No chart outlives its turn in cache, so `backward` fills each again, and then its adjoint.

    A loss nearly always weights all sentences alike, each with one item. So on the CPU, where
    checking that needs no synchronization, `forward` computes that gradient at once, and
    `backward` only scales it.
    """

    @staticmethod
    def forward(
        ctx: Any, kernel: Kernel, potentials: Potentials, items: Items, *tables: Tensor
    ) -> Tensor:
        ctx.kernel, ctx.potentials, ctx.items = kernel, potentials, items
        ctx.save_for_backward(*tables)
        is_eager = tables[0].is_cpu and len(items.fields) == potentials.spans.batch_size
        weights = torch.ones(len(items.fields)) if is_eager else None
        log_totals, ctx.gradients = kernel(potentials, items, weights)
        return log_totals

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        tables, potentials, items = ctx.saved_tensors, ctx.potentials, ctx.items

        if torch.is_grad_enabled():  # for derivatives of the gradient
            gradients = _differentiate_reference(potentials, items, tables, weights)
        elif ctx.gradients and (weights == weights[0]).all():
            gradients = [gradient.mul_(weights[0]) for gradient in ctx.gradients]
        else:
            gradients = ctx.kernel(potentials, items, weights)[1]
        ctx.gradients = ()
        return None, None, None, *gradients


def _differentiate_reference(
    potentials: Potentials, items: Items, tables: Sequence[Tensor], weights: Tensor
) -> Sequence[Tensor]:
    # A table may derive from another, so each gets an alias, which only the chart uses.
    aliases = [x.view_as(x) if x.requires_grad else x.clone().requires_grad_() for x in tables]
    pattern, transition, emission, name, span = aliases
    rules = replace(potentials.rules, pattern=pattern, transition=transition)
    scores = emission, name, None if potentials.span is None else span
    log_totals = compute_reference_totals(Potentials(potentials.spans, rules, *scores), items)
    return torch.autograd.grad(
        log_totals, aliases, weights, create_graph=True, materialize_grads=True
    )
