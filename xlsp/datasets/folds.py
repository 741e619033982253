"""Assigning training examples to folds."""

import random
import unicodedata
from collections.abc import Iterable
from statistics import mode

import regex


def assign_folds[Id](
    ids: Iterable[Id], sentences: Iterable[tuple[Id, str]], fold_count: int
) -> dict[Id, int]:
    """Each id's fold. Ids with duplicate `sentences` move to the fold that has most of them."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    shuffled = sorted(set(ids), key=str)
    random.Random(0).shuffle(shuffled)
    indices = {key: index for index, key in enumerate(shuffled)}
    groups, first_ids = DisjointSet(shuffled), dict[str, Id]()
    for key, sentence in sentences:
        text = regex.sub(r"[\p{P}\s]", "", unicodedata.normalize("NFKC", sentence).casefold())
        groups.merge(key, first_ids.setdefault(text, key))
    folds: dict[Id, int] = {}
    for group in groups.subsets():
        fold = mode(index % fold_count for index in sorted(indices[key] for key in group))
        folds |= dict.fromkeys(group, fold)
    return folds
