"""The clock times of a sentence: "19:30", "2pm", "half past six", 晚上七点半."""

from collections import defaultdict
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import regex

from xlsp.text.locales import (
    BOUNDARY,
    compile_pattern,
    fold_text,
    get_idioms,
    join_literals,
    load_locale,
)
from xlsp.text.numbers import NUMBER

HOUR, DAY = 3600, 86_400  # in seconds
_LATIN_PERIODS = {"am": (0, 12), "a.m": (0, 12), "a. m": (0, 12)}
_LATIN_PERIODS |= {"pm": (12, 24), "p.m": (12, 24), "p. m": (12, 24)}
_MINUTES_BEFORE = (5, 10, 20, 25)  # "ten to seven" is a time, "six to seven" a range
_COMPACT = regex.compile(r"(\d\d?)[.]?(\d\d)")  # 7.30, 0730

type _Hours = list[tuple[float, float]]  # the intervals of a day period


class ClockTime(NamedTuple):
    """`start` and `end` leave out the day period, whose span is `period_span` if it is adjacent."""

    start: int
    end: int
    seconds: int  # since midnight
    hour_span: tuple[int, int] | None  # None if the hour and the minute are not two plain numbers
    period_span: tuple[int, int] | None
    is_explicit: bool  # False for a bare number, which is a time only if its slot says so


def find_times(
    text: str, masked: str, amounts: dict[int, Fraction], language: str
) -> list[ClockTime]:
    """Return the longest non-overlapping times. `masked` is `text` after `mask_numbers`."""
    return _load_scanner(language).find_times(text, masked, amounts)


class _Scanner:
    def __init__(self, language: str) -> None:
        idioms = get_idioms(language)
        self.periods, self.instants = _load_day_periods(language)
        self.period = compile_pattern(f"{BOUNDARY}(?:{join_literals(self.periods)}){BOUNDARY}")
        suffix = f"(?P<suffix> ?(?:{idioms.clock_suffix}){BOUNDARY})"
        self.and_half = compile_pattern(idioms.and_half)
        self.clock_suffix = compile_pattern(suffix)
        patterns = {
            "<hour>:<plus>(?::<seconds>)?": 0,
            "<hour>h<plus>": 0,
            f"<hour>{suffix} ?(?:{idioms.and_half})": 30,
            f"<hour>{suffix}(?: ?<zero>)?? ?<plus>(?!\ue000)(?: ?[分분])?": 0,
            "<hour>[ -](?:<zero> )?(?P<spoken><plus>)": 0,
            "<hour>": 0,
        }
        self.patterns = [
            (compile_pattern(BOUNDARY + _expand_groups(pattern) + BOUNDARY), minutes)
            for pattern, minutes in (dict(idioms.clock_times) | patterns).items()
        ]

    def find_times(self, text: str, masked: str, amounts: dict[int, Fraction]) -> list[ClockTime]:
        periods = list(self.period.finditer(masked))
        candidates = [
            time
            for pattern, minutes in self.patterns
            for match in pattern.finditer(masked, overlapped=True)
            if (time := self._read_time(text, match, minutes, amounts, periods))
        ]
        adjacent = {time.period_span for time in candidates}
        candidates += [
            ClockTime(match.start(), match.end(), self.instants[match[0]], None, None, True)
            for match in periods
            if match[0] in self.instants and match.span() not in adjacent
        ]
        times: list[ClockTime] = []
        for time in sorted(candidates, key=lambda time: (time.start, -time.end)):
            if not times or time.start >= times[-1].end:
                times.append(time)
        return times

    def _read_time(
        self,
        text: str,
        match: regex.Match[str],
        minutes: int,
        amounts: dict[int, Fraction],
        periods: list[regex.Match[str]],
    ) -> ClockTime | None:
        groups = {name: match.span(name) for name, group in match.groupdict().items() if group}
        fields = {name: amounts[start] for name, (start, _) in groups.items() if start in amounts}
        (start, end), hour, digits = match.span(), fields["hour"], text[slice(*groups["hour"])]
        suffix = self.clock_suffix.match(match.string, end)
        period = _find_adjacent_period(
            match.string, start, suffix.end() if suffix else end, periods
        )
        is_bare = groups["hour"] == (start, end)
        if is_bare and regex.search(
            ":[\ue000]", match.string, pos=max(start - 1, 0), endpos=end + 2
        ):
            return None  # a part of an invalid time such as 25:70
        compact = _COMPACT.fullmatch(digits) if is_bare else None
        if compact and (period or suffix or "." in digits or len(digits) == 4):
            hour, minutes = Fraction(int(compact[1])), int(compact[2])
        elif is_bare and self.and_half.search(digits):  # "siete y media"
            hour, minutes = hour - Fraction(1, 2), 30
        if not _are_valid_fields(fields | {"hour": hour}, text, match) or minutes >= 60:
            return None

        distant = None if digits.startswith("0") else _find_period(start, periods)
        if named := period or distant:
            hour = _resolve_hour(hour, self.periods[named[0]], is_adjacent=bool(period))
        offset = minutes + fields.get("plus", 0) + 15 * fields.get("quarters", 0)
        offset -= fields.get("minus", 0)
        if offset < 0 and hour == 1 and not period:  # "quarter to one" is after noon
            hour += 12
        seconds = int(hour * HOUR + offset * 60 + fields.get("seconds", 0)) % DAY
        hour_span = groups["hour"] if offset == fields.get("plus", 0) else None
        is_explicit = bool(not is_bare or period or suffix)
        end = suffix.end() if suffix else end
        return ClockTime(start, end, seconds, hour_span, period and period.span(), is_explicit)


