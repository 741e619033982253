"""How a slot writes its values, and the choice of that format from the training examples."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product
from string import Template
from typing import NamedTuple

import regex

from xlsp.text.quantities import UNITS, convert_amount
from xlsp.text.times import HOUR
from xlsp.text.values import CLOCK, Value, ValueKind

MAX_DECIMALS = 12
MAX_SAMPLES = 100  # of a slot's atoms, from which its format is chosen
_EXPONENTS = (0, -2, 2)  # "50%" as 0.5, and "$3" as 300
_AFFIXES = regex.compile(r"(\D*?)-?\.?\d.*?(\D*)", regex.DOTALL)
_MINUTE_TEMPLATES = (":${minute}", ":${minute}:${second}", "${minute}", ".${minute}", "h${minute}")
_TIME_TEMPLATES = (
    *(f"${{{hour}}}{rest}" for rest in _MINUTE_TEMPLATES for hour in ("padded_hour", "hour")),
    *(
        f"${{{hour}}}{rest}{period}"
        for rest in (":${minute}", "${optional_minute}")
        for hour in ("hour12", "padded_hour12")
        for period in (" ${period}", " ${PERIOD}", "${period}", "${PERIOD}", "")
    ),
    "${total_minutes}",
    "${total_seconds}",
)


class ValueFormat(NamedTuple):
    """The normalization and the output format of a slot's values."""

    kind: ValueKind = "number"
    template: str = "${amount}"  # of the atom, with its quotes
    unit: str | None = None  # for a quantity, the unit to convert it to
    exponent: int = 0  # of the power of 10 that multiplies the amount
    min_decimals: int = 0
    applies_sign_words: bool = True  # False if the form has a function for "minus"
    keeps_digits: bool = False  # "007" and "3.50" are not shortened
    accepts_clock: bool = False  # a number that is part of a time, as in `alarm(7, 30)`

    def accepts_value(self, value: Value) -> bool:
        """A slot with a unit takes quantities of that dimension, and numbers without a unit."""
        if CLOCK in value.units and not self.accepts_clock:
            return False
        if self.unit and value.kind == "number":
            return not value.units
        return value.kind == self.kind and not (self.unit and not self._find_source_unit(value))

    def get_span(self, value: Value) -> tuple[int, int]:
        """Return the characters that the atom stands for, including a leading sign word."""
        has_sign = self.applies_sign_words and value.sign_span
        return min(value.start, has_sign[0]) if has_sign else value.start, value.end

    def format_value(self, value: Value) -> str:
        if self.kind == "time":
            return Template(self.template).safe_substitute(_get_time_fields(int(value.amount)))
        amount = -value.amount if value.sign_span and self.applies_sign_words else value.amount
        if self.unit and (source := self._find_source_unit(value)):
            amount = convert_amount(amount, source, self.unit)
        amount *= Fraction(10) ** self.exponent
        digits = value.digits if self.keeps_digits and amount == value.amount else ""
        digits = digits or _format_amount(amount, self.min_decimals)
        return Template(self.template).safe_substitute(amount=digits)

    def find_matches(self, atom: str, values: Sequence[Value]) -> Iterator[Value]:
        """Yield each of `values` that this format writes as `atom`."""
        return (x for x in values if self.accepts_value(x) and self.format_value(x) == atom)

    def _find_source_unit(self, value: Value) -> str | None:
        dimension = UNITS[self.unit or ""].dimension
        return next((unit for unit in value.units if UNITS[unit].dimension == dimension), None)


type Samples = Sequence[tuple[str, Sequence[Value]]]  # atoms, each with its sentence's values


def choose_value_format(samples: Samples) -> ValueFormat | None:
    """Return the format that reproduces the most atoms, or None if none reproduces any.

    On a tie, a unit that a third of the sentences name wins, and otherwise the simplest format.
    """
    samples = [(atom, values) for atom, values in samples if _AFFIXES.fullmatch(atom)]
    samples = samples[:: len(samples) // MAX_SAMPLES + 1]

    def score_format(format_: ValueFormat) -> tuple[int, int, int]:
        matches = [list(format_.find_matches(*sample)) for sample in samples]
        match_count = sum(map(bool, matches))
        units = [x[0].units for x in matches if x and x[0].kind == "quantity"]
        if 3 * len(units) < match_count:
            return match_count, 0, 0
        return match_count, len(units), sum(format_.unit in names for names in units)

    best, best_score = None, (0, 0, 0)
    for group in _generate_formats(samples) if samples else ():
        for format_ in group:
            if (score := score_format(format_)) > best_score:
                best, best_score = format_, score
        if best_score[0] == len(samples):
            break
    return best


def _generate_formats(samples: Samples) -> Iterator[list[ValueFormat]]:
    """Yield groups of candidate formats, the simplest first."""
    affixes = Counter(match.groups() for x, _ in samples if (match := _AFFIXES.fullmatch(x)))
    [((prefix, suffix), _)] = affixes.most_common(1)
    quote = prefix[:1] if prefix[:1] in ("'", '"') else ""
    wrappers = dict.fromkeys(
        [(quote, quote), (prefix.replace("$", "$$"), suffix.replace("$", "$$"))]
    )
    decimals = {len(x) for atom, _ in samples for x in regex.findall(r"\.(\d*0)\b", atom)}
    named = {x for _, values in samples for value in values for x in value.units if x in UNITS}
    dimensions = {UNITS[name].dimension for name in named}
    units = [None, *(name for name, unit in UNITS.items() if unit.dimension in dimensions)]
    for before, after in wrappers:
        template = f"{before}${{amount}}{after}"
        for exponent in _EXPONENTS:
            options = product(
                units, sorted({0, *decimals}), (True, False), (bool(quote), not quote)
            )
            yield [
                ValueFormat(
                    "quantity" if unit else "number",
                    template,
                    unit,
                    exponent,
                    places,
                    signed,
                    keeps,
                )
                for unit, places, signed, keeps in options
            ]
        yield [ValueFormat("number", template, accepts_clock=True)]
        yield [ValueFormat("hour", template)]
        yield [ValueFormat("time", before + template + after) for template in _TIME_TEMPLATES]


def _format_amount(amount: Fraction, min_decimals: int) -> str:
    whole, _, decimals = f"{amount:.{MAX_DECIMALS}f}".partition(".")
    decimals = decimals.rstrip("0").ljust(min(min_decimals, MAX_DECIMALS), "0")
    return f"{whole}.{decimals}" if decimals else whole


def _get_time_fields(seconds: int) -> dict[str, object]:
    hour, minute = seconds // HOUR, seconds // 60 % 60
    hour12, period = hour % 12 or 12, "pm" if hour >= 12 else "am"
    return {
        "hour": hour,
        "padded_hour": f"{hour:02}",
        "hour12": hour12,
        "padded_hour12": f"{hour12:02}",
        "minute": f"{minute:02}",
        "optional_minute": f":{minute:02}" if minute else "",
        "second": f"{seconds % 60:02}",
        "period": period,
        "PERIOD": period.upper(),
        "total_minutes": seconds // 60,
        "total_seconds": seconds,
    }
