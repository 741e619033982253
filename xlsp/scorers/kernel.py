"""Comparing a sentence's meaning with that of the training sentences, in any language."""

from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from numpy import ndarray
from torch import Tensor, nn
from torch.nn.functional import normalize

from xlsp.scorers.classifier import Examples, UnitClassifier
from xlsp.scorers.svm import SparseRows
from xlsp.scorers.vocabulary import Sentence, Vocabulary

MAX_LANDMARKS = 4_096
GAMMA, RIDGE = 2.0, 0.05  # of the kernel exp(GAMMA × (cosine − 1)), and of the regression
LEXICAL_WEIGHT = 0.4  # of the linear SVM's margins, in a language of training
IDENTICAL = 0.9995  # the cosine of a sentence and itself, less rounding errors
CHUNK_SIZE = 2_048  # sentences


class ResizableModule(nn.Module):
    """Training determines its buffers' sizes, so loading replaces them."""

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
        for name, buffer in list(self.named_buffers(recurse=False)):
            setattr(self, name, state[prefix + name].to(buffer.dtype))


class Landmarks(ResizableModule):
    """The vectors of the training sentences, or of an evenly spaced sample of them."""

    vectors: Float[Tensor, "landmark width"]

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.zeros(0))

    def select_sentences(self, sentences: Sequence[Sentence]) -> None:
        indices = np.linspace(0, len(sentences) - 1, min(len(sentences), MAX_LANDMARKS)).round()
        self.vectors = _pool_words([sentences[int(i)] for i in indices])

    def compute_cosines(self, sentences: Sequence[Sentence]) -> Float[Tensor, "batch landmark"]:
        return _pool_words(sentences) @ self.vectors.T

    def add_similarities(
        self, sentences: Sequence[Sentence], is_held_out: bool = False
    ) -> list[Sentence]:
        """By the top layers alone, which set other topics furthest apart. With `is_held_out`, a
        sentence is not compared with itself."""
        similarities: list[float] = []
        for chunk in batched(sentences, CHUNK_SIZE, strict=False):
            half = self.vectors.shape[1] // 2
            cosines = 2 * _pool_words(chunk)[:, half:] @ self.vectors[:, half:].T
            if is_held_out:
                cosines[cosines > IDENTICAL] = 0
            similarities += cosines.amax(1).tolist()
        return [x._replace(similarity=y) for x, y in zip(sentences, similarities, strict=True)]


class KernelRegression(ResizableModule):
    """Kernel ridge regression in the span of the landmarks: the Nyström method."""

    coefficients: Float[Tensor, "landmark label"]

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("coefficients", torch.zeros(0))

    def fit_weights(
        self, landmarks: Landmarks, sentences: Sequence[Sentence], targets: Tensor
    ) -> None:
        """`targets` is a sparse matrix of sentences by labels."""
        vectors = landmarks.vectors.double()
        gram = RIDGE * _apply_kernel(vectors @ vectors.T)
        gram.diagonal().add_(1e-6)  # sentences may repeat
        moments = gram.new_zeros(targets.shape[1], len(gram))
        for indices in torch.arange(len(sentences)).split(CHUNK_SIZE):
            cosines = landmarks.compute_cosines([sentences[i] for i in indices.tolist()])
            rows = _apply_kernel(cosines.double())
            gram.addmm_(rows.T, rows)
            moments += targets.index_select(0, indices).to(rows).T @ rows
        self.coefficients = torch.cholesky_solve(moments.T, torch.linalg.cholesky(gram)).float()

    def forward(self, cosines: Float[Tensor, "batch landmark"]) -> Float[Tensor, "batch label"]:
        return _apply_kernel(cosines) @ self.coefficients


class KernelClassifier(UnitClassifier):
    """The first pass, from a sentence's vector, and from its words where those are known."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        landmarks: Landmarks,
        embed_sentences: Callable[[Sequence[Sentence]], list[Sentence]],
    ) -> None:
        super().__init__(vocabulary)
        self.regression, self._embed_sentences = KernelRegression(), embed_sentences
        self._get_landmarks = lambda: landmarks  # the scorer owns and saves them

    def fit_labels(self, examples: Examples, targets: SparseRows, label_count: int) -> None:
        sentences = self._embed_sentences([sentence for sentence, _ in examples])
        rows = np.arange(len(sentences)).repeat(np.diff(targets.offsets))
        cells, values = torch.tensor(np.stack([rows, targets.columns])), targets.values.tolist()
        size = len(sentences), label_count
        matrix = torch.sparse_coo_tensor(cells, values, size, check_invariants=True)
        self.regression.fit_weights(self._get_landmarks(), sentences, matrix)

    def score_labels(self, sentences: Sequence[Sentence]) -> Float[ndarray, "batch label"]:
        rates = self.regression(self._get_landmarks().compute_cosines(sentences))
        weights = np.array([[LEXICAL_WEIGHT * (not x.is_foreign)] for x in sentences], np.float32)
        margins: ndarray = (1 - weights) * (2 * rates.numpy(force=True) - 1)
        margins += weights * super().score_labels(sentences)
        return margins


def _pool_words(sentences: Sequence[Sentence]) -> Float[Tensor, "batch width"]:
    """Unit vectors, in which the two halves of the encoder's output have equal weight."""
    means = torch.stack([sentence.get_vectors().mean(0) for sentence in sentences])
    return normalize(means.unflatten(1, (2, -1)), dim=2).flatten(1) / 2**0.5


def _apply_kernel(cosines: Tensor) -> Tensor:
    return (GAMMA * (cosines - 1)).exp()
