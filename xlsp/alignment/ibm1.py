"""IBM Model 1 between functions and stems, and the count matrices that it is fitted on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Float
from numpy import ndarray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_TABLE_CELLS = 2_000_000  # the rarest columns are dropped first
EM_STEPS, PRIOR_COUNT = 8, 2.0
BLOCK_SIZE = 1_000  # sentences


class TranslationTable(NamedTuple):
    probabilities: Float[ndarray, "function stem"]  # P(stem | function)
    expected_links: Float[ndarray, "function stem"]


def index_items[Item](items: Iterable[Item], start: int = 0) -> dict[Item, int]:
    return {item: index for index, item in enumerate(items, start)}


def build_count_matrix(
    rows: Sequence[Sequence[str]], max_columns: int | None = None
) -> tuple[list[str], csr_array]:
    """The commonest items, and the count of each in each row."""
    from scipy.sparse import csr_array  # slow to import, and parsing doesn't need it

    items = [x for x, _ in Counter(x for row in rows for x in row).most_common(max_columns)]
    columns = index_items(items)
    cells = [(i, columns[x]) for i, row in enumerate(rows) for x in row if x in columns]
    indices = tuple(np.array(cells, np.int64).reshape(-1, 2).T)
    return items, csr_array((np.ones(len(cells), np.float32), indices), (len(rows), len(items)))


def fit_ibm1(function_counts: csr_array, stem_counts: csr_array) -> TranslationTable:
    """EM, smoothed towards the stems' unigram frequencies."""
    prior = PRIOR_COUNT * stem_counts.sum(0) / max(stem_counts.sum(), 1)
    table = np.ones((function_counts.shape[1], stem_counts.shape[1]))
    for _ in range(EM_STEPS):
        links = np.zeros_like(table)
        for start in range(0, stem_counts.shape[0], BLOCK_SIZE):
            source, target = (x[start : start + BLOCK_SIZE] for x in (function_counts, stem_counts))
            links += table * (source.T @ (target.toarray() / (source @ table)))
        table = links + prior
        table /= table.sum(1, keepdims=True)
    return TranslationTable(table.astype(np.float32), links)
