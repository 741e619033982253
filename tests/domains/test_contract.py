"""What every domain in `DOMAINS` must do."""

import json
import math
from dataclasses import FrozenInstanceError, asdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_forms import write_sql_corpus

import xlsp
from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus
from xlsp.domains.registry import DOMAINS
from xlsp.logical_forms.terms import Term
from xlsp.reranking.features import Features
from xlsp.training.prepare import prepare_examples

CORPUS_NAMES = {"geoquery": "sample"}  # by domain; the default is the data set of the same name


@pytest.fixture(scope="module", params=DOMAINS)
def corpus(request, tmp_path_factory):
    data = CORPUS_NAMES.get(request.param, request.param)
    if request.param == "sqlite":
        data = write_sql_corpus(tmp_path_factory.mktemp("sql"))
    corpus = load_corpus(create_settings(data=data))
    assert type(corpus.domain) is DOMAINS[request.param]
    assert corpus.domain.name == request.param
    return corpus


@pytest.fixture(scope="module")
def terms(corpus):
    return list(dict.fromkeys(example.term for example in corpus.train))[:100]


def test_the_state_round_trips_through_json(corpus, terms):
    domain = corpus.domain
    restored = type(domain)(**json.loads(json.dumps(asdict(domain))))
    assert restored == domain
    assert list(map(restored.execute_term, terms)) == list(map(domain.execute_term, terms))
    with pytest.raises(FrozenInstanceError):
        domain.name = "other"


def test_answers_are_json_lists_and_mostly_not_empty(corpus, terms):
    answers = list(map(corpus.domain.execute_term, terms))
    assert all(isinstance(answer, list) for answer in answers)
    assert json.loads(json.dumps(answers)) == answers
    assert sum(map(bool, answers)) > len(answers) / 2


def test_answer_comparison_is_reflexive_symmetric_and_not_constant(corpus, terms):
    matrix = np.array(
        [[corpus.domain.compare_answers(a, b) for a in terms[:20]] for b in terms[:20]]
    )
    assert matrix.diagonal().all()
    assert (matrix == matrix.T).all()
    assert matrix.mean() < 0.5


def test_an_unknown_function_has_an_empty_answer(corpus):
    assert corpus.domain.execute_term(Term("no_such_function", (Term("x"),))) == []


@given(data=st.data())
def test_an_ill_typed_term_raises_no_exception(corpus, terms, data):
    heads = st.sampled_from(sorted({x.head for term in terms for x in term.walk()}))
    term = data.draw(
        st.recursive(
            heads.map(Term),
            lambda inner: st.builds(Term, heads, st.lists(inner, max_size=3).map(tuple)),
            max_leaves=6,
        )
    )
    answer = corpus.domain.execute_term(term)
    assert json.loads(json.dumps(answer)) == list(answer)
    assert corpus.domain.count_violations(term) >= 0


def test_gold_forms_rarely_have_violations(corpus, terms):
    assert sum(corpus.domain.count_violations(term) > 0 for term in terms) < 0.1 * len(terms)


def test_synonym_groups_are_disjoint_and_weights_name_features(corpus):
    functions = [name for group in corpus.domain.synonym_groups for name in group]
    assert len(functions) == len(set(functions))
    assert set(corpus.domain.reranker_weights) <= set(Features._fields)


def test_edge_penalties_are_positive_and_have_one_slot_parents(corpus):
    language = corpus.languages[0]
    examples = [x for x in corpus.train if x.lang == language]
    vocabulary, _ = prepare_examples(
        corpus, examples, [language], create_settings(model="best").model
    )
    units = vocabulary.grammar.units
    for (parent, child), penalty in corpus.domain.compute_edge_penalties(units).items():
        assert {parent, child} <= set(units)
        assert len(parent.slots) == 1
        assert 0 < penalty < math.inf


def test_a_saved_model_keeps_the_domain(corpus, terms, quick_fit, tmp_path, monkeypatch):
    if corpus.domain.name == "sqlite":  # a model finds its database in the current directory
        monkeypatch.chdir(Path(corpus.domain.path).parent)
    pairs = [(x.sentence, corpus.notation.format_term(x.term)) for x in corpus.train[:20]]
    quick_fit(pairs, domain=corpus.domain).save(tmp_path)
    parser = xlsp.Parser.load(tmp_path)
    parse = parser.parse(pairs[0][0], min_confidence=0)
    assert parser.model.domain == corpus.domain
    assert parser.answer(parse) == corpus.domain.execute_term(parse.term)
