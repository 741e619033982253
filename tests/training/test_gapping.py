"""Generating the units and examples for one command with two names."""

from helpers import format_term, parse_form

from xlsp.config import create_settings
from xlsp.datasets.corpus import Corpus, Example
from xlsp.training.prepare import prepare_examples


def list_generated(pairs):
    examples = [Example(i, x, parse_form(y), "en", "") for i, (x, y) in enumerate(pairs)]
    settings = create_settings(model="best").model
    vocabulary, encoded = prepare_examples(Corpus(examples), examples, ["en"], settings)
    units = vocabulary.grammar.units
    return [
        (x.sentence.text, {format_term(units[y.states[0]].template) for y in x.forms})
        for x in encoded[len(pairs) :]
    ]


def test_a_second_name_follows_the_conjunction_and_keeps_its_article():
    pairs = [(f"open the {x} now", f"open({x})") for x in ("door", "gate")]
    pairs += [
        ("shut the jar", "shut(jar)"),
        ("open the box and shut the lid", "both(open(box),shut(lid))"),
    ]
    text, templates = list_generated(pairs)[0]
    assert (text, templates) == (
        "open the door and the gate now",
        {"both(,)", "both(open(),open())"},
    )


def test_operators_are_no_conjunctions():
    pairs = [(f"the square of {x}", f"square({x})") for x in (2, 3)]
    assert not list_generated(
        [
            *pairs,
            ("4 plus the square of 5", "add(4,square(5))"),
            ("the square of 6 plus 7", "add(square(6),7)"),
        ]
    )
