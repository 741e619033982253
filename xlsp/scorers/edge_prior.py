"""A generative prior on which labels can lie inside which.

A discriminative model lowers a transition only where it competes with a gold one, so many that no
example has keep their initial score.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from xlsp.alignment.ibm1 import index_items
from xlsp.grammar.top import CHAIN_SEPARATOR
from xlsp.logical_forms.units import TEXT, Unit
from xlsp.scorers.base import Scorer
from xlsp.scorers.slot_prior import compute_information

EDGE_WEIGHT = 1.5
PSEUDOCOUNT = 0.5  # of a child


@torch.no_grad()
def add_edge_prior(scorer: Scorer, trees: Iterable[Sequence[int]]) -> None:
    """Lower each transition by the negative part of its labels' pointwise mutual information in
    `trees`, whose states are in pre-order."""
    units = scorer.vocabulary.grammar.units
    parent_labels = index_items(dict.fromkeys(map(_get_inner_label, units)))
    child_labels = index_items(dict.fromkeys(tuple(unit.heads[:1]) for unit in units))
    parents = {unit: parent_labels[_get_inner_label(unit)] for unit in units}
    children = np.array([child_labels[tuple(unit.heads[:1])] for unit in units])
    counts = np.zeros((len(child_labels), len(parent_labels)))
    for states in trees:
        open_slots: list[int] = []
        for state in states:
            if open_slots:
                counts[children[state], open_slots.pop()] += not units[state].is_intermediate
            open_slots += [parents[units[state]]] * len(units[state].slots)

    prior = counts.sum(1, keepdims=True) + PSEUDOCOUNT
    information = compute_information(counts, prior / prior.sum())
    penalties = information.clip(max=0)[children][:, [parents[unit] for unit, _ in scorer.slots]]
    penalties[[unit.is_intermediate for unit in units]] = 0
    scorer.transition[:, :-1] += EDGE_WEIGHT * torch.from_numpy(penalties).to(scorer.transition)


def _get_inner_label(unit: Unit) -> str:
    """That of a unit's innermost bracket, or of the bracket that owns a list."""
    labels = [head for head in unit.heads if head != TEXT.head]
    return labels[-1].split(CHAIN_SEPARATOR)[-1] if labels else ""
