"""Keyword calls as labelled spans."""

import pytest
from helpers import parse_form

import xlsp
from xlsp.grammar import keyword_spans
from xlsp.grammar.keyword_spans import KeywordCodec
from xlsp.logical_forms.keywords import sort_keywords
from xlsp.text.tokenizer import Tokenizer

PAIRS = [
    ("call Ann", 'call(to="Ann", app=null)'),
    ("call Bo and Cy on Zoom", 'call(to=["Bo", "Cy"], app="Zoom")'),
    ("call my mom", 'call(to=find(kin="mother"), app=null)'),
    ('note a[0] is "x"', 'note(tags=[], text="a[0] is \\"x\\"")'),
    ("note milk as food", 'note(tags=["food"], text="milk")'),
    ("hello", "greet"),
]


@pytest.fixture(autouse=True)
def allow_small_corpora(monkeypatch):
    monkeypatch.setattr(keyword_spans, "MIN_EXAMPLES", 1)


def fit_codec(pairs):
    return KeywordCodec.from_calls([(x, parse_form(y)) for x, y in pairs], {"Mom": "mother"})


def test_arrays_defaults_synonyms_and_nested_calls_round_trip():
    codec = fit_codec(PAIRS)
    tokenizer = Tokenizer.from_corpus([text for text, _ in PAIRS], punctuation=True)
    terms = [parse_form(form) for _, form in PAIRS]
    grammar = codec.induce_grammar(terms, True, True)
    for (text, _), term in zip(PAIRS, terms, strict=True):
        tokens = tokenizer.tokenize_text(text)
        [tree] = codec.encode_term(term, tokens, tokenizer, grammar)
        if term.args:  # a call without values has no words until it is parsed
            assert sort_keywords(codec.decode_tree(tree, text, tokens)) == sort_keywords(term)


@pytest.mark.parametrize(
    "pair",
    [
        ("wait 5 minutes", "wait(minutes=5)"),
        ("wake me at 7 pm", 'wake(time="19:00")'),
        ("open the door", 'open("door")'),
    ],
)
def test_other_values_are_left_to_the_lexicon(pair):
    assert fit_codec([*PAIRS, pair]) is None


def test_a_saved_model_copies_spans(quick_fit, tmp_path):
    pairs = [(f"call {x}", f'{{"name": "call", "arguments": {{"to": "{x}"}}}}') for x in "ABC"]
    quick_fit(pairs, model="best").save(tmp_path)
    parser = xlsp.Parser.load(tmp_path)
    assert isinstance(parser.vocabulary.top_codec, KeywordCodec)
    assert parser.parse("call D", min_confidence=0).form == pairs[0][1].replace('"A"', '"D"')
