"""Precision and recall for each function and slot."""

from types import SimpleNamespace

import pytest

from xlsp.evaluation.units import compute_unit_metrics, count_items
from xlsp.logical_forms.notations.registry import detect_notation


def count_form_items(form):
    model = SimpleNamespace(notation=detect_notation([form], None))
    vocabulary = SimpleNamespace(canonicalize_term=lambda term: term)
    return count_items(SimpleNamespace(model=model, vocabulary=vocabulary), form)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("after(5, lock(door))", ["after", "after.1 5", "lock", "lock.1 door"]),
        (
            "call(to=[ann, bo], at=hour(7))",
            ["call", "to= ann", "to= bo", "at= hour", "hour", "hour.1 7"],
        ),
        ("greet", ["greet"]),
        (
            "[IN:GO go [SL:TO [IN:HOME home ] ] [SL:AT at 7 ] ]",
            ["IN:GO", "SL:TO IN:HOME", "IN:HOME", "SL:AT at 7"],
        ),
    ],
)
def test_a_form_has_functions_and_slots(form, expected):
    items = count_form_items(form)
    assert [f"{name} {value}".strip() for _, name, value in items.elements()] == expected
    assert all((kind == "slot") == bool(value) for kind, _, value in items)


def test_a_slot_is_correct_only_with_its_value():
    forms = [("f(to=a)", "f(to=a)"), ("f(to=a)", "f(to=b)"), ("g(to=a)", "f(at=a)")]
    metrics = compute_unit_metrics(tuple(map(count_form_items, pair)) for pair in forms)
    assert {
        kind: {x: [*y.values()] for x, y in rows.items()} for kind, rows in metrics.items()
    } == {
        "functions": {"f": [66.67, 100, 80, 2, 3], "g": [None, 0, 0, 1, 0]},
        "slots": {"to=": [50, 33.33, 40, 3, 2], "at=": [0, None, 0, 0, 1]},
    }
