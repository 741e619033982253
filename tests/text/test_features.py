"""Stems of function names."""

import pytest

from xlsp.text.features import stem_function


@pytest.mark.parametrize(
    ("name", "stems"),
    [
        ("getHTTPStatus_2", {"get", "http", "statu"}),
        ("IN:GET_WEATHER", {"get", "weath"}),
        ("next_to_1", {"next"}),
        ("Größe", {"groes"}),
        ("河流", {"河流"}),
        (">=", set()),
    ],
)
def test_a_function_name_is_split_into_stems(name, stems):
    assert stem_function(name) == stems
