"""`model.merge_types`."""

import math

from helpers import QUICK

import xlsp


def test_merged_types_let_a_function_take_what_it_was_never_seen_with(geoquery, quick_fit):
    text, form = "how big is the red river", "answer(area_1(riverid('red')))"
    typed, merged = (
        xlsp.fit(model={"name": "generative", "merge_types": x}, optim=QUICK, progress=False)
        for x in (False, True)
    )
    assert typed.score(text, form) == -math.inf < merged.score(text, form)
    assert merged.score(text, "answer(area_1(count(riverid('red'))))") == -math.inf
    declared = (quick_fit(model={"merge_types": x}).vocabulary.grammar for x in (False, True))
    assert len(set(declared)) == 1
