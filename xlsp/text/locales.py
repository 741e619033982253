"""Per-language data for reading values: CLDR's, and the idioms that CLDR lacks."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

import regex
from babel import Locale, UnknownLocaleError

UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]--[\d\p{P}]]"
# Hangul has spaces, but attaches counters and particles to a numeral.
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}\p{{Hangul}}]]"
BOUNDARY = rf"(?!(?<={_LETTER}){_LETTER})"  # any position but the inside of a word
LANGUAGE_MARGIN = 12.0  # a log-likelihood ratio, within which a short text is ambiguous
_VARIANTS = str.maketrans("İı‐‑‒–−－：．，％’ʼ\xa0\u200b٫٪يك", "ii------:.,%''  .%یک")


@dataclass(frozen=True)
class Idioms:
    """Regular expressions over folded text, in which `#` is a number.

    In `clock_times`, the groups `hour`, `plus`, `minus` and `quarters` are written `<hour>`, and
    each pattern maps to the minutes that it adds to them.
    """

    numerals: Mapping[str, float] = field(default_factory=dict)  # literal words, not patterns
    non_numerals: str = "(?!)"  # words that only look like numerals
    negative_prefix: str = "(?!)"
    negative_suffix: str = "(?!)"
    and_half: str = "(?!)"  # follows a number or a unit
    fractions: Mapping[str, float] = field(default_factory=dict)  # precede a unit
    article: str = "(?!)"  # before a unit, it means 1
    classifier: str = "(?!)"  # between a number and its unit
    units: Mapping[str, str] = field(default_factory=dict)  # CLDR unit by literal name template
    clock_suffix: str = "(?!)"
    clock_times: Mapping[str, int] = field(default_factory=dict)
    day_periods: Mapping[str, str] = field(default_factory=dict)  # CLDR period by literal name


_IDIOMS = {
    "en": Idioms(
        negative_prefix="negative",
        negative_suffix="below(?: #)?(?! \\w)|below (?:#|freezing)",
        non_numerals="per cent",
        and_half="and a half",
        fractions={"(?:a )?half(?: an?)?": 0.5, "(?:a )?quarters?(?: of)?(?: an)?": 0.25},
        article="an?",
        units={"# per cent": "percent", "# kilo": "kilogram", "# litre": "liter"}
        | {"# metre": "meter", "# kilometre": "kilometer", "# centimetre": "centimeter"}
        | {"# lbs": "pound", "# hrs": "hour", "# mins": "minute", "# secs": "second"},
        clock_suffix="o'? ?clock",
        clock_times={
            "half past <hour>": 30,
            "(?:a )?quarter (?:past|after) <hour>": 15,
            "(?:a )?quarter (?:to|till|before) <hour>": -15,
            "<plus>(?: minutes?)? (?:past|after) <hour>": 0,
            "(?<!from )<minus>(?: minutes?)? (?:to|till) <hour>": 0,
            "<hour> oh? <plus>": 0,
        },
        day_periods={"tonight": "night1"},
    ),
    "de": Idioms(
        numerals={"zwo": 2, "anderthalb": 1.5},
        and_half="(?:und)?einhalb",
        fractions={"halben?": 0.5, "viertel": 0.25},
        clock_suffix="uhr",
        clock_times={
            "halb <hour>": -30,
            "<plus> nach halb <hour>": -30,
            "<minus> vor halb <hour>": -30,
            "viertel nach <hour>": 15,
            "(?:viertel vor|dreiviertel) <hour>": -15,
            "<plus>(?: minuten)? nach <hour>": 0,
            "<minus>(?: minuten)? vor <hour>": 0,
        },
        day_periods={"am abend": "evening1", "am nachmittag": "afternoon2", "früh": "morning1"},
    ),
    "nl": Idioms(
        numerals={"anderhalf": 1.5, "anderhalve": 1.5},
        fractions={"halve|half": 0.5},
        clock_suffix="uur",
        clock_times={"half <hour>": -30, "kwart over <hour>": 15, "kwart voor <hour>": -15},
    ),
    "sv": Idioms(
        fractions={"halv": 0.5},
        clock_times={"halv <hour>": -30, "kvart över <hour>": 15, "kvart i <hour>": -15},
    ),
    "fr": Idioms(
        non_numerals="pour cent",
        and_half="et demie?",
        fractions={"demie?": 0.5, "quarts? d'": 0.25},
        clock_suffix="heures?|h",
        clock_times={
            "<hour> ?(?:heures?|h) et quart": 15,
            "<hour> ?(?:heures?|h) moins le quart": -15,
            "<hour> ?(?:heures?|h) moins <minus>": 0,
        },
    ),
    "es": Idioms(
        non_numerals="por ciento",
        negative_suffix="bajo #",
        and_half="y medi[ao]",
        fractions={"medi[ao]": 0.5, "cuartos? de": 0.25},
        clock_suffix="en punto",
        clock_times={
            "<hour> y cuarto": 15,
            "<hour> menos cuarto": -15,
            "<hour> y <plus>": 0,
            "<hour> menos <minus>": 0,
        },
    ),
    "pt": Idioms(
        numerals={"cento": 100},
        non_numerals="por cento",
        and_half="e mei[ao]",
        fractions={"mei[ao]": 0.5},
        clock_suffix="horas?|h",
        clock_times={"<hour> e <plus>": 0},
    ),
    "it": Idioms(
        non_numerals="per cento",
        negative_suffix="sotto(?: lo)? #",
        and_half="e mezz[ao]",
        fractions={"mezz[ao']": 0.5, "quart[oi] d'": 0.25},
        units={"# per cento": "percent"},
        clock_times={"<hour> e # quarto": 15, "<hour> meno # quarto": -15, "<hour> e <plus>": 0},
    ),
    "tr": Idioms(and_half="buçuk", fractions={"yarim": 0.5, "çeyrek": 0.25}),
    "ru": Idioms(
        numerals={"полтора": 1.5, "полторы": 1.5},
        and_half="с половиной",
        fractions={"пол": 0.5, "четверть": 0.25},
        clock_suffix="час(?:а|ов)?",
    ),
    "id": Idioms(
        negative_prefix="minus",
        fractions={"setengah": 0.5, "seperempat": 0.25},
        clock_times={"setengah <hour>": -30},
    ),
    "hi": Idioms(
        numerals={"पांच": 5, "डेढ़": 1.5, "ढाई": 2.5}, fractions={"आध[ाे]": 0.5}, clock_suffix="बजे"
    ),
    "zh": Idioms(
        numerals={"两": 2, "兩": 2, "一十": 10},
        non_numerals="百分之|千[克米]|(?<=(?:星期|周|礼拜))[一二三四五六]",
        negative_prefix="零下",
        and_half="[个個]?半",
        fractions={"半": 0.5},
        classifier="[个個]",
        units={"百分之#": "percent", "#度": "generic", "#钟头": "hour", "#公斤": "kilogram"},
        clock_suffix="[点點][钟鐘整]?|[时時]",
        clock_times={"<hour>[点點]<quarters>刻": 0},
        day_periods={
            "今晚": "evening1",
            "明晚": "evening1",
            "傍晚": "evening1",
            "早晨": "morning1",
        },
    ),
    "ja": Idioms(negative_prefix="氷点下", and_half="半", clock_suffix="時(?!間)"),
    "ko": Idioms(
        # Numerals are common syllables, so one counts only as a word, or before a counter.
        non_numerals=r"(?<!\p{Hangul})(?!영하|[영일이삼사오육칠팔구십백천만억하나한두둘세셋네넷다섯여곱덟아홉열"
        r"스무물서른마흔쉰예순든]++(?:[시분초도개번명원로을를]|으로|퍼센트|\b))\p{Hangul}+",
        negative_prefix="영하",
        and_half="반",
        clock_suffix="시(?!간)",
    ),
}


@cache
def load_locale(language: str) -> Locale:
    """Return the CLDR locale of a language tag, or English if CLDR has none."""
    tag = language.replace("-", "_")
    for name in (tag, tag.partition("_")[0]) if tag != "und" else ():
        try:
            return Locale.parse(name)
        except UnknownLocaleError, ValueError:
            continue
    return Locale("en")


def identify_language(text: str) -> str:
    from py3langid import classify  # of the extra `encoder`, as are the models that need it

    return str(classify(text)[0])


def resembles_languages(text: str, languages: Iterable[str]) -> bool:
    """Whether one of `languages` is within `LANGUAGE_MARGIN` of the likeliest for `text`."""
    from py3langid import rank

    scores = dict(rank(text))
    best = max(scores.get(load_locale(x).language, -math.inf) for x in languages)
    return bool(max(scores.values()) - best <= LANGUAGE_MARGIN)


def get_idioms(language: str) -> Idioms:
    return _IDIOMS.get(load_locale(language).language, Idioms())


def fold_text(text: str) -> str:
    """Lower the case and unify character variants, keeping every character's offset."""
    return text.translate(_VARIANTS).lower()


def compile_pattern(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.VERSION1)


def join_literals(literals: Iterable[str]) -> str:
    """Return a pattern that matches the longest of `literals`."""
    ordered = sorted(literals, key=lambda literal: (-len(literal), literal))
    return "|".join(regex.escape(x, literal_spaces=True) for x in ordered) or "(?!)"
