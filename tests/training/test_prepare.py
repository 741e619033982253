"""Which training examples get a hybrid tree."""

import logging
from dataclasses import replace

import pytest

from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus
from xlsp.errors import XlspError
from xlsp.training.prepare import prepare_examples


def test_examples_without_a_hybrid_tree_are_counted_and_named(quick_fit, caplog):
    pairs = [("a and b", "and(f(),g())"), ("a " * 201, "and(f(),g())"), ("?", "f()")]
    with caplog.at_level(logging.INFO):
        quick_fit(pairs + pairs[:1] * 7)
    assert "8 examples used, 2 left out" in caplog.text
    assert "(pair 2): it has over 200 words" in caplog.text
    assert "(pair 3): it has no words" in caplog.text


def test_leaving_out_over_a_fifth_of_the_examples_fails_with_the_commonest_cause(quick_fit):
    pairs = [("a and b", "and(f(),g())")] * 8 + [("a " * 201, "and(f(),g())"), *[("?", "f()")] * 2]
    with pytest.raises(XlspError, match=r"3 of 11 .* in 2 such as pair 10: it has no words"):
        quick_fit(pairs)


@pytest.mark.parametrize(
    ("name", "lang", "bare"),
    [
        *(("geoquery", lang, False) for lang in ("en", "th", "de", "el", "zh", "id", "sv", "fa")),
        ("geoquery", "zh", True),
        ("jobs", "en", True),
        ("top", "en", True),
    ],
)
def test_nearly_all_public_examples_get_a_hybrid_tree(
    require_data, geoquery, caplog, name, lang, bare
):
    require_data(name)
    settings = create_settings(data=name, model="best")
    corpus = geoquery if name == "geoquery" else load_corpus(settings)
    examples = [x._replace(tree=None) if bare else x for x in corpus.train if x.lang == lang]
    with caplog.at_level(logging.WARNING):
        _, pairs = prepare_examples(
            replace(corpus, lexicon=[], domain=None, lists_all_names=False) if bare else corpus,
            examples,
            [lang],
            settings.model,
        )
    assert len(pairs) >= 0.99 * len(examples)
    assert caplog.text.count(", line ") == len(examples) - len(pairs)


def test_huge_examples_are_left_out_and_a_huge_grammar_is_refused(quick_fit):
    pairs = [("a", "f(g())"), ("a b", "f(g(),g())"), ("a b c", "f(g(),g(),g())")]
    wide, deep = "f(" + ",".join(["g()"] * 100) + ")", "f(" * 98 + "g()" + ")" * 98
    parser = quick_fit(
        [*pairs * 4, ("wide", wide), ("deep", deep), ("long " * 5000, "g()")],
        optim={"min_steps": 20},
    )
    assert parser.parse("a b c").form == "f(g(),g(),g())"
    with pytest.raises(XlspError, match="takes 2,000: use model=best"):
        quick_fit([("word", f"f{i}()") for i in range(2001)])
