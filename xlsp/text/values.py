"""Typed value candidates over the spans of a sentence: numbers, quantities and clock times."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import regex

from xlsp.text.locales import BOUNDARY, compile_pattern, get_idioms, join_literals
from xlsp.text.numbers import NUMBER, find_numbers, mask_numbers
from xlsp.text.numerals import load_numeral_reader
from xlsp.text.quantities import find_quantities, merge_quantities
from xlsp.text.times import HOUR, ClockTime, find_times

CLOCK = "clock"  # the unit of a number that is part of a time
_PLAIN_NUMBER = regex.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_NUMBERS_ONLY = regex.compile(
    rf"{NUMBER}(?:[ -](?:\w\w? )?{NUMBER})?"
)  # "ten to six" may be no time
type ValueKind = Literal["number", "quantity", "time", "hour"]


class Value(NamedTuple):
    """One reading of the characters from `start` up to `end`.

    Readings overlap: "1 hour 30 minutes" is two numbers and one quantity. The span leaves out the
    unit or the day period, which stays a word of its own, as evidence for the function.
    """

    kind: ValueKind
    start: int
    end: int
    amount: Fraction  # for a time, in seconds since midnight
    units: tuple[str, ...] = ()  # the units that the name at `unit_span` may stand for
    unit_span: tuple[int, int] | None = None
    sign_span: tuple[int, int] | None = None  # of a word such as "minus", not applied to `amount`
    digits: str = ""  # as typed, if a form could have them so: "007", "3.50"


@lru_cache(1 << 8)
def find_values(text: str, language: str, with_times: bool = True) -> tuple[Value, ...]:
    """Return every reading of `text` in `language`, for the slots' formats to choose from."""
    numbers = find_numbers(text, language)
    masked, amounts = mask_numbers(text, numbers), {x.start: x.amount for x in numbers}
    signs = _find_sign_words(masked, amounts, language) if numbers else {}
    quantities = find_quantities(masked, amounts, language)
    totals = merge_quantities(masked, quantities, language)
    # Beside another number, a bare article is a rate and no count: "900 dollars a year".
    counts = [x for x in quantities if not numbers or x.amount != 1 or x.start in amounts]
    values = [Value("number", *count, signs.get(count.start)) for count in counts]
    values += [Value("quantity", *total, signs.get(total.start)) for total in totals]
    clock_offsets: set[int] = set()
    for time in find_times(text, masked, amounts, language) if with_times else ():
        if time.is_explicit or not any(x.start < time.end and time.start < x.end for x in totals):
            values += _list_time_readings(time)
            if time.period_span or not _NUMBERS_ONLY.fullmatch(masked[time.start : time.end]):
                clock_offsets.update(range(time.start, time.end))
    consumed = [*signs.values(), *(quantity[:2] for quantity in quantities)]  # "below zero"
    for start, end, amount in numbers:
        if not any(first <= start < last for first, last in consumed):
            units = (CLOCK,) if start in clock_offsets else ()
            values.append(Value("number", start, end, amount, units, None, signs.get(start)))
    return tuple(_add_digits(value, text[value.start : value.end]) for value in values)


def choose_language(text: str, languages: Sequence[str]) -> str:
    """Return the first of `languages` whose values and units cover the most of `text`."""

    def count_characters(language: str) -> int:
        values = find_values(text, language)
        spans = [span for x in values for span in (x[1:3], x.unit_span, x.sign_span) if span]
        return len({offset for span in spans for offset in range(*span)})

    return max(languages, key=count_characters) if len(languages) > 1 else languages[0]


def _add_digits(value: Value, surface: str) -> Value:
    is_plain = _PLAIN_NUMBER.fullmatch(surface) and Fraction(surface) == value.amount
    return value._replace(digits=surface) if is_plain else value


def _list_time_readings(time: ClockTime) -> list[Value]:
    """A form may hold a time as one atom, or as its hour and its minute."""
    period = ("pm" if time.seconds >= 12 * HOUR else "am",), time.period_span
    readings = [Value("time", time.start, time.end, Fraction(time.seconds), *period)]
    if time.hour_span:
        readings.append(Value("hour", *time.hour_span, Fraction(time.seconds // HOUR), *period))
    return readings


def _find_sign_words(
    masked: str, amounts: dict[int, Fraction], language: str
) -> dict[int, tuple[int, int]]:
    """Return the span of each sign word, by its number's offset."""
    return {
        match.start("number"): match.span("sign")
        for match in _compile_sign_pattern(language).finditer(masked)
        if not any(amounts.get(offset) for offset in range(*match.span("sign")))
    }


@cache
def _compile_sign_pattern(language: str) -> regex.Pattern[str]:
    """After a number, "minus" is an operator and not a sign."""
    idioms, signs = get_idioms(language), load_numeral_reader(language).minus_signs
    suffix = idioms.negative_suffix.replace("#", f"{NUMBER}+")
    return compile_pattern(
        rf"{BOUNDARY}(?P<sign>(?<![\ue000\ue001)] ?)(?:{join_literals(signs)})"
        rf"|{idioms.negative_prefix}) ?(?P<number>{NUMBER})"
        rf"|(?P<number>{NUMBER}+)(?: ?[\w°]+)? (?P<sign>{suffix}){BOUNDARY}"
    )
