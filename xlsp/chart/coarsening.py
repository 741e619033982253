"""Pruning a long sentence's spans, in the manner of R2D2: neighbors that lose the least by having
one owner become one token. The chart is then exact over the hybrid trees that split no such token.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from xlsp.chart.forest import Derivation
from xlsp.chart.items import FormGrammar
from xlsp.chart.potentials import Potentials
from xlsp.chart.spans import Spans


class CoarseBatch:
    """The `potentials` of sentences of `max_length` tokens, or more where their names need it."""

    def __init__(self, potentials: Potentials, max_length: int) -> None:
        spans = potentials.spans
        costs = np.split(
            _compute_merge_costs(potentials).numpy(force=True), spans.token_offsets[1:]
        )
        self.boundaries = []  # of each sentence: where its merged tokens start, and its end
        for row in costs:
            count = max(max_length, np.isposinf(row).sum())
            self.boundaries.append(np.append(np.sort(np.argsort(-row)[:count]), len(row)))

        coarse = Spans([len(x) - 1 for x in self.boundaries], spans.device)
        rows = []
        for sentence, boundaries in enumerate(self.boundaries):
            start, end = boundaries[Spans.list_spans(len(boundaries) - 1)]
            rows.append(spans.get_rows(sentence, start, end))
        sizes = np.concatenate([np.diff(x) for x in self.boundaries])
        owners, kept = map(
            spans.to_tensor, (np.arange(len(sizes)).repeat(sizes), np.concatenate(rows))
        )
        emission = potentials.emission.new_zeros(len(sizes), potentials.emission.shape[1])
        self.potentials = potentials._replace(
            spans=coarse,
            emission=emission.index_add(0, owners, potentials.emission),
            name=potentials.name[kept],
            span=None if potentials.span is None else potentials.span[kept],
        )

    def expand_tree(self, sentence: int, tree: Derivation) -> Derivation:
        """The same tree over the sentence's own tokens."""
        offsets = self.boundaries[sentence].tolist()
        return tree._replace(nodes=[(x, offsets[i], offsets[j]) for x, i, j in tree.nodes])

    def contract_trees(self, sentence: int, trees: Sequence[FormGrammar]) -> Iterator[FormGrammar]:
        """The trees over merged tokens, but for those that split one."""
        offsets = self.boundaries[sentence].tolist()
        indices = {offset: index for index, offset in enumerate(offsets)}
        for states, name_spans, owners in trees:
            by_token = {token: node for node, token in owners}
            if all(
                x in indices or by_token.get(x) == by_token.get(x - 1) for x in range(offsets[-1])
            ):
                yield FormGrammar(
                    states,
                    [
                        (x, indices[i], indices[j])
                        for x, i, j in name_spans
                        if {i, j} <= indices.keys()
                    ],
                    [(node, indices[token]) for node, token in owners if token in indices],
                )


def _compute_merge_costs(potentials: Potentials) -> Float[Tensor, " token"]:
    """What merging each token with the one before may cost: the two words' best emissions less
    their best for one unit, and the best scores of the spans that end and start between them."""
    spans, emission = potentials.spans, potentials.emission.detach()
    best = emission.amax(1)
    costs = best + best.roll(1) - (emission + emission.roll(1, 0)).amax(1)

    def maximize_at_ends(scores: Tensor) -> list[Tensor]:
        scores, lowest = scores.detach().amax(1), torch.full_like(best, -math.inf)
        starting, ending = (
            lowest.scatter_reduce(0, x, scores, "amax") for x in (spans.first, spans.last)
        )
        return [starting, ending.roll(1)]

    if potentials.span is not None:
        costs += sum(maximize_at_ends(potentials.span))
    is_required = spans.token_position == 0
    if potentials.name.shape[1]:
        is_required |= torch.maximum(*maximize_at_ends(potentials.name)) > -math.inf
    return costs.nan_to_num(nan=0).masked_fill(is_required, math.inf)
