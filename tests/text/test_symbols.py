"""Symbols, emoji, identifiers and numbers as tokens."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xlsp.text.tokenizer import Tokenizer

TOKENIZER = Tokenizer.from_corpus(["a b"], symbols=True, languages=["en"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("8-2 * 3/4 − 1^2", "8|-|2|*|3|/|4|-|1|^|2"),
        ("a well-known on/off switch", "a|well|known|on|/|off|switch"),
        ("great👍🏽 ❤️", "great|👍|❤"),
        (
            "see ../a_b.txt, ~/.profile and x.y+z@example.org.",
            "see|../a_b.txt|~/.profile|and|x.y+z@example.org",
        ),
        ("(https://example.org/a?b=1&c=(2)).", "https://example.org/a?b=1&c=(2)"),
        ("the U.S.A. at 3pm", "the|usa|at|3|pm"),
        ("sixty four °F", "sixty four|°|f"),
    ],
)
def test_no_meaningful_character_is_lost(text, expected):
    assert "|".join(TOKENIZER.split_words(text)) == expected


def test_brackets_are_tokens_only_if_training_has_them():
    calculator = Tokenizer.from_corpus(["(1 + 2) * 3!"], symbols=True)
    assert "".join(calculator.split_words("(4 - 1)*5!")) == "(4-1)*5!"
    assert TOKENIZER.split_words("a (b) 5!") == ("a", "b", "5")


@given(st.text() | st.text("an't. 河三\u200c\u0301İ-1,:/@_👍\u200d("))
def test_tokens_are_in_order_and_point_into_the_text(text):
    tokens = TOKENIZER.tokenize_text(text)
    offsets = [offset for token in tokens for offset in token[1:]]
    assert offsets == sorted(offsets)
    assert all(token.word and 0 <= token.start < token.end <= len(text) for token in tokens)
