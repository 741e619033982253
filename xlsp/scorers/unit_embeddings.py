"""A trained model's unit embeddings: lookup, nearest neighbors and export."""

import os
import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
import torch
from jaxtyping import Float
from numpy import ndarray
from torch.nn.functional import normalize

from xlsp.errors import XlspError
from xlsp.files import write_atomically
from xlsp.scorers.base import Scorer

MAX_SUGGESTIONS = 5  # in an error message


class Neighbor(NamedTuple):
    unit: str
    similarity: float  # the cosine


class UnknownUnitError(XlspError, KeyError):
    """As a `KeyError`, it makes `in` and `get` work."""

    __str__ = XlspError.__str__  # a `KeyError` quotes its message


class UnitEmbeddings(Mapping[str, Float[ndarray, " width"]]):
    """Maps each semantic unit, such as `State -> next_to_2(State)`, to its row of `vectors`.

    A unit's word2vec key selects it too, and so does a label such as `next_to_2` if it is unique.
    """

    def __init__(self, scorer: Scorer) -> None:
        if (vectors := scorer.get_unit_vectors()) is None:
            raise XlspError(
                "this model has no unit embeddings: train model=best, or model=paper with rank "
                "above 0 on data that has a language outside of lang"
            )
        units = scorer.vocabulary.grammar.units[: len(vectors)]
        rows = {str(unit): row for row, unit in enumerate(units) if not unit.raise_depth}
        self.units, self._labels = tuple(rows), [units[row].label for row in rows.values()]
        self.vectors: Float[ndarray, "unit width"] = vectors[[*rows.values()]].numpy(force=True)
        self.vectors.flags.writeable = False
        self._indices = {x: i for i, unit in enumerate(rows) for x in (unit, _format_key(unit))}

    def __getitem__(self, unit: str) -> Float[ndarray, " width"]:
        vector: ndarray = self.vectors[self._find_index(unit)]
        return vector

    def __iter__(self) -> Iterator[str]:
        return iter(self.units)

    def __len__(self) -> int:
        return len(self.units)

    def __repr__(self) -> str:
        return f"<UnitEmbeddings: {len(self)} units, {self.vectors.shape[1]} dimensions>"

    def find_neighbors(self, unit: str, k: int = 5) -> list[Neighbor]:
        """The `k` other units with the highest cosine similarity to `unit`, nearest first."""
        if k < 1:
            raise XlspError(f"k must be at least 1, not {k}")
        index, directions = self._find_index(unit), normalize(torch.tensor(self.vectors)).numpy()
        if not directions[index].any():
            raise XlspError(f"{unit!r} has a zero vector, since no other language has the unit")
        similarities = (directions @ directions[index]).clip(-1, 1)
        order = np.argsort(-similarities, kind="stable")
        return [Neighbor(self.units[i], float(similarities[i])) for i in order[order != index][:k]]

    def save_word2vec(self, path: str | os.PathLike[str]) -> None:
        """Write word2vec's text format in UTF-8: the shape, then a key and its vector a line."""
        rows = [self.vectors.shape, *([_format_key(unit), *x] for unit, x in self.items())]
        text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
        write_atomically(Path(path).expanduser(), text)

    def _find_index(self, unit: str) -> int:
        if unit in self._indices:
            return self._indices[unit]
        indices = [index for index, label in enumerate(self._labels) if label == unit]
        if len(indices) == 1:
            return indices[0]
        if indices:
            matches = ", ".join(repr(self.units[i]) for i in indices[:MAX_SUGGESTIONS])
            raise UnknownUnitError(f"{unit!r} matches {len(indices)} units: give one of {matches}")
        similar = get_close_matches(str(unit), {*self.units, *self._labels}, MAX_SUGGESTIONS)
        hint = f"did you mean {', '.join(map(repr, similar))}?" if similar else "see .units"
        raise UnknownUnitError(f"the model has no unit {unit!r}: {hint}")


def _format_key(unit: str) -> str:
    """The arrow loses its spaces, and any other whitespace and `%` are percent-encoded."""
    return re.sub(r"[\s%]", lambda match: quote(match[0]), unit.replace(" -> ", "->", 1))
