"""The built-in corpora, and their splits and folds."""

import pytest

from xlsp.config import create_settings
from xlsp.datasets.geoquery import load_geoquery
from xlsp.datasets.registry import load_corpus


def test_a_fold_leaves_its_ids_out_in_every_language():
    corpus = load_corpus(create_settings(data="sample"))
    folds = [corpus.hold_out_fold(i, 5) for i in range(5)]
    assert sorted(x for fold in folds for x in fold.dev) == sorted(corpus.train)
    for fold in folds:
        assert not fold.test
        assert {x.id for x in fold.dev}.isdisjoint(x.id for x in fold.train)


@pytest.mark.parametrize(("split", "size"), [("template", 441), ("length", 440), ("tmcd", 440)])
def test_compositional_splits_are_the_same_in_every_language(require_data, split, size):
    require_data("geoquery-splits")
    corpus = load_geoquery(split)
    assert (len(corpus.train), len(corpus.test)) == (8 * size, 8 * (880 - size))
    assert {x.id for x in corpus.train}.isdisjoint(x.id for x in corpus.test)


@pytest.mark.parametrize("name", ["geoquery", "jobs", "top"])
def test_every_public_form_round_trips(require_data, name):
    require_data(name)
    corpus = load_corpus(create_settings(data=name))
    terms = {example.term for example in corpus.train + corpus.dev + corpus.test}
    assert len(terms) > 300
    assert all(
        corpus.notation.parse_form(corpus.notation.format_term(term)) == term for term in terms
    )
