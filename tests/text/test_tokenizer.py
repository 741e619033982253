"""Tokenization and normalization."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xlsp.text.tokenizer import Tokenizer

TRAINING = ["德克萨斯 州 的 河流 有 多少", "แม่น้ำ ใน รัฐ เท็กซัส", "رودخانه های کالیفرنیا میکنند"]
TOKENIZER = Tokenizer.from_corpus(TRAINING)


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("What’s Texas's capital?!", "what 's texas 's capital ?"),
        ("Rivers that DON'T cross the U.S.A.", "rivers that do not cross the usa"),
        ("Ｗｈａｔ　ｉｓ　５０？", "what is 50"),
        ("Größte Flüsse", "groesste fluesse"),
        (unicodedata.normalize("NFD", "Städte på ön"), "städte på ön"),
        ("ΠΟΣΟΥΣ ΚΑΤΟΙΚΟΥΣ έχει;", "πόσους κατοίκους εχει"),
        ("رودخانه\u200cهاي كاليفرنيا مي\u200cکنند ۵۰؟", "رودخانه های کالیفرنیا میکنند 50"),
        ("德克萨斯州的河流有多少？", "德克萨斯 州 的 河流 有 多少"),
        ("แม่น้ำในรัฐเท็กซัส", "แม่น้ำ ใน รัฐ เท็กซัส"),
        ("\ufeffsoft\u00adhyphen\u00a0and\u200bspace", "softhyphen and space"),
    ],
)
def test_typed_text_gives_the_words_of_clean_text(typed, clean):
    assert TOKENIZER.split_words(typed) == TOKENIZER.split_words(clean)
    assert len(TOKENIZER.split_words(typed)) == len(clean.replace("?", "").split())


def test_unspaced_text_is_segmented_into_known_and_unknown_words():
    assert TOKENIZER.split_words("火星人的河流abc有3.5") == (
        "火星人",
        "的",
        "河流",
        "abc",
        "有",
        "3.5",
    )


def test_a_corpus_without_spaces_is_read_by_character():
    assert Tokenizer.from_corpus(["河流有多少", "河流在哪里"]).split_words("河流多") == (
        "河",
        "流",
        "多",
    )


def test_a_contraction_needs_no_apostrophe_in_english_alone():
    english, french = (
        Tokenizer.from_corpus([x], contractions=True) for x in ("it is not", "ce dont")
    )
    assert english.split_words("Dont, it ISNT a font") == english.split_words(
        "Don't, it isn't a font"
    )
    assert [token[1:] for token in english.tokenize_text("a doesnt")] == [(0, 1), (2, 6), (6, 8)]
    assert french.split_words("dont") == ("dont",)


@given(st.text() | st.text("n't. 河流\u200c\u0301ۀแ่-1"), st.booleans())
def test_tokens_are_in_order_and_point_into_the_text(text, punctuation):
    tokens = Tokenizer(TOKENIZER.counts, punctuation).tokenize_text(text)
    offsets = [offset for token in tokens for offset in token[1:]]
    assert offsets == sorted(offsets)
    assert all(token.word and 0 <= token.start < token.end <= len(text) for token in tokens)


def test_subwords_segment_only_what_no_training_word_covers():
    trained = Tokenizer.from_corpus(["河流 长度", "最长 的 河流"])
    tokenizer = trained.add_subwords(["河流长度", "厨房", "打开", "打", "door"], spaces=False)
    assert trained.split_words("打开厨房河流长度") == ("打开厨房", "河流", "长度")
    assert tokenizer.split_words("打开厨房河流长度") == ("打开", "厨房", "河流", "长度")
