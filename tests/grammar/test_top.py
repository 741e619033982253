"""TOP forms as trees."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xlsp.grammar.top import TopCodec
from xlsp.logical_forms.notations.top import TopNotation
from xlsp.logical_forms.terms import Term
from xlsp.text.tokenizer import Tokenizer

NOTATION = TopNotation()
SIZES = [("a big pie", "LARGE"), ("a huge pie", "LARGE"), ("a small pie", "SMALL")]


def learn_encoder(pairs):
    """The grammar of `pairs`, and a function from a pair to its trees, decoded and not."""
    pairs = [(text, NOTATION.parse_form(form)) for text, form in pairs]
    tokenizer = Tokenizer.from_corpus([text for text, _ in pairs], punctuation=True, spaces=True)
    codec = TopCodec.from_examples(pairs, tokenizer)
    grammar = codec.induce_grammar([term for _, term in pairs], True, True)

    def encode_pair(text, form):
        tokens = tokenizer.tokenize_text(text)
        trees = codec.encode_term(NOTATION.parse_form(form), tokens, tokenizer, grammar)
        return [(x, NOTATION.format_term(codec.decode_tree(x, text, tokens))) for x in trees]

    return encode_pair


def build_brackets(items):
    return st.builds(
        Term, st.sampled_from("ABC"), st.lists(items, min_size=1, max_size=3).map(tuple)
    )


@given(build_brackets(st.recursive(st.sampled_from("xyz").map(Term), build_brackets, max_leaves=5)))
def test_a_form_has_one_tree_which_gives_it_back(term):
    text = " ".join(part.head for part in term.walk() if part.args is None)
    form = NOTATION.format_term(term)
    [(_, decoded)] = learn_encoder([(text, form)])(text, form)
    assert decoded == form


def test_a_chain_is_one_unit_unless_its_outer_bracket_has_words():
    pairs = [("no ham", "[A no [NOT [TOP ham ] ] ]"), ("a no ham", "[A a [NOT no [TOP ham ] ] ]")]
    encode_pair = learn_encoder(pairs)
    labels = [[x.unit.label for x in encode_pair(*pair)[0][0].walk()] for pair in pairs]
    assert labels == [["A", "NOT TOP"], ["A", "NOT", "TOP"]]


def test_a_slot_can_be_repeated_or_absent_although_training_has_it_once():
    encode_pair = learn_encoder([("call al", "[CALL call [WHO al ] ]"), ("stop", "[STOP stop ]")])
    assert encode_pair("call al and bo", "[CALL call [WHO al ] and [WHO bo ] ]")
    assert encode_pair("call", "[CALL call ]")


@pytest.mark.parametrize(
    "template", ["[A a [SIZE {} ] [FOOD pie ] ]", "[A [SIZE {} ] [FOOD pie ] ]"]
)
def test_a_normalized_value_is_written_as_in_training(template, quick_fit):
    pairs = [(text, template.format(size)) for text, size in SIZES]
    parser = quick_fit(pairs, model="best", optim={"min_steps": 40})
    texts, forms = zip(*pairs, strict=True)
    assert tuple(parse.form for parse in parser.parse(texts, min_confidence=0)) == forms


def test_segmented_text_keeps_its_unknown_words_and_other_text_is_segmented():
    tokenizer = Tokenizer.from_corpus(["โทร หา แม่ ลา", "เปิด เพลง ใหม่"], spaces=True)
    assert tokenizer.split_words("โทร หา ลาวัลย์") == ("โทร", "หา", "ลาวัลย์")
    assert tokenizer.split_words("โทรหาแม่") == ("โทร", "หา", "แม่")
