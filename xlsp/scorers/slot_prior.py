"""A naive Bayes model of the words in and around a slot.

A network fits its training set with a few of those words, and learns little about the others.
Counts use them all, so the product of the two models is better than either.
"""

from collections import defaultdict
from functools import cached_property

import numpy as np
import torch
from jaxtyping import Float
from numpy import ndarray
from torch import Tensor, nn

from xlsp.alignment.ibm1 import index_items
from xlsp.logical_forms.units import TEXT
from xlsp.scorers.batch import Batch
from xlsp.scorers.classifier import Examples
from xlsp.scorers.vocabulary import UNKNOWN, Vocabulary

INSIDE, FIRST, LAST = range(3)  # a token's role in a slot
# Each position is a role, the offset from a token in that role to the word, and a weight.
POSITIONS = (
    (INSIDE, 0, 0.15), (FIRST, 0, 0.2), (LAST, 0, 0.2),
    (FIRST, -1, 0.3), (LAST, 1, 0.3), (FIRST, -2, 0.2), (LAST, 2, 0.15),
)  # fmt: skip
_ROLES, _OFFSETS, _WEIGHTS = map(np.array, zip(*POSITIONS, strict=True))
_ROLE_SUMS = np.eye(3, dtype=np.float32)[_ROLES].T
SLOT_PENALTY = 1.0  # since the information in a true slot's words is positive on average


def compute_information(
    counts: Float[ndarray, "... item label"], prior: Float[ndarray, "item 1"]
) -> Float[ndarray, "... item label"]:
    """log P(item | label) / P(item), where Witten-Bell smoothing backs off to the `prior`."""
    distinct = np.maximum((counts > 0).sum(-2, keepdims=True), 1)
    information: ndarray = np.log(
        (counts / prior + distinct) / (counts.sum(-2, keepdims=True) + distinct)
    )
    return information


class SlotPrior(nn.Module):
    """A slot is an inner bracket of words alone. In a collapsed chain, the words around it depend
    on the outermost label, and its own words on the innermost."""

    table: Float[Tensor, "position word label"]  # the last word is a sentence's start or end

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        grammar = vocabulary.grammar
        labels = [
            [x.heads[0 if offset else -2] for _, offset, _ in POSITIONS]
            if TEXT.head in x.heads and x.type not in grammar.roots
            else [""] * len(POSITIONS)
            for x in grammar.units
        ]
        indices = index_items(dict.fromkeys(["", *(label for row in labels for label in row)]))
        self.columns = np.array([[indices[label] for label in row] for row in labels])
        size = len(POSITIONS), len(vocabulary.words) + 2, len(indices)
        self.register_buffer("table", torch.zeros(size, dtype=torch.float16))

    def count_words(self, examples: Examples) -> None:
        """The words that occur once stand for the unknown word too."""
        counts, totals = np.zeros(self.table.shape, np.float32), np.zeros(self.table.shape[1])
        for sentence, (tree, *_) in (x for x in examples if not x[0].is_foreign):
            words, tokens = [*sentence.word_ids, -1, -1], defaultdict(list)
            np.add.at(totals, words[:-1], 1)
            for node, token in tree.owners:
                tokens[node].append(token)
            for node, own in tokens.items():
                if node and (labels := self.columns[tree.states[node]])[INSIDE]:
                    for position, (role, offset, _) in enumerate(POSITIONS):
                        for token in (own, own[:1], own[-1:])[role]:
                            counts[position, words[token + offset], labels[position]] += 1
        prior, is_rare = (totals[:, None] + 1e-9) / totals.sum(), totals == 1
        table = compute_information(counts, prior)
        table[:, UNKNOWN] = np.log(np.average(np.exp(table[:, is_rare]), 1)) if is_rare.any() else 0
        table *= _WEIGHTS[:, None, None]
        table[FIRST, :, 1:] -= SLOT_PENALTY
        self.table.copy_(torch.from_numpy(table))

    def score_words(self, batch: Batch) -> Float[ndarray, "token role unit"]:
        """Each token as a slot's own word, as its first and as its last."""
        assert batch.states is not None
        position_count, word_count, label_count = self._host_table.shape
        lengths, tokens = batch.spans.lengths, np.arange(len(batch.word_ids))
        tokens += 2 * np.arange(len(lengths)).repeat(lengths)  # two ends follow each sentence
        words = np.full(tokens[-1] + 3, word_count - 1)
        words[tokens] = batch.word_ids
        rows = words[tokens[:, None] + _OFFSETS] + word_count * np.arange(position_count)
        columns = self.columns.take(batch.states[:, : batch.shape.units], 0).mT.repeat(lengths, 0)
        scores: ndarray = _ROLE_SUMS @ self._host_table.take(
            rows[..., None] * label_count + columns
        )
        scores[np.repeat([x.is_foreign for x in batch.sentences], lengths)] = 0
        return scores

    @cached_property
    def _host_table(self) -> ndarray:
        return self.table.float().numpy(force=True)
