"""Random charts, on which a kernel must agree with the recurrence in plain PyTorch.

As a script, it checks the CUDA kernel in Numba's simulator, which has to be chosen before import.
"""

import sys
from unittest.mock import patch

import numpy as np
import torch

from xlsp.chart.forest import Beam, search_forests
from xlsp.chart.items import FormGrammar, encode_sentences, encode_trees
from xlsp.chart.kernels import cpu
from xlsp.chart.partition import compute_reference_totals
from xlsp.chart.potentials import Potentials, RulePotentials, Shape
from xlsp.chart.spans import Spans


def build_potentials(shape, lengths, seed=0, scale=1.0, batched=False, spanned=True, device="cpu"):
    generator, spans = torch.Generator().manual_seed(seed), Spans(lengths, device)

    def draw_scores(*size):
        scores = scale * torch.randn(size, generator=generator) - 1
        is_forbidden = torch.rand(size, generator=generator) < 0.03
        return scores.masked_fill(is_forbidden, -torch.inf).to(device).requires_grad_()

    batch = (len(lengths),) * batched
    rules = draw_scores(*batch, shape.units, 16), draw_scores(*batch, shape.states, shape.slots)
    return Potentials(
        spans,
        RulePotentials(shape, 2, *rules),
        draw_scores(sum(lengths), shape.units),
        draw_scores(spans.row_count, shape.names),
        draw_scores(spans.row_count, shape.units) if spanned else None,
    )


def draw_trees(potentials, seed):
    """Items for two trees of each sentence. They repeat units, and some fix a word's owner."""
    rng, shape, spans = np.random.default_rng(seed), potentials.rules.shape, potentials.spans
    arities = np.repeat([1, 0, 2, 0], shape)

    def draw_states(depth):
        state = int(rng.choice(np.flatnonzero(arities <= 2 * depth)))
        return [state, *(x for _ in range(arities[state]) for x in draw_states(depth - 1))]

    trees, sentences = [], 2 * list(range(spans.batch_size))
    for length in spans.lengths[sentences].tolist():
        states = draw_states(2)
        names = [node for node, state in enumerate(states) if state >= shape.units]
        name_spans = [(node, i, i + 1) for node in names for i in range(length)]
        has_owner = states[0] < shape.units and rng.random() < 0.4
        trees.append(FormGrammar(states, name_spans, [(0, 0)] * has_owner))
    return encode_trees(shape, spans, trees, sentences)


def check_kernel(run_kernel, potentials, seed=0):
    """The log-totals and their gradients, for whole grammars and for trees."""
    tables = potentials.get_tables()
    for items in (encode_sentences(potentials.spans), draw_trees(potentials, seed)):
        weights = torch.linspace(-1, 2, len(items.fields)).double().to(tables[0].device)
        log_totals, gradients = run_kernel(potentials, items, weights)
        expected = compute_reference_totals(potentials, items)
        torch.testing.assert_close(run_kernel(potentials, items, None)[0], expected.detach())
        dtype = torch.float32 if potentials.span is None else torch.float64  # of the workspace
        torch.testing.assert_close(log_totals.to(dtype), expected.detach().to(dtype))
        expected = torch.autograd.grad(expected, tables, weights, materialize_grads=True)
        torch.testing.assert_close(list(gradients), list(expected), atol=1e-4, rtol=1e-4)


def check_search(backend, potentials, beam, **options):
    """A backend finds the trees that the CPU does."""
    with patch("xlsp.chart.forest.select_backend", lambda _: cpu):
        expected = search_forests(potentials, None, beam, **options)
    with patch("xlsp.chart.forest.select_backend", lambda _: backend):
        results = search_forests(potentials, None, beam, **options)
    for result, other in zip(results, expected, strict=True):
        assert [tree.nodes for tree in result.trees] == [tree.nodes for tree in other.trees] != []
        scores = ([x.log_total, *(tree.log_prob for tree in x.trees)] for x in (result, other))
        torch.testing.assert_close(*scores)


if __name__ == "__main__":
    from numba.cuda.simulator import kernel as simulator

    from xlsp.chart.kernels import cuda

    # The simulator's wrapper of arrays is slow, and cannot assign a record.
    simulator.FakeWithinKernelCUDAArray = lambda array: array._ary
    sys.setswitchinterval(1e-5)  # its scheduler polls the threads at each barrier

    cuda.BLOCK_SIZE, cuda.MAX_BLOCKS = (2, 2), 2  # each simulated thread is a Python thread
    check_kernel(cuda.run_kernel, build_potentials(Shape(2, 1, 1, 1), [3, 1, 2]))
    check_kernel(cuda.run_kernel, build_potentials(Shape(1, 1, 1, 0), [2, 3], 1, 200, True, False))
    check_search(cuda, build_potentials(Shape(2, 1, 1, 1), [3, 1, 2]), Beam(3, 4.0, 2))
