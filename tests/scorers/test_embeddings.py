"""Unit embeddings and pretrained word vectors."""

import numpy as np

from xlsp.scorers.embeddings import compute_unit_embeddings, count_cooccurrences


def test_embeddings_keep_the_cosines_of_the_counts():
    matrix = count_cooccurrences(4, [([0, 1, 1], "aab"), ([2], "bc"), ([0], "c")])
    assert matrix.tolist() == [[2, 1, 1], [4, 2, 0], [0, 1, 1], [0, 0, 0]]
    rows = compute_unit_embeddings(matrix, 3).numpy()
    unit = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1)
    np.testing.assert_allclose(rows @ rows.T, unit @ unit.T, atol=1e-6)


def test_word_vectors_start_from_a_file(quick_fit, tmp_path):
    (tmp_path / "v.txt").write_text("3 2\nCapital 0.5 -1\nzebra 1 1\nriver 2 3 \n")
    parser = quick_fit(model={"vectors": str(tmp_path / "v.txt")}, optim={"lr": 0})
    table, ids = parser.model.scorer.get_word_vectors(), parser.vocabulary.word_ids
    assert table[[ids["capital"], ids["river"]]].tolist() == [[0.5, -1], [2, 3]]
