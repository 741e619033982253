"""A multi-label logistic regression from a sentence's features to the labels of its form."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import torch
from jaxtyping import Float
from numpy import ndarray

from xlsp.scorers.features import FeatureBags
from xlsp.text.features import MAX_WORD_LENGTH, NAME_MASK, extract_ngrams, is_east_asian

if TYPE_CHECKING:
    from scipy.sparse import csr_array

STEP_COUNT, LEARNING_RATE, L1, L2 = 60, 0.7, 0.02, 0.01


def extract_sentence_features(words: Sequence[str]) -> list[str]:
    """The bias "", then words, bigrams and character n-grams."""
    bigrams = [f"{a} {b}" for a, b in zip(("", *words), (*words, ""), strict=True)]
    ngrams = [ngram for word in words if word != NAME_MASK for ngram in _list_ngrams(word)]
    return list(dict.fromkeys(["", *number_occurrences(words), *bigrams, *ngrams]))


def number_occurrences(items: Iterable[str]) -> list[str]:
    """So that a repeated item is another feature each time."""
    counts: dict[str, int] = {}
    for item in items:  # for so few items, a `Counter` takes several times as long
        counts[item] = counts.get(item, 0) + 1
    return [f"{item} #{k}" for item, count in counts.items() for k in range(count)]


def fit_classifier(
    features: csr_array, labels: Float[ndarray, "example label"]
) -> Float[ndarray, "feature label"]:
    """Row 0 is the bias. The other weights are non-negative, which generalizes better."""
    # Each label is a regression of its own, and many labels always occur together.
    first_columns: dict[bytes, int] = {}
    firsts = [first_columns.setdefault(x.tobytes(), i) for i, x in enumerate(labels.T)]
    distinct, copies = np.unique(firsts, return_inverse=True)
    targets = torch.from_numpy(np.ascontiguousarray(labels[:, distinct], np.float32))
    by_example, by_feature = _convert_matrix(features), _convert_matrix(features.T.tocsr())

    weights = torch.zeros(features.shape[1], len(distinct))
    weights[0] = ((targets.sum(0) + 0.5) / (len(targets) + 1)).logit()
    squares = torch.full_like(weights, 0.01)
    for _ in range(STEP_COUNT):  # of AdaGrad
        gradient = by_feature.sum_rows(by_example.sum_rows(weights).sigmoid_().sub_(targets))
        gradient[1:].add_(weights[1:], alpha=2 * L2).add_(L1)
        squares.addcmul_(gradient, gradient)
        weights.addcdiv_(gradient, squares.sqrt(), value=-LEARNING_RATE)[1:].clamp_(min=0)
    return weights.numpy().take(copies, 1)


def _convert_matrix(matrix: csr_array) -> FeatureBags:
    arrays = matrix.indices, matrix.indptr[:-1], matrix.data
    return FeatureBags(*map(torch.from_numpy, arrays))


@lru_cache(1 << 14)
def _list_ngrams(word: str) -> list[str]:
    if is_east_asian(word):
        return extract_ngrams(word[:MAX_WORD_LENGTH], (1, 2))
    return extract_ngrams(f"<{word}>"[: MAX_WORD_LENGTH + 2], [4])
