"""The numerator of equation 1: the summed weight of the hybrid trees of given forms."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from jaxtyping import Float, Int
from numpy import ndarray
from torch import Tensor

from xlsp.chart.items import FormGrammar, encode_trees
from xlsp.chart.partition import compute_log_totals
from xlsp.chart.potentials import Potentials, Shape
from xlsp.chart.semiring import LOG
from xlsp.chart.spans import Spans


class FormBatch:
    """Forms, encoded once to be scored often. Form i is for sentence `sentences[i]`, by default i.

    Each form is given as all the trees that write it, which is usually one. `shape` and `states`
    are those of the potentials that will score them.
    """

    def __init__(
        self,
        shape: Shape,
        spans: Spans,
        forms: Sequence[Sequence[FormGrammar]],
        sentences: Sequence[int] | None = None,
        states: Int[ndarray, "batch state"] | None = None,
    ) -> None:
        self.sentences = range(len(forms)) if sentences is None else sentences
        if states is not None:
            pairs = zip(forms, self.sentences, strict=True)
            forms = [_localize_trees(trees, states[i].tolist()) for trees, i in pairs]
        counts = [len(trees) for trees in forms]
        tree_sentences = [i for i, trees in zip(self.sentences, forms, strict=True) for _ in trees]
        self._items = encode_trees(shape, spans, [x for y in forms for x in y], tree_sentences)
        self._members = None  # the index of each form's trees; the one after the last is empty
        if counts.count(1) < len(counts):
            members = np.full((len(forms), max(*counts, 1)), sum(counts))
            members[np.arange(members.shape[1]) < np.array(counts)[:, None]] = range(sum(counts))
            self._members = spans.to_tensor(members)

    def compute_log_sums(self, potentials: Potentials) -> Float[Tensor, " form"]:
        """In float64; -inf for a form that has no hybrid tree."""
        log_sums = compute_log_totals(potentials, self._items)
        if self._members is None:
            return log_sums
        table = torch.nn.functional.pad(log_sums, (0, 1), value=-math.inf)[self._members]
        return LOG.sum(table, 1) if table.requires_grad else table.logsumexp(1)


def collect_states(forms: Iterable[Sequence[FormGrammar]]) -> list[set[int]]:
    """The states in any of each form's trees."""
    return [{state for tree in trees for state in tree.states} for trees in forms]


def _localize_trees(trees: Sequence[FormGrammar], states: list[int]) -> list[FormGrammar]:
    """The trees that consist of `states`, with each state replaced by its index there."""
    indices = {state: index for index, state in enumerate(states)}
    return [
        FormGrammar([indices[state] for state in tree.states], *tree[1:])
        for tree in trees
        if all(state in indices for state in tree.states)
    ]
