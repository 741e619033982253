"""Number words, read by inverting CLDR's rules for spelling numbers."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache

import regex

from xlsp.text.locales import BOUNDARY, compile_pattern, fold_text, get_idioms, load_locale

SCALES = tuple(10**exponent for exponent in (2, 3, 4, 5, 6, 7, 8, 9, 12))
_BOUNDARY = compile_pattern(BOUNDARY)
_SEPARATORS = regex.compile(r"[\s-]+")
_RARE_RULESETS = regex.compile("financial|days|year|ordinal")
_SHORT_DIGITS = regex.compile(r"\d{1,4}(?![\d.,:])")


class NumeralReader:
    """Reads a numeral as a sequence of morphemes: addends such as "twenty", and scales."""

    def __init__(self, language: str) -> None:
        self._spell = _create_speller(language)
        self._morphemes: dict[str, dict[str, Fraction]] = defaultdict(dict)  # by initial
        self.conjunctions = self._find_infixes(101, 100, 1) | self._find_infixes(1001, 1000, 1)
        self.decimal_points = self._find_infixes(2.5, 2, 5)
        self.minus_signs = {
            spelling.replace(two, "").strip()
            for spelling in self._spell(-2)
            for two in self._spell(2)
            if spelling.endswith(f" {two}") or (spelling.endswith(two) and " " not in spelling)
        }
        # Chinese writes 102 with a zero, and abbreviates 120 to "one hundred two".
        self._abbreviates = not self.conjunctions.isdisjoint(self._spell(0))

        for word, amount in get_idioms(language).numerals.items():
            self._add_morpheme(word, amount)
        for amount in range(100):
            self._add_spellings(amount)
        for scale in SCALES:
            self._add_scale(scale)
        spellings = (x for morphemes in self._morphemes.values() for x in morphemes)
        self.prefixes = {spelling[:3] for spelling in spellings}

    def read_numeral(
        self, text: str, start: int, multiplier: Fraction | None = None
    ) -> tuple[int, Fraction] | None:
        """Return the end and the amount of the longest numeral at `start` in folded `text`.

        `multiplier` is the amount of the digits before `start`, as in "1.5 million".
        """
        terms, limit = ([], None) if multiplier is None else ([multiplier], Fraction(0))
        readings = self._extend_numeral(text, start, terms, limit)
        return max(readings, key=lambda reading: (reading[0], -reading[1]), default=None)

    def _extend_numeral(
        self, text: str, position: int, terms: list[Fraction], limit: Fraction | None
    ) -> Iterator[tuple[int, Fraction]]:
        """Yield each continuation of `terms`, which descend. An addend must be below `limit`."""
        for end, amount, has_conjunction in self._match_morphemes(text, position, limit):
            if amount in SCALES:
                kept = [term for term in terms if term >= amount]
                term = sum(terms[len(kept) :] or [Fraction(1)], Fraction(0)) * amount
                if kept and term >= _get_magnitude(kept[-1]):
                    continue
                last_term, next_limit = term, amount
            elif limit is None or 0 < amount < limit:
                is_abbreviated = self._abbreviates and amount < 10 and not has_conjunction
                kept, term, next_limit = terms, amount, _get_magnitude(amount)
                last_term = amount * limit / 10 if is_abbreviated and limit else amount
            else:
                continue
            if _BOUNDARY.match(text, end):
                yield end, sum(kept, last_term)
            yield from self._extend_numeral(text, end, [*kept, term], next_limit)

    def _match_morphemes(
        self, text: str, position: int, limit: Fraction | None
    ) -> Iterator[tuple[int, Fraction, bool]]:
        """Yield each next morpheme's end and amount, and whether a conjunction precedes it."""
        starts = [position if limit is None else _skip_separator(text, position)]
        if limit and limit >= SCALES[0]:
            if digits := _SHORT_DIGITS.match(text, position):  # 3万5千
                yield digits.end(), Fraction(int(digits[0])), False
            words = [x for x in sorted(self.conjunctions) if text.startswith(x, starts[0])]
            starts += [_skip_separator(text, starts[0] + len(word)) for word in words]
        for start in starts:
            for spelling, amount in self._morphemes.get(text[start : start + 1], {}).items():
                if text[start : start + len(spelling)].replace("-", " ") == spelling:
                    yield start + len(spelling), amount, start != starts[0]

    def _add_scale(self, scale: int) -> None:
        """Add "thousand" from "two thousand", and irregular multiples such as "quinientos"."""
        for multiplier in (2, 5, 1):
            for spelling in self._find_unreadable(multiplier * scale):
                for prefix in sorted(self._spell(multiplier), key=len, reverse=True):
                    if spelling.startswith(prefix) and (word := spelling[len(prefix) :].strip()):
                        self._add_morpheme(word, scale)
                        break
        for multiplier in range(1, 10):
            self._add_spellings(multiplier * scale)

    def _add_spellings(self, amount: int) -> None:
        for spelling in self._find_unreadable(amount):
            self._add_morpheme(spelling, amount)

    def _add_morpheme(self, spelling: str, amount: float) -> None:
        for variant in (spelling, spelling.replace(" ", "")):
            self._morphemes[spelling[0]].setdefault(variant, Fraction(amount))

    def _find_unreadable(self, amount: int) -> Iterator[str]:
        for spelling in sorted(self._spell(amount)):
            if self.read_numeral(spelling, 0) != (len(spelling), Fraction(amount)):
                yield spelling

    def _find_infixes(self, amount: float, first: int, second: int) -> set[str]:
        """Return the words between the spellings of `first` and `second` in that of `amount`."""
        heads, tails = ("|".join(sorted(self._spell(x), key=len)[::-1]) for x in (first, second))
        matches = (regex.fullmatch(f"(?:{heads})(.*?)(?:{tails})", x) for x in self._spell(amount))
        return {match[1].strip() for match in matches if match} - {""}


load_numeral_reader = cache(NumeralReader)


def _create_speller(language: str) -> Callable[[float], set[str]]:
    """Return a function that gives a number's folded spellings, in every gender and case."""
    from unicode_rbnf.engine import RbnfEngine, RbnfError  # slow, and most models need none

    locale, supported = load_locale(language), RbnfEngine.get_supported_languages()
    if not (names := [name for name in (str(locale), locale.language) if name in supported]):
        return lambda amount: set()
    engine = RbnfEngine.for_language(names[0])
    rulesets = [
        name
        for name, ruleset in engine.rulesets.items()
        if name.startswith("spellout") and not (ruleset.is_private or _RARE_RULESETS.search(name))
    ]

    @cache
    def spell_number(amount: float) -> set[str]:
        try:
            texts = engine.format_number(amount, ruleset_names=rulesets).text_by_ruleset.values()
        except RbnfError:
            return set()
        spellings = (_SEPARATORS.sub(" ", fold_text(text)).strip() for text in texts)
        return {spelling for spelling in spellings if regex.fullmatch(r"\D+", spelling)}

    return spell_number


def _get_magnitude(amount: Fraction) -> Fraction:
    """Return the largest power of 10 that divides `amount`: 10 for 20, and 1 for 21."""
    digits = str(amount)
    return Fraction(10 ** (len(digits) - len(digits.rstrip("0"))) if amount else 0)


def _skip_separator(text: str, position: int) -> int:
    return position + text.startswith((" ", "-"), position)
