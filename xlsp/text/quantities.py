"""Units of measurement, their names in each language, and the quantities of a sentence."""

from collections import defaultdict
from fractions import Fraction
from functools import cache
from itertools import product
from typing import NamedTuple

import regex
from babel.units import format_unit

from xlsp.text.locales import (
    BOUNDARY,
    compile_pattern,
    fold_text,
    get_idioms,
    join_literals,
    load_locale,
)
from xlsp.text.numbers import NUMBER
from xlsp.text.numerals import load_numeral_reader

INFLECTED_LENGTH = 4  # a unit name of this many letters can take an ending: "dakikalık"
_PLURAL_SAMPLES = (1, 2, 3, 5, 11, 100)


class MeasurementUnit(NamedTuple):
    dimension: str
    factor: Fraction  # its size in the dimension's base unit
    offset: Fraction = Fraction(0)


_FACTORS: dict[str, dict[str, int | str]] = {
    "duration": {
        "millisecond": ".001", "second": 1, "minute": 60, "hour": 3600, "day": 86_400,
        "week": 604_800,
    },
    "calendar": {"month": 1, "year": 12},
    "length": {
        "millimeter": ".001", "centimeter": ".01", "meter": 1, "kilometer": 1000, "inch": ".0254",
        "foot": ".3048", "yard": ".9144", "mile": "1609.344",
    },
    "mass": {
        "milligram": ".001", "gram": 1, "kilogram": 1000, "ounce": "28.349523125",
        "pound": "453.59237",
    },
    "volume": {"milliliter": 1, "centiliter": 10, "deciliter": 100, "liter": 1000},
    "digital": {"kilobyte": 1, "megabyte": 10**3, "gigabyte": 10**6, "terabyte": 10**9},
    "concentr": {"percent": 1},
    "temperature": {"generic": 1, "celsius": 1},
}  # fmt: skip
UNITS = {
    name: MeasurementUnit(dimension, Fraction(str(factor)))
    for dimension, factors in _FACTORS.items()
    for name, factor in factors.items()
} | {"fahrenheit": MeasurementUnit("temperature", Fraction(5, 9), Fraction(-160, 9))}


class Quantity(NamedTuple):
    """An amount of a unit. `start` and `end` leave out the unit's name where they can."""

    start: int
    end: int
    amount: Fraction
    units: tuple[str, ...]  # "5m" may be meters or minutes
    unit_span: tuple[int, int]


def convert_amount(amount: Fraction, source: str, target: str) -> Fraction:
    """Convert between two units of one dimension. Plain "degrees" are on any scale."""
    if "generic" in (source, target):
        return amount
    base_amount = amount * UNITS[source].factor + UNITS[source].offset
    return (base_amount - UNITS[target].offset) / UNITS[target].factor


def find_quantities(text: str, amounts: dict[int, Fraction], language: str) -> list[Quantity]:
    """Return the quantities of `text`, a result of `mask_numbers` with `amounts` by offset."""
    scanner = _load_scanner(language)
    quantities = (scanner.read_quantity(x, amounts) for x in scanner.pattern.finditer(text))
    return list(filter(None, quantities))


def merge_quantities(text: str, quantities: list[Quantity], language: str) -> list[Quantity]:
    """Replace each run such as "1 hour and 30 minutes" by its sum."""
    merged = quantities[:1]
    for quantity in quantities[1:]:
        total = _load_scanner(language).add_quantities(text, merged[-1], quantity)
        merged[-1:] = [total] if total else [merged[-1], quantity]
    return merged


