"""Remove each ingredient from `model=best`, and print the change in held-out accuracy.

The product has no switch for most ingredients, so they are patched out. No test split is read.
"""

import argparse
import logging
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from xlsp.config import create_settings
from xlsp.datasets.corpus import Corpus
from xlsp.datasets.registry import load_corpus
from xlsp.domains.geoquery.domain import GeoQueryDomain
from xlsp.evaluation.metrics import predict_examples
from xlsp.grammar.nodes import annotate_terms
from xlsp.grammar.top import TopCodec
from xlsp.lexicon.lexicon import Lexicon
from xlsp.lexicon.linking import EntityLinker
from xlsp.parser import Parser
from xlsp.reranking.features import Features
from xlsp.training import grammars, prepare
from xlsp.training.callbacks import ProgressCallback
from xlsp.training.fit import fit_parser


def force_argument(owner: type, method: str, **overrides: Any) -> Any:
    original = getattr(owner, method)
    return patch.object(owner, method, lambda *x, **options: original(*x, **options | overrides))


OPTIONS = {
    "triggers' bonus": {"trigger_bonus": 0},
    "alignment bonus": {"alignment_bonus": 0},
    "merged types": {"merge_types": False},
    "span dropout": {"span_dropout": 0},
    "rare words' dropout": {"rare_dropout": 0},
    "rare units' margin": {"rare_margin": 0},
}
PATCHES = {
    "unit generalization": patch.multiple(
        grammars,
        generalize_typed_units=lambda trees: set(),
        annotate_terms=lambda terms, unordered, classes, *_: annotate_terms(
            terms, unordered, classes
        ),
    ),
    "quantifier raising": patch.object(prepare, "generate_raised_units", lambda *_: set()),
    "learned triggers": patch.object(prepare, "learn_triggers", lambda *_: {}),
    "compound modifiers": patch.object(prepare, "find_compounds", lambda *_: frozenset()),
    "ambiguous aliases": force_argument(EntityLinker, "__init__", ambiguous=False),
    "inflected names": patch.object(prepare, "add_inflections", lambda lexicon, _: lexicon),
    "misspelled names": patch.object(Lexicon, "correct_spelling", lambda _, word: word),
    "edge penalty": patch.object(GeoQueryDomain, "compute_edge_penalties", lambda *_: {}),
    "per-label lists": patch.object(
        TopCodec,
        "induce_grammar",
        lambda codec, terms, _, collapse, induce=TopCodec.induce_grammar: induce(
            codec, terms, False, collapse
        ),
    ),
}
type Split = tuple[dict[str, Any], Corpus]  # options, and a corpus with a `dev` split


def split_folds(fold_count: int, **options: Any) -> Iterator[Split]:
    for fold in range(fold_count):
        yield options, load_corpus(create_settings(fold=fold, **options))


def split_languages() -> Iterator[Split]:
    for fold, lang in enumerate(("de", "th", "sv")):
        yield {"lang": lang}, load_corpus(create_settings(fold=fold))


def split_templates() -> Iterator[Split]:
    """Three folds of the template split's training set, which share no template."""
    corpus = load_corpus(create_settings(data={"split": "template"}))
    train = [x._replace(id=repr([y.unit for y in x.tree.walk()])) for x in corpus.train if x.tree]
    for fold in range(3):
        yield {}, replace(corpus, train=train).hold_out_fold(fold, 3)


def split_bare_chinese() -> Iterator[Split]:
    for options, corpus in split_folds(2, lang="zh"):
        train = [x._replace(tree=None) for x in corpus.train if x.lang == "zh"]
        yield options, Corpus(train, corpus.dev)


def split_top() -> Iterator[Split]:
    corpus = load_corpus(create_settings(data="top"))
    train = [example for example in corpus.train if example.lang == "en"][:600]
    yield {"data": "top"}, replace(corpus, train=train, test=[])


COLUMNS: dict[str, Callable[[], Iterator[Split]]] = {
    "templates": split_templates,
    "languages": split_languages,
    "bare Chinese": split_bare_chinese,
    "Jobs": lambda: split_folds(2, data="jobs"),
    "TOP": split_top,
}


def train_parser(split: Split, ingredient: str | None = None, epochs: int = 25) -> Parser:
    options, corpus = split
    model = {"name": "best", **OPTIONS.get(ingredient or "", {})}
    settings = create_settings(model=model, optim={"epochs": epochs, "min_steps": 0}, **options)
    with PATCHES.get(ingredient or "", nullcontext()):
        return fit_parser(corpus, settings, ProgressCallback(progress=False))


def score_parser(parser: Parser, split: Split, ingredient: str | None = None) -> list[float]:
    """The probability of each prediction, negated where it is wrong."""
    examples = [x for x in split[1].dev if x.lang in parser.model.languages]
    with PATCHES.get(ingredient or "", nullcontext()):
        records = predict_examples(parser, examples)
    return [x["probability"] if x["correct"] else -x["probability"] for x in records]


def ablate_split(split: Split) -> dict[str, list[float]]:
    parser = train_parser(split)
    results, reranker = {"": score_parser(parser, split)}, parser.model.reranker
    if reranker:
        variants = {"reranker": None} | {
            f"its `{name}`": replace(reranker, weights=reranker.weights._replace(**{name: 0.0}))
            for name in Features._fields[1:]
        }
        for name, variant in variants.items():
            results[name] = score_parser(Parser(replace(parser.model, reranker=variant)), split)
    # An ingredient that changes nothing in one epoch doesn't apply to this corpus.
    brief = score_parser(train_parser(split, epochs=1), split)
    for name in (*OPTIONS, *PATCHES):
        if score_parser(train_parser(split, name, epochs=1), split, name) != brief:
            results[name] = score_parser(train_parser(split, name), split, name)
    return results


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("columns", nargs="*", choices=COLUMNS, help="default: all")
    logging.disable(logging.WARNING)
    for column in cli.parse_args().columns or COLUMNS:
        splits = list(map(ablate_split, COLUMNS[column]()))
        base = [x for results in splits for x in results[""]]
        accuracy = 100 * sum(x > 0 for x in base) / len(base)
        print(f"{column}: {accuracy:.1f} on {len(base)} sentences")
        for name in dict.fromkeys(name for results in splits for name in results if name):
            scores = [x for results in splits for x in results.get(name, results[""])]
            if scores != base:
                change = 100 * sum(x > 0 for x in scores) / len(scores) - accuracy
                print(f"  without {name}: {change:+.1f}", flush=True)


if __name__ == "__main__":
    main()
