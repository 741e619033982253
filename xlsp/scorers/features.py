"""The features that units share, so that what is learned for one unit carries over to others."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from numpy import ndarray
from torch import Tensor
from torch.nn.functional import embedding_bag

from xlsp.chart.spans import copy_to_device
from xlsp.grammar.top import CHAIN_SEPARATOR
from xlsp.logical_forms.units import Unit


class FeatureBags(NamedTuple):
    """Some rows of a `FeatureMatrix`, on a device."""

    features: Int[Tensor, " entry"]
    offsets: Int[Tensor, " row"]
    weights: Float[Tensor, " entry"]

    def sum_rows(self, table: Float[Tensor, "feature n"]) -> Float[Tensor, "row n"]:
        weights = self.weights.to(table.dtype)
        return embedding_bag(
            self.features, table.contiguous(), self.offsets, mode="sum", per_sample_weights=weights
        )

    def tile_rows(self, count: int, feature_count: int) -> FeatureBags:
        """For `count` tables that lie one after another: these rows of each."""
        blocks = torch.arange(count, device=self.features.device)[:, None]
        features = self.features + blocks * feature_count
        offsets = self.offsets + blocks * len(self.features)
        return FeatureBags(features.flatten(), offsets.flatten(), self.weights.repeat(count))


class FeatureMatrix:
    """A sparse matrix whose rows are indicator vectors, scaled to norm 1."""

    def __init__(self, rows: Iterable[Sequence[Hashable]]) -> None:
        self.columns: dict[Hashable, int] = {}
        indices = [{self.columns.setdefault(x, len(self.columns)) for x in row} for row in rows]
        self.counts = np.array(list(map(len, indices)))
        self.offsets = self.counts.cumsum() - self.counts
        self.features = np.array([x for row in indices for x in sorted(row)])
        self.weights = np.repeat(self.counts**-0.5, self.counts).astype(np.float32)

    def select_rows(self, rows: Int[ndarray, " row"], device: torch.device) -> FeatureBags:
        counts = self.counts[rows]
        offsets = counts.cumsum() - counts
        entries = np.repeat(self.offsets[rows] - offsets, counts) + np.arange(counts.sum())
        arrays = self.features[entries], offsets, self.weights[entries]
        return FeatureBags(*(copy_to_device(x, device) for x in arrays))

    def get_max_weight(self, feature: Hashable) -> float:
        return float(self.weights[self.features == self.columns[feature]].max())


def list_unit_features(unit: Unit, links_lists: bool = False) -> list[Hashable]:
    """A unit itself, its raise depth, its functions, their subwords, and its types.

    With `links_lists`, the lists of one type of item share a feature, whoever owns them.
    """
    raising = [("raise", unit.raise_depth), unit] if unit.raise_depth else []
    subwords = [("subword", subword) for subword in unit.subwords]
    types = ("result", unit.type), ("arguments", unit.slots)
    features: list[Hashable] = [unit.unraised, *raising, *unit.heads, *subwords, *types]
    if links_lists and unit.is_intermediate:
        features += [x for head in unit.heads for x in head.split(CHAIN_SEPARATOR)]
        features.append(("list", unit.slots[0]))
    return features