class _Scanner:
    def __init__(self, language: str) -> None:
        idioms = get_idioms(language)
        self.suffixes, self.prefixes = _load_unit_names(language)
        self.fractions = [(regex.compile(x), Fraction(y)) for x, y in idioms.fractions.items()]
        inflected = (x for x in self.suffixes if len(x) >= INFLECTED_LENGTH and x.isalpha())
        fraction = f"(?P<fraction>{'|'.join(idioms.fractions) or '(?!)'})"
        number = f"(?P<number>{NUMBER})"
        self.pattern = compile_pattern(
            f"{BOUNDARY}(?:(?P<prefix>{join_literals(self.prefixes)}) ?(?P<amount>{number})"
            f"|(?P<amount>{number}(?:/(?P<divisor>{NUMBER})|[ -]?{fraction})?|{fraction}"
            f"|(?<![\ue000\ue001] )(?:{idioms.article})(?= \\w{{3}}))"
            f"[ -]?(?:{idioms.classifier})?"
            f"(?P<name>(?P<suffix>{join_literals(self.suffixes)}){BOUNDARY}"
            f"|(?P<suffix>{join_literals(inflected)})[\\p{{L}}\\p{{M}}]{{1,3}}?{BOUNDARY})"
            f"(?:(?P<half> ?(?:{idioms.and_half}){BOUNDARY})"
            f"|(?<=[\ue000\ue001]h)(?P<minutes>{NUMBER}+)(?! ?m))?)"
        )
        conjunctions = load_numeral_reader(language).conjunctions | _CONJUNCTIONS
        self.conjunction = regex.compile(f",? ?(?:{join_literals(conjunctions)})? ?")

    def read_quantity(
        self, match: regex.Match[str], amounts: dict[int, Fraction]
    ) -> Quantity | None:
        (start, end), amount = match.span("amount"), amounts.get(match.start("number"), Fraction(1))
        if match["prefix"]:
            units = self.prefixes[match["prefix"]]
            return Quantity(start, end, amount, units, match.span("prefix"))
        if match["divisor"]:
            if not (divisor := amounts[match.start("divisor")]):
                return None
            amount /= divisor
        if match["fraction"]:
            amount *= next(y for x, y in self.fractions if x.fullmatch(match["fraction"]))
        if match["half"]:
            amount, end = amount + Fraction(1, 2), match.end()
        if match["minutes"]:
            amount, end = amount + amounts[match.start("minutes")] / 60, match.end()
        return Quantity(start, end, amount, self.suffixes[match["suffix"]], match.span("name"))

    def add_quantities(self, text: str, first: Quantity, second: Quantity) -> Quantity | None:
        """Return the sum of "1 hour" and "30 minutes", if only a conjunction separates them."""
        if self.conjunction.fullmatch(text[max(first.end, first.unit_span[1]) : second.start]):
            for larger, smaller in product(first.units, second.units):
                (dimension, size, _), unit = UNITS[larger], UNITS[smaller]
                if dimension == unit.dimension != "temperature" and size > unit.factor:
                    amount = convert_amount(first.amount, larger, smaller) + second.amount
                    return second._replace(start=first.start, amount=amount, units=(smaller,))
        return None


_CONJUNCTIONS = {"and", "und", "et", "y", "e", "en", "och", "ve", "и", "dan"}
_load_scanner = cache(_Scanner)


def _load_unit_names(
    language: str,
) -> tuple[dict[str, tuple[str, ...]], dict[str, tuple[str, ...]]]:
    """Return the units by each name that follows a number, and by each that precedes one."""
    locale = load_locale(language)
    templates = [*get_idioms(language).units.items(), ("#%", "percent"), ("#°", "generic")]
    for name, unit in UNITS.items():
        dimension = "duration" if unit.dimension == "calendar" else unit.dimension
        key = "angle-degree" if name == "generic" else f"{dimension}-{name}"
        # The abbreviations of inches and years are common words: "in", "a".
        lengths = ("long",) if name in ("inch", "year") else ("long", "short", "narrow")
        for length, sample in product(lengths, _PLURAL_SAMPLES):
            text = format_unit(sample, key, length, locale=locale)  # type: ignore[arg-type]
            templates.append((regex.sub(r"\d+", "#", text, count=1), name))
    for name in ("celsius", "fahrenheit"):
        templates += [(f"#{x}{y}", name) for x in ("", "°", "° ") for y in (name, name[0])]

    suffixes: dict[str, tuple[str, ...]] = defaultdict(tuple)
    prefixes: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for template, name in templates:
        before, placeholder, after = " ".join(fold_text(template).split()).partition("#")
        table, affix = (prefixes, before) if before else (suffixes, after)
        affix = affix.strip(" .'\"")
        if placeholder and affix and not (before and after) and name not in table[affix]:
            table[affix] += (name,)
    return dict(suffixes), dict(prefixes)