_load_scanner = cache(_Scanner)


def _expand_groups(pattern: str) -> str:
    expanded: str = regex.sub(r"(?<!\?P)<(\w+)>", r"(?P<\1>#)", pattern)
    return expanded.replace("#", f"{NUMBER}+")


def _are_valid_fields(fields: dict[str, Fraction], text: str, match: regex.Match[str]) -> bool:
    if any(x.denominator > 1 or not 0 <= x < 60 for x in fields.values()) or fields["hour"] > 24:
        return False
    if "minus" in fields and " to " in match[0] and "minute" not in match[0]:
        return fields["minus"] in _MINUTES_BEFORE and not text[match.start("minus")].isdecimal()
    if "spoken" in fields and "zero" not in fields:  # "seven thirty", but not "7 5" or "7-10"
        minute = text[slice(*match.span("spoken"))]
        if minute.isdecimal():
            return len(minute) == 2 and "-" not in match[0]
        return fields["spoken"] >= 10
    return not fields.get("zero")


def _find_adjacent_period(
    text: str, start: int, end: int, periods: list[regex.Match[str]]
) -> regex.Match[str] | None:
    following = (x for x in periods if x.start() >= end and not text[end : x.start()].strip())
    preceding = (
        x
        for x in periods
        if x.end() <= start and not text[x.end() : start].strip() and x[0] not in _LATIN_PERIODS
    )
    return next(following, None) or next(preceding, None)


def _find_period(start: int, periods: list[regex.Match[str]]) -> regex.Match[str] | None:
    """Return the day period nearest to offset `start`, as in "this evening at 7"."""
    named = (period for period in periods if period[0] not in _LATIN_PERIODS)
    return min(named, key=lambda period: abs(period.start() - start), default=None)


def _resolve_hour(hour: Fraction, intervals: _Hours, is_adjacent: bool) -> Fraction:
    """Return the 24-hour reading of a 12-hour `hour` that is nearest to a day period."""

    def measure_distance(reading: Fraction) -> float:
        return min(
            0 if (reading - first) % 24 < (last - first) % 24 else
            min((first - reading) % 24, (reading - last) % 24 + 0.5)
            for first, last in intervals
        )  # fmt: skip

    nearest = min(hour % 12, hour % 12 + 12, key=measure_distance)
    is_plausible = is_adjacent or measure_distance(nearest) <= 2
    return nearest if 1 <= hour <= 12 and is_plausible else hour


def _load_day_periods(language: str) -> tuple[dict[str, _Hours], dict[str, int]]:
    """Return the hours of each named day period, and the seconds of "noon" and "midnight"."""
    locale = load_locale(language)
    rules = {key: rule for key, [rule, *_] in locale.day_period_rules.get(None, {}).items()}
    rules |= {"am": {"from": 0, "before": DAY // 2}, "pm": {"from": DAY // 2, "before": DAY}}
    names = [
        (" ".join(fold_text(name).split()).rstrip("."), key)
        for widths in locale.day_periods.values()
        for width in ("wide", "abbreviated")
        for key, name in widths.get(width, {}).items()
    ]
    periods: dict[str, _Hours] = defaultdict(list, {x: [y] for x, y in _LATIN_PERIODS.items()})
    instants = {}
    for name, key in [*names, *get_idioms(language).day_periods.items()]:
        if rule := rules.get(key):
            first, last = (rule.get("at", rule.get(edge)) for edge in ("from", "before"))
            periods[name].append((first / HOUR, last / HOUR))
            if "at" in rule:
                instants[name] = first
    return dict(periods), instants
