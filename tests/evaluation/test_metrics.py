"""Accuracy, precision, recall and calibration."""

import pytest

from xlsp.evaluation.metrics import compute_calibration_error, compute_metrics


def test_metrics_count_a_missing_parse_as_wrong():
    keys = "predicted", "exact", "correct", "answered", "probability"
    rows = [
        ("f", True, True, True, 0.95),
        ("g", False, True, False, 0.95),
        ("h", False, False, True, 0.3),
        (None, False, False, False, 0),
    ]
    records = [dict(zip(keys, x, strict=True), gold="f") for x in rows]
    expected = {
        "exact_match": 25,
        "accuracy": 50,
        "precision": 200 / 3,
        "recall": 50,
        "f1": 400 / 7,
        "coverage": 50,
        "answered_accuracy": 50,
    }
    assert compute_metrics(records) == pytest.approx(expected)
    assert compute_calibration_error(records) == pytest.approx(0.4 / 4)


def test_each_category_has_its_accuracy():
    common = {"gold": "f", "predicted": "f", "exact": True, "answered": True}
    rows = [("a", True), ("a", False), ("b", True)]
    metrics = compute_metrics([common | {"category": x, "correct": y} for x, y in rows])
    assert (metrics["accuracy.a"], metrics["accuracy.b"]) == (50, 100)
