"""The compiled kernels against the recurrence in plain PyTorch."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from kernel_cases import build_potentials, check_kernel, check_search

from xlsp.chart.forest import GREEDY, Beam, search_forests
from xlsp.chart.items import encode_sentences
from xlsp.chart.kernels import cpu
from xlsp.chart.kernels.inside import LOADED_RULES
from xlsp.chart.kernels.search_memory import estimate_capacities
from xlsp.chart.kernels.workspace import REAL
from xlsp.chart.partition import compute_log_totals, compute_reference_totals, select_backend
from xlsp.chart.potentials import Shape

DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def get_kernel(device):
    if device == "cpu":
        return cpu.run_kernel
    pytest.importorskip("numba_cuda")
    from xlsp.chart.kernels import cuda

    return cuda.run_kernel


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("seed", range(24))
def test_the_kernel_and_its_adjoint_equal_autograd(seed, device):
    """At sizes on both sides of a vector's, with every kind of state absent sometimes."""
    rng = np.random.default_rng(seed)
    unary, binary, names = rng.choice([0, 1, 3, 8, 17], 3).tolist()
    shape, lengths = Shape(unary, int(rng.integers(1, 10)), binary, names), rng.integers(1, 8, 4)
    options = {"batched": seed % 2, "spanned": seed % 3, "device": device}
    check_kernel(
        get_kernel(device), build_potentials(shape, lengths.tolist(), seed, **options), seed
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("lengths", "scale"), [([12, 2, 9], 30), ([40], 6), ([30, 2, 60, 5], 4), ([5, 6], 300)]
)
@pytest.mark.parametrize("spanned", [False, True])
def test_scores_beyond_the_range_of_float32_or_float64(lengths, scale, spanned, device):
    potentials = build_potentials(Shape(6, 2, 2, 1), lengths, 0, scale, False, spanned, device)
    check_kernel(get_kernel(device), potentials)


@pytest.mark.skipif("cuda" not in DEVICES, reason="there is no GPU")
@pytest.mark.parametrize("beam", [GREEDY, Beam(5), Beam(10, 2.5, 16)])
@pytest.mark.parametrize("maximize", [False, True])
def test_the_search_on_cuda_equals_the_cpus(beam, maximize):
    potentials = build_potentials(Shape(17, 5, 3, 2), [9, 1, 4, 12], device="cuda")
    check_search(select_backend("cuda"), potentials, beam, maximize=maximize)


def test_a_search_that_outgrows_its_memory_is_repeated(monkeypatch):
    potentials, beam = build_potentials(Shape(4, 2, 1, 1), [7, 3]), Beam(6, 5.0, 3)
    expected, growths = search_forests(potentials, None, beam), []

    def estimate_too_little(*sizes):
        growths.append(growth := sizes[-1])
        capacities = estimate_capacities(*sizes)
        return *capacities[:5], *(min(size, 3 * growth) for size in capacities[5:])

    monkeypatch.setattr("xlsp.chart.forest.estimate_capacities", estimate_too_little)
    assert search_forests(potentials, None, beam) == expected
    assert len(growths) > 2


def test_a_long_sentence_is_rescaled_and_needs_no_logarithms():
    potentials = build_potentials(Shape(30, 5, 2, 0), [150], scale=2)
    log_total, _ = cpu.run_kernel(potentials, encode_sentences(potentials.spans))
    assert log_total.item() > 2_000
    assert potentials.rules.workspaces[0][LOADED_RULES] == REAL


def test_several_threads_give_what_one_gives(monkeypatch):
    potentials = build_potentials(Shape(4, 2, 1, 1), [3, 5, 2, 6, 4])
    expected = search_forests(potentials, None)
    monkeypatch.setattr(cpu, "count_workers", lambda *_: 3)
    check_kernel(cpu.run_kernel, potentials)
    assert search_forests(potentials, None) == expected


@pytest.mark.parametrize("weights", [[0.5, 0.5], [1.0, -2.0]])
def test_autograd_can_go_backward_twice(weights):
    potentials = build_potentials(Shape(2, 2, 1, 1), [3, 4])
    items, weights = encode_sentences(potentials.spans), torch.tensor(weights).double()
    log_totals, tables = compute_log_totals(potentials, items), potentials.get_tables()
    expected = torch.autograd.grad(compute_reference_totals(potentials, items), tables, weights)
    for _ in range(2):
        gradients = torch.autograd.grad(log_totals, tables, weights, retain_graph=True)
        torch.testing.assert_close(gradients, expected)


def test_the_cuda_kernel_in_the_simulator():
    script = Path(__file__).with_name("kernel_cases.py")
    environment = {"NUMBA_ENABLE_CUDASIM": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, script], env=os.environ | environment, check=True)
