"""One-against-rest linear SVMs with sparse weights, so that many labels cost little."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numpy import ndarray

from xlsp.chart.compiler import compile_kernel

LABELS_PER_FEATURE = 128  # that have a weight
MIN_VIOLATION = 0.1  # of the margin, from which a label gets new weights
EPOCHS, LEARNING_RATE, BIAS_RATE = 6, 0.9, 0.08


class SparseRows(NamedTuple):
    """A matrix in CSR format."""

    offsets: Int[ndarray, " row_and_one"]
    columns: Int[ndarray, " entry"]
    values: Float[ndarray, " entry"]

    @classmethod
    def from_lists(cls, rows: Sequence[Sequence[int]]) -> SparseRows:
        """With a 1 in each row's listed columns."""
        columns = np.fromiter(chain.from_iterable(rows), np.int32)
        offsets = np.array([0, *accumulate(map(len, rows))])
        return cls(offsets, columns, np.ones(len(columns), np.float32))


def fit_svm(
    examples: SparseRows, targets: SparseRows, feature_count: int, label_count: int
) -> tuple[SparseRows, Float[ndarray, " label"]]:
    """The weights by feature, and the biases, by SGD on the squared hinge loss.

    That loss has no gradient beyond the margin, so most pairs of feature and label need no weight.
    """
    rng, example_count = np.random.default_rng(0), len(examples.offsets) - 1
    order = np.concatenate([rng.permutation(example_count) for _ in range(EPOCHS)])
    labels = np.full((feature_count, min(LABELS_PER_FEATURE, label_count)), -1, np.int32)
    weights, biases = np.zeros(labels.shape, np.float32), np.full(label_count, -1, np.float32)
    _run_sgd(*examples, *targets[:2], order, labels, weights, biases)
    is_used = labels >= 0
    offsets = np.concatenate([[0], is_used.sum(1).cumsum()])
    return SparseRows(offsets, labels[is_used], weights[is_used]), biases


@compile_kernel()
def _run_sgd(
    offsets: ndarray,
    features: ndarray,
    values: ndarray,
    target_offsets: ndarray,
    targets: ndarray,
    order: ndarray,
    labels: ndarray,
    weights: ndarray,
    biases: ndarray,
) -> None:
    """A feature whose row of `labels` is full replaces its smallest weight by a larger one."""
    label_count, width = len(biases), labels.shape[1]
    scores, steps = np.empty(label_count, np.float32), np.empty(label_count, np.float32)
    violated, last_visits = np.empty(label_count, np.int64), np.zeros(label_count, np.int64)
    counts, visit = np.zeros(len(labels), np.int64), 0
    for step in range(len(order)):
        example = order[step]
        for label in range(label_count):
            scores[label] = biases[label]
        for entry in range(offsets[example], offsets[example + 1]):
            feature = features[entry]
            for slot in range(counts[feature]):
                scores[labels[feature, slot]] += values[entry] * weights[feature, slot]

        for label in range(label_count):
            steps[label] = min(-1.0 - scores[label], 0.0)
        for entry in range(target_offsets[example], target_offsets[example + 1]):
            steps[targets[entry]] = max(1.0 - scores[targets[entry]], 0.0)
        rate, violated_count = LEARNING_RATE * (1 - step / len(order)), 0
        for label in range(label_count):
            if abs(steps[label]) > MIN_VIOLATION:
                violated[violated_count] = label
                violated_count += 1
            steps[label] *= rate
            biases[label] += BIAS_RATE * steps[label]

        for entry in range(offsets[example], offsets[example + 1]):
            feature, smallest = features[entry], 0
            visit += 1
            for slot in range(counts[feature]):
                weights[feature, slot] += values[entry] * steps[labels[feature, slot]]
                last_visits[labels[feature, slot]] = visit
                if abs(weights[feature, slot]) < abs(weights[feature, smallest]):
                    smallest = slot
            for index in range(violated_count):
                label = violated[index]
                if last_visits[label] == visit:
                    continue
                weight, slot = values[entry] * steps[label], smallest
                if counts[feature] < width:
                    slot = counts[feature]
                    counts[feature] += 1
                if abs(weight) >= abs(weights[feature, slot]):
                    labels[feature, slot] = label
                    weights[feature, slot] = weight


@compile_kernel()
def add_products(
    offsets: ndarray,
    features: ndarray,
    values: ndarray,
    weight_offsets: ndarray,
    labels: ndarray,
    weights: ndarray,
    scores: Float[ndarray, "example label"],
) -> None:
    """Add to `scores` the product of two `SparseRows`, which are given field by field."""
    for example in range(len(scores)):
        for entry in range(offsets[example], offsets[example + 1]):
            feature = features[entry]
            for index in range(weight_offsets[feature], weight_offsets[feature + 1]):
                scores[example, labels[index]] += values[entry] * weights[index]
