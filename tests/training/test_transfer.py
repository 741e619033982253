"""Training for a target language with few examples."""

from collections import Counter

import numpy as np
import pytest
import torch

from xlsp.alignment.matching import list_alignable_functions
from xlsp.alignment.matching_em import fit_matching_model
from xlsp.config import create_settings
from xlsp.datasets.corpus import Corpus, Example
from xlsp.datasets.registry import load_corpus
from xlsp.logical_forms.terms import Term
from xlsp.scorers.vocabulary import UNKNOWN
from xlsp.text.features import stem_words
from xlsp.training.callbacks import ProgressCallback
from xlsp.training.fit import fit_parser, select_training_examples
from xlsp.training.prepare import prepare_examples
from xlsp.training.transfer import Transfer
from xlsp.training.translation import WordTranslator

OUTER = {"count": "zaehle", "print": "drucke", "erase": "loesche", "merge": "vereine"}
INNER = {"files": "dateien", "users": "nutzer", "tasks": "aufgaben", "notes": "notizen"}
SETTINGS = {"lang": "all", "data": {"name": "files", "target": "de", "shots": 99}, "rank": 0}


def build_examples():
    """English has every pair of functions. German has no word for `merge`."""
    examples = []
    for outer, verb in OUTER.items():
        for inner, noun in INNER.items():
            term = Term(outer, (Term(inner, (Term("all"),)),))
            texts = [("en", f"{outer} {inner}")] * 4 + [("de", f"{verb} {noun}")] * (
                outer != "merge"
            )
            examples += [Example(f"{x}{i}", x, term, lang, "") for i, (lang, x) in enumerate(texts)]
    return examples


@pytest.fixture(scope="module")
def prepared():
    selected, options = build_examples(), create_settings().model
    vocabulary, encoded = prepare_examples(Corpus(selected), selected, ["en", "de"], options)
    trees = [[vocabulary.grammar.units[i] for i in x.forms[0].states] for x in encoded]
    stems = [stem_words(x.sentence.masked_words) for x in encoded]
    matching = fit_matching_model(list(map(list_alignable_functions, trees)), stems)
    transfer = Transfer.from_examples(selected, encoded, "de")
    targets = [encoded[index] for index in transfer.targets]
    return transfer, WordTranslator(vocabulary, matching, targets)


def test_words_translate_through_their_functions(prepared):
    (transfer, translator), rng = prepared, np.random.default_rng(0)
    sources = {x.sentence.text: x for x in transfer.examples}
    translations = [translator.translate_example(sources["print users"], 1, rng) for _ in range(30)]
    counts = Counter(tuple(token.word for token in x.sentence.tokens) for x in translations)
    assert counts.most_common(1)[0][0] == ("drucke", "nutzer")
    assert translations[0].forms == sources["print users"].forms
    assert translator.translate_example(sources["merge users"], 1, rng)[0].word_ids[0] == UNKNOWN
    untouched = translator.translate_example(sources["print users"], 0, rng).sentence
    assert [token.word for token in untouched.tokens] == ["print", "users"]


def test_an_unknown_word_favors_the_function_that_the_target_lacks(prepared):
    def compute_preference(model):
        merge, count = model.score_forms(["xxxxx"], [["merge"], ["count"]]).log_odds
        return merge - count

    _, translator = prepared
    assert compute_preference(translator.model) == pytest.approx(0, abs=0.5)
    assert compute_preference(translator.adapt_matching_model()) > 1


@pytest.mark.parametrize(("target_size", "expected"), [(5, 20), (20, 20), (200, 200)])
def test_an_epoch_oversamples_the_target_and_subsamples_the_sources(target_size, expected):
    is_target = [False] * 360 + [True] * target_size
    transfer = Transfer(range(len(is_target)), is_target, source_size=120)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        (indices, examples), (next_indices, _) = transfer.sample_epoch(), transfer.sample_epoch()
    assert indices == examples != next_indices
    assert len(indices) == transfer.epoch_size == 60 + expected
    counts = Counter(indices)
    assert [counts[360 + i] for i in range(target_size)] == [expected // target_size] * target_size
    assert sum(index < 360 for index in counts) == 60


@pytest.mark.parametrize(("languages", "target"), [("en de", None), ("en", "de"), ("de", "de")])
def test_transfer_needs_examples_of_the_target_and_of_a_source(prepared, languages, target):
    selected = [example for example in build_examples() if example.lang in languages]
    texts = {example.sentence for example in selected}
    encoded = [x for x in prepared[0].examples if x.sentence.text in texts]
    assert Transfer.from_examples(selected, encoded, target) is None


def test_the_papers_model_reads_an_unknown_word_as_the_missing_function():
    settings = create_settings(**SETTINGS, optim={"min_steps": 60})
    parser = fit_parser(Corpus(build_examples()), settings, ProgressCallback(False))
    forms = [x.best.form for x in parser.parse(["vereine nutzer", "drucke aufgaben"])]
    assert forms == ["merge(users(all))", "print(tasks(all))"]


def test_every_condition_has_the_same_fold_and_target_examples():
    def select_ids(**options):
        data = {"name": "sample", "target": "zh", "shots": 25}
        corpus = load_corpus(settings := create_settings(data=data, fold=0, **options))
        selected = select_training_examples(corpus, settings)
        assert {x.id for x in corpus.dev}.isdisjoint(x.id for x in corpus.train)
        return [x.id for x in corpus.dev], [x.id for x in selected if x.lang == "zh"]

    assert select_ids(lang="zh", rank=0) == select_ids(lang="all") != select_ids(lang="all", seed=1)
