"""Numbers in digits and in words."""

from fractions import Fraction

import pytest
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

from xlsp.text.numbers import find_numbers

LANGUAGES = ["en", "de", "fr", "es", "pt", "sv", "tr", "id", "el", "fa", "hi", "th", "zh", "ja"]
ENGINES = {language: RbnfEngine.for_language(language) for language in LANGUAGES}


def find_amounts(text, language):
    return [number.amount for number in find_numbers(text, language)]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "–7, −8, -9 and .25", "-7 -8 -9 .25"),
        ("en", "12-3 in covid-19", "12 3 19"),
        ("en", "2,500 or 2.500 or 2,5 or 1,00,000", "2500 2.5 2.5 100000"),
        ("de", "2,500 oder 2.500 oder 2.5", "2.5 2500 2.5"),
        ("fr", "12 500,75", "12500.75"),
        ("en", "4,5,6 but not 1.2.3, x86 or mp3", "4 5 6"),
        ("en", "3pm 18C 40% 5k 2.5 million 1½", "3 18 40 5000 2500000 1.5"),
        ("en", "one hundred and six tenants", "106"),
        ("en", "Forty-Two, six point zero five, two and a half", "42 6.05 2.5"),
        ("en", "one two three", "1 2 3"),
        ("de", "dreieinhalb", "3.5"),
        ("fr", "vingt pour cent", "20"),
        ("zh", "一百二，一百零二，两千，3万5千，百分之六，十八点五", "120 102 2000 35000 6 18.5"),
        ("fa", "۱۲٫۵", "12.5"),
        ("hinglish", "1,000 and twelve", "1000 12"),
        ("en", "9" * 4_999, ""),
    ],
)
def test_numbers_are_read_as_people_write_them(language, text, expected):
    assert find_amounts(text, language) == list(map(Fraction, expected.split()))


@settings(max_examples=300)
@given(st.sampled_from(LANGUAGES), st.integers(0, 999) | st.integers(0, 10**7))
def test_a_spelled_number_is_read_back(language, amount):
    assert find_amounts(ENGINES[language].format_number(amount).text, language) == [amount]


@given(st.sampled_from(LANGUAGES), st.decimals(-(10**7), 10**7, places=3))
def test_a_localized_decimal_is_read_back(language, amount):
    text = format_decimal(amount, locale=language).replace("\u200e", "")
    assert find_amounts(text, language) == [amount]
