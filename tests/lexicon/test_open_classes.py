"""Open-class functions, on a small synthetic language."""

import random
from itertools import product

import pytest

import xlsp
from xlsp.lexicon import class_induction
from xlsp.logical_forms.terms import Term

VERBS = ["".join(x) for x in product("bd", "aeio", ("rk", "mp"))]
NOUNS = ["".join(x) for x in product("fg", "aeio", ("lu", "nu"))]


def generate_pairs():
    """`bark` is only active and `falu` only a subject, and at most one clause is embedded."""
    generator = random.Random(0)
    for verb in VERBS[1:] * 8:
        (x, y, z), other = generator.sample(NOUNS[1:], 3), generator.choice(VERBS[1:])
        yield f"{x} {verb}ed {y}", f"{verb}(agent={x}, theme={y})"
        yield f"{x} was {verb}ed by {y}", f"{verb}(theme={x}, agent={y})"
        yield f"{x} {verb}ed {y} near {z}", f"{verb}(agent={x}, theme={y}(near={z}))"
        if other != verb:
            yield f"{x} {verb}ed to {other}", f"{verb}(agent={x}, goal={other}(agent={x}))"
            inner = f"{other}(agent={y}, theme={z})"
            yield f"{x} {verb}ed that {y} {other}ed {z}", f"{verb}(agent={x}, claim={inner})"
    yield "falu barked fanu", "bark(agent=falu, theme=fanu)"


@pytest.fixture(scope="module")
def parser(tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(class_induction, "MIN_CLASS_SIZE", 12)
        options = {"model": "best", "optim": {"epochs": 1, "min_steps": 30}}
        xlsp.fit(generate_pairs(), progress=False, **options).save(directory)
    return xlsp.Parser.load(directory)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("gonu was barked by falu", "bark(theme=gonu, agent=falu)"),
        (
            "falu near gonu dimped to bark",
            "dimp(agent=falu(near=gonu), goal=bark(agent=falu(near=gonu)))",
        ),
        (
            "felu wugged that falu barked gonu",
            "wugg(agent=felu, claim=bark(agent=falu, theme=gonu))",
        ),
        (
            "felu dimped that " * 4 + "gilu barked falu",
            "dimp(agent=felu, claim=" * 4 + "bark(agent=gilu, theme=falu)" + ")" * 4,
        ),
    ],
)
def test_words_take_unseen_roles_at_unseen_depths(parser, sentence, expected):
    assert parser.parse(sentence).best.form == expected


def test_functions_that_no_word_spells_are_no_open_class():
    pairs = [(("do", f"w{i}"), f"{a}{b}") for i, (a, b) in enumerate(product(VERBS, NOUNS))]
    terms = [Term(head, (Term("x"),)) for _, head in pairs]
    sentences, groups = [words for words, _ in pairs], class_induction.group_functions(terms)
    assert groups
    assert not class_induction.ClassInducer(sentences, terms, groups).head_classes
