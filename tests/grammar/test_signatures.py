"""Declared types."""

import pytest
from helpers import format_term, parse_form

from xlsp.errors import XlspError
from xlsp.grammar.grammar import Grammar
from xlsp.grammar.signatures import binarize_unit, parse_signature
from xlsp.logical_forms.units import Unit


@pytest.fixture
def declared_grammar():
    lines = ["N -> size(City)", "N -> size(River)", "City -> in(Name)", "River -> in(Name)",
             "City -> big(City)", "N -> mean(N, 2, N, N+)"]  # fmt: skip
    units = [unit for line in lines for unit in binarize_unit(parse_signature(line))]
    return Grammar.from_units([*units, Unit("Name")], ["N"])


@pytest.mark.parametrize(
    ("form", "typings"),
    [
        ("size(in(x))", 2),
        ("size(big(in(x)))", 1),
        ("mean(size(in(x)),2,size(big(in(x))),size(big(in(y))),size(in(z)))", 8),
        ("mean(size(in(x)),2,size(in(x)))", 0),
    ],
)
def test_signatures_type_overloads_and_lists(declared_grammar, form, typings):
    assert len(declared_grammar.derive_trees(parse_form(form))) == typings


def test_the_type_error_names_the_subterm(declared_grammar):
    subterm, expected = declared_grammar.find_type_error(parse_form("size(big(size(in(x))))"))
    assert (format_term(subterm), expected) == ("size(in(x))", ["City"])


def test_forms_that_break_the_signatures_are_all_named(quick_fit, tmp_path):
    (tmp_path / "types.txt").write_text("# types\nNum -> size(City)\nCity -> city(Name)\n")
    pairs = [("a", "size(city(a))"), ("b", "size(size(city(b)))"), ("c", "size(river(c))")]
    with pytest.raises(
        XlspError, match=r"pair 2: .* size\(city\(b\)\) a City\n.*pair 3: .* river\(c\) a City"
    ):
        quick_fit(pairs, data={"signatures": str(tmp_path / "types.txt")})
