"""Cross-lingual embeddings of semantic units (section 3.2), and pretrained word vectors."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import scipy.linalg
import torch
from jaxtyping import Float
from torch import Tensor

from xlsp.errors import XlspError
from xlsp.text.tokenizer import normalize_word


def count_cooccurrences(
    unit_count: int, examples: Iterable[tuple[Sequence[int], Sequence[str]]]
) -> Float[np.ndarray, "unit word"]:
    """M: for examples given as their units and words, how often each unit occurs with each word."""
    columns: dict[str, int] = {}
    cells = [
        (unit, column)
        for nodes, words in examples
        for column in [columns.setdefault(word, len(columns)) for word in words]
        for unit in nodes
    ]
    matrix = np.zeros((unit_count, len(columns)))
    np.add.at(matrix, tuple(np.array(cells, dtype=np.int64).reshape(-1, 2).T), 1)
    return matrix


def compute_unit_embeddings(
    matrix: Float[np.ndarray, "unit word"], rank: int
) -> Float[Tensor, "unit rank"]:
    """Equations 4 and 5: U times Sigma, truncated to the rank.

    Rows are scaled to norm 1, because raw rows make L-BFGS diverge.
    """
    u, sigma, _ = scipy.linalg.svd(matrix, full_matrices=False)
    rows = (u * sigma)[:, :rank] * matrix.any(1, keepdims=True)
    return torch.nn.functional.normalize(torch.from_numpy(rows), dim=1).float()


def read_word_vectors(
    path: Path, ids: dict[str, int]
) -> tuple[list[int], Float[Tensor, "word width"]]:
    """From a word2vec text file, the ids of the known words that it has, and their vectors."""
    vectors: dict[int, list[float]] = {}
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for line_number, line in enumerate(lines, 1):
            fields, origin = line.split(maxsplit=1), f"{path}, line {line_number}"
            if len(fields) < 2 or (word := ids.get(normalize_word(fields[0]))) is None:
                continue
            if word in vectors or (line_number == 1 and fields[1].strip().isdecimal()):
                continue  # the first spelling counts, and the first line may give the file's size
            try:
                vector = vectors[word] = [float(value) for value in fields[1].split()]
            except ValueError:
                raise XlspError(f"{origin}: expected a word and its numbers") from None
            if len(vector) != len(next(iter(vectors.values()))):
                raise XlspError(f"{origin}: this vector's length differs from the first's")
    if not vectors:
        raise XlspError(f"{path} has no vector for any training word: is it word2vec text?")
    return list(vectors), torch.tensor(list(vectors.values()))
