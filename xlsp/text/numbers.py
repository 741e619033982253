"""The numbers of a sentence, in digits or in words."""

import unicodedata
from fractions import Fraction
from functools import cache, lru_cache
from typing import NamedTuple

import regex
from babel.numbers import get_decimal_symbol, get_group_symbol

from xlsp.text.locales import (
    BOUNDARY,
    UNSPACED,
    compile_pattern,
    fold_text,
    get_idioms,
    join_literals,
    load_locale,
)
from xlsp.text.numerals import SCALES, load_numeral_reader

MAX_DIGITS = 100
NUMBER = "\ue000\ue001*"  # matches a number in the result of `mask_numbers`
_LETTER = rf"[[\p{{L}}\p{{M}}_]--[{UNSPACED}\p{{Hangul}}]]"
_GROUPED = regex.compile(r"(?!0)\d{1,3}(?:(\D)\d{2,3}(?=\1))*\D\d{3}")
_THOUSANDS_SUFFIX = compile_pattern(f"k{BOUNDARY}")
_VULGAR_FRACTIONS = "¼½¾"


class Number(NamedTuple):
    start: int  # a character offset
    end: int
    amount: Fraction


@lru_cache(1 << 8)
def find_numbers(text: str, language: str) -> tuple[Number, ...]:
    """Return the longest non-overlapping numbers of `text`. Sign words are not part of them."""
    return _load_scanner(language).find_numbers(fold_text(text))


def mask_numbers(text: str, numbers: tuple[Number, ...]) -> str:
    """Return the folded `text` with each number replaced by a match of `NUMBER` of its length."""
    characters = list(fold_text(text).replace("\ue000", "\ufffd"))
    for start, end, _ in numbers:
        characters[start:end] = "\ue000" + "\ue001" * (end - start - 1)
    return "".join(characters)


class _Scanner:
    def __init__(self, language: str) -> None:
        locale, idioms = load_locale(language), get_idioms(language)
        self.numerals = load_numeral_reader(language)
        self.decimal_symbol = get_decimal_symbol(locale)
        spaces = " \u202f\u2009" if get_group_symbol(locale).isspace() else "\u202f\u2009"
        # Digits may follow letters only if those follow digits: "1h30", but not "x86".
        self.candidate = compile_pattern(
            rf"(?P<sign>(?<![{_LETTER}\d)%-])-)?"
            rf"(?=[\d.{_VULGAR_FRACTIONS}])(?<!\d|(?<![\d{_LETTER}]){_LETTER}+)"
            rf"(?P<digits>\d{{1,3}}(?:[{spaces}']\d{{3}}(?!\d))+(?:[.,]\d+)?"
            rf"|(?:(?<![\w.])\.)?\d+(?:[.,]\d+)*|(?=[{_VULGAR_FRACTIONS}]))"
            rf"(?: ?(?P<fraction>[{_VULGAR_FRACTIONS}]))?"
            rf"|(?P<skip>{idioms.non_numerals}|{idioms.negative_prefix})"
            rf"|{BOUNDARY}(?:{join_literals(self.numerals.prefixes)})"
        )
        self.decimal_point = compile_pattern(f" ?(?:{join_literals(self.numerals.decimal_points)})")
        self.clock_suffix = compile_pattern(idioms.clock_suffix)
        self.and_half = compile_pattern(f" ?(?:{idioms.and_half}){BOUNDARY}")
        self.non_numeral = compile_pattern(idioms.non_numerals)

    def find_numbers(self, text: str) -> tuple[Number, ...]:
        # "zweieinhalb" and 千克 hold numerals that must not continue the number before them.
        numeral_text = self.non_numeral.sub(_blank_match, text)
        numeral_text = self.and_half.sub(_blank_match, numeral_text)
        numbers: list[Number] = []
        position = 0
        while match := self.candidate.search(text, position):
            start, position = match.span()
            if match["skip"]:
                continue
            if match["digits"] is None:
                number = self._read_words(numeral_text, start)
                position = start + 1
            elif (number := self._read_digits(numeral_text, match)) is None:
                numbers += self._split_list(match)
            if number:
                if half := self.and_half.match(text, number.end):
                    step = Fraction(-1 if number.amount < 0 else 1, 2)
                    number = Number(start, half.end(), number.amount + step)
                numbers.append(number)
                position = number.end
        return tuple(numbers)

    def _read_digits(self, text: str, match: regex.Match[str]) -> Number | None:
        amount, end = self._parse_digits(match["digits"] or "0"), match.end()
        if amount is None:
            return None
        if match["fraction"]:
            amount += Fraction(unicodedata.numeric(match["fraction"]))
        elif _THOUSANDS_SUFFIX.match(text, end):
            amount, end = amount * 1000, end + 1
        elif scaled := self.numerals.read_numeral(text, end, amount):
            end, amount = scaled
        return Number(match.start(), end, -amount if match["sign"] else amount)

    def _parse_digits(self, digits: str) -> Fraction | None:
        """The locale decides only what is ambiguous: "1,000", but not "20,5" or "1,000.5"."""
        if len(digits) > MAX_DIGITS:
            return None
        whole, decimals = digits, ""
        if last := regex.fullmatch(r"(.*)([.,])(\d+)", digits):
            is_ambiguous = _GROUPED.fullmatch(digits) and last[1].isdecimal()
            if last[2] not in last[1] and (not is_ambiguous or last[2] == self.decimal_symbol):
                whole, decimals = last[1] or "0", last[3]
        if not (whole.isdecimal() or _GROUPED.fullmatch(whole)):
            return None
        return Fraction(int(regex.sub(r"\D", "", whole) + decimals), 10 ** len(decimals))

    @staticmethod
    def _split_list(match: regex.Match[str]) -> list[Number]:
        """Return the items of "1,2,3". A version or a date such as "1.2.3" has none."""
        if "." in match[0] or len(match[0]) > MAX_DIGITS:
            return []
        items = regex.finditer(r"-?\d+", match.string, pos=match.start(), endpos=match.end())
        return [Number(item.start(), item.end(), Fraction(int(item[0]))) for item in items]

    def _read_words(self, text: str, start: int) -> Number | None:
        if not (numeral := self.numerals.read_numeral(text, start)):
            return None
        number = Number(start, *numeral)
        if not (point := self.decimal_point.match(text, number.end)):
            return number
        end, decimals = point.end(), ""
        while len(decimals) < 10 and (
            part := self.numerals.read_numeral(text, end + text.startswith(" ", end))
        ):
            if part[1].denominator > 1 or part[1] >= SCALES[0]:
                break
            end, decimals = part[0], decimals + str(part[1])
        # 点 is both the decimal point and "o'clock": 七点五 is a number, 七点十五 a time.
        is_time = self.clock_suffix.fullmatch(point[0]) and (
            "十" in text[point.end() : end] or regex.match("刻|分(?!钟)", text, pos=end)
        )
        if not decimals or is_time:
            return number
        return Number(start, end, number.amount + Fraction(int(decimals), 10 ** len(decimals)))


_load_scanner = cache(_Scanner)


def _blank_match(match: regex.Match[str]) -> str:
    return "\0" * len(match[0])
