"""Looking up, comparing and exporting a model's unit embeddings."""

from urllib.parse import unquote

import numpy as np
import pytest
from scipy.spatial.distance import cosine

from xlsp.errors import XlspError
from xlsp.scorers.unit_embeddings import UnitEmbeddings


@pytest.fixture(scope="module")
def embeddings(parser):
    return UnitEmbeddings(parser.model.scorer)


def test_neighbors_are_the_other_units_by_cosine(embeddings):
    unit = "Num -> population_1(State)"
    distances = {x: cosine(embeddings[unit], y) for x, y in embeddings.items() if x != unit}
    neighbors = embeddings.find_neighbors(unit, 3)
    assert [1 - x.similarity for x in neighbors] == pytest.approx(
        sorted(distances.values())[:3], abs=1e-5
    )
    assert all(distances[x] == pytest.approx(1 - y, abs=1e-5) for x, y in neighbors)
    assert {x.unit for x in embeddings.find_neighbors(unit, 10_000)} == distances.keys()


def test_word2vec_keys_have_no_whitespace_and_vectors_round_trip(quick_fit, tmp_path):
    pairs = [("go up", "go('a b')"), ("go down", "go('a%20b')"), ("go 河", "go('河\u3000流')")]
    pairs += [("stop both", "stop(left, right)")]
    embeddings = UnitEmbeddings(quick_fit(pairs, model="best").model.scorer)
    embeddings.save_word2vec(path := tmp_path / "units.txt")
    header, *rows = (line.split() for line in path.read_text("utf-8").splitlines())
    assert tuple(map(int, header)) == embeddings.vectors.shape
    assert [unquote(x[0]).replace("->", " -> ", 1) for x in rows] == list(embeddings)
    assert any("%20" in row[0] for row in rows)
    for key, *values in rows:
        np.testing.assert_array_equal(np.array(values, np.float32), embeddings[key])


def test_a_unique_label_selects_its_unit(embeddings):
    np.testing.assert_array_equal(embeddings["next_to_2"], embeddings["State -> next_to_2(State)"])
    assert "next_to_3" not in embeddings


@pytest.mark.parametrize(
    ("unit", "k", "message"),
    [
        ("next_to_3", 1, "^the model has no unit 'next_to_3': did you mean 'next_to_2'"),
        ("population_1", 1, r"matches \d units: give one of 'Num -> population_1"),
        ("next_to_2", 0, "k must be at least 1"),
    ],
)
def test_invalid_arguments_are_explained(embeddings, unit, k, message):
    with pytest.raises(XlspError, match=message):
        embeddings.find_neighbors(unit, k)


def test_a_model_without_embeddings_says_how_to_train_one(quick_fit):
    with pytest.raises(XlspError, match="no unit embeddings: train model=best"):
        UnitEmbeddings(quick_fit([("go", "go(up)")], rank=0).model.scorer)
