"""Quantities, clock times and sign words, and the formats that training chooses for them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xlsp.text.value_formats import ValueFormat, choose_value_format
from xlsp.text.values import choose_language, find_values

CLOCK = ValueFormat("time", "${padded_hour}:${minute}")
MINUTES = ValueFormat("quantity", unit="minute")


def format_values(format_, text, language="en"):
    return [
        format_.format_value(x) for x in find_values(text, language) if format_.accepts_value(x)
    ]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "4:20 pm", "16:20"),
        ("en", "4PM", "16:00"),
        ("en", "12:05 a.m.", "00:05"),
        ("en", "12 noon", "12:00"),
        ("en", "midnight", "00:00"),
        ("en", "nine forty-five in the evening", "21:45"),
        ("en", "quarter to twelve at night", "23:45"),
        ("en", "twenty past eight", "08:20"),
        ("en", "tonight at 9", "21:00"),
        ("en", "6.15 pm", "18:15"),
        ("en", "24:75", None),
        ("en", "8 kilometers", None),
        ("de", "halb neun abends", "20:30"),
        ("de", "14 Uhr 10", "14:10"),
        ("fr", "huit heures moins le quart du soir", "19:45"),
        ("es", "cinco y media de la tarde", "17:30"),
        ("ru", "в 9 вечера", "21:00"),
        ("zh", "下午两点零五分", "14:05"),
        ("zh", "晚上八点半", "20:30"),
        ("ja", "午後4時10分", "16:10"),
        ("ko", "오후 3시 20분", "15:20"),
    ],
)
def test_a_clock_time_is_resolved_by_its_day_period(language, text, expected):
    assert format_values(CLOCK, text, language) == ([expected] if expected else [])


@given(st.times())
def test_a_twelve_hour_time_is_read_back(time):
    assert format_values(CLOCK, f"{time:%I:%M %p}") == [f"{time:%H:%M}"]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "17", "17"),
        ("en", "a 5-hour delay", "300"),
        ("en", "three quarters of an hour", "45"),
        ("en", "an hour and a half", "90"),
        ("en", "2 hrs and 5 mins", "125"),
        ("en", "2h15", "135"),
        ("en", "45 seconds", "0.75"),
        ("en", "40 percent", None),
        ("en", "2:30", None),
        ("de", "eine Viertelstunde", "15"),
        ("es", "media hora", "30"),
        ("tr", "iki saatlik", "120"),
        ("ru", "полчаса", "30"),
        ("zh", "两个半小时", "150"),
    ],
)
def test_a_duration_is_converted_to_the_slots_unit(language, text, expected):
    assert format_values(MINUTES, text, language) == ([expected] if expected else [])


def test_an_article_is_a_number_only_without_another():
    texts = "for an hour", "900 dollars a year"
    assert [format_values(ValueFormat(), text) for text in texts] == [["1"], ["900"]]


def test_minus_is_a_sign_unless_it_follows_a_number():
    text = "minus 4 times 9 minus 2, at 3 degrees below zero"
    assert sorted(format_values(ValueFormat(), text)) == ["-3", "-4", "2", "9"]


@pytest.mark.parametrize(
    ("pairs", "text", "expected"),
    [
        ({"8 pm": '"20:00"', "7:15 am": '"07:15"'}, "9:05 pm", '"21:05"'),
        ({"20:00": "'8:00 PM'", "7:15": "'7:15 AM'"}, "0:30", "'12:30 AM'"),
        ({"8 pm": "2000", "7:15 am": "715"}, "9:05 pm", "2105"),
        ({"8:10 pm": "20", "7:15 am": "7"}, "9:05 pm", "21"),
        ({"2 minutes": "120", "1 hour": "3600"}, "half a day", "43200"),
        ({"2 kg": "2000", "300 g": "300"}, "1.5 kilos", "1500"),
        ({"20 minutes": '"PT20M"', "1 hour": '"PT60M"'}, "2 hours", '"PT120M"'),
        ({"20°C": "20", "18 degrees celsius": "18"}, "77°F", "25"),
        ({"2 hours": "2", "5 minutes": "5"}, "3 days", "3"),
        ({"40%": "0.4", "75 percent": "0.75"}, "5%", "0.05"),
        ({"4": "4.00", "2.5": "2.50"}, "seven", "7.00"),
        ({"007": "007", "12": "12"}, "042", "042"),
        ({"minus 3": "3", "minus 8": "8"}, "minus 5", "5"),
    ],
)
def test_training_chooses_the_normalization_and_the_format(pairs, text, expected):
    format_ = choose_value_format([(atom, find_values(x, "en")) for x, atom in pairs.items()])
    assert format_values(format_, text) == [expected]


def test_atoms_that_no_value_gives_have_no_format():
    assert choose_value_format([("17", find_values("channel 4", "en"))]) is None


def test_a_multilingual_model_reads_values_in_the_language_that_fits():
    languages = ["en", "de"]
    assert [choose_language(x, languages) for x in ("1.000 Tage", "zwölf", "x")] == [
        "de",
        "de",
        "en",
    ]


@given(
    st.lists(
        st.sampled_from([*"0159:./-½ h%点半十İ\ue000\ue001", " pm", " one ", "half ", " to "])
    ),
    st.sampled_from(["en", "de", "fr", "zh"]),
)
def test_any_text_gives_values_within_it(parts, language):
    text = "".join(parts)
    assert all(0 <= x.start < x.end <= len(text) for x in find_values(text, language))
