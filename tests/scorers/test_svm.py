"""The sparse SVMs."""

import numpy as np
from scipy.sparse import csr_array

from xlsp.scorers.svm import LABELS_PER_FEATURE, SparseRows, add_products, fit_svm


def convert_rows(rows, width):
    return csr_array((rows.values, rows.columns, rows.offsets), (len(rows.offsets) - 1, width))


def test_labels_are_separated_although_a_shared_feature_has_too_many():
    count, rng = 2 * LABELS_PER_FEATURE, np.random.default_rng(0)
    labels = [rng.choice(count, 2, replace=False).tolist() for _ in range(20 * count)]
    examples = SparseRows.from_lists([[*row, count] for row in labels])
    examples, targets = examples._replace(values=examples.values / 2), SparseRows.from_lists(labels)
    weights, biases = fit_svm(examples, targets, count + 1, count)
    scores = np.tile(biases, (len(labels), 1))
    add_products(*examples, *weights, scores)
    product = convert_rows(examples, count + 1) @ convert_rows(weights, count)
    np.testing.assert_allclose(scores, product.toarray() + biases, atol=1e-5)
    assert np.array_equal(scores > 0, convert_rows(targets, count).toarray())
    assert np.diff(weights.offsets).max() == LABELS_PER_FEATURE
