"""Matching the spellings of language codes."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

from babel import Locale, UnknownLocaleError

from xlsp.errors import XlspError
from xlsp.text.locales import load_locale

log = logging.getLogger(__name__)
UNDETERMINED = "und"
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8}){0,3}")


def require_language(code: object, trained: Sequence[str]) -> str | None:
    """`resolve_language`, but a `code` must be None, a language's or one of the `trained` ones."""
    language = resolve_language(code, *trained) if isinstance(code, str) else None
    if language is None and code not in (None, UNDETERMINED, *trained):
        raise XlspError(f"lang must be a language code such as en or pt-BR, not {code!r:.40}")
    return language


@lru_cache(1 << 8)
def resolve_language(code: str, *trained: str) -> str | None:
    """The spelling of `code` among the `trained` codes, or else in CLDR, or None if it is no code.

    The results are a finite set, since the readers of values are cached by language.
    """
    if not _LANGUAGE_TAG.fullmatch(code) or (primary := _split_subtags(code)[0]) == UNDETERMINED:
        return None
    if primary not in load_locale("en").languages:
        return None
    if (spelling := unify_languages([code], trained)[code]) in trained:
        return spelling
    with suppress(UnknownLocaleError, ValueError):
        return str(Locale.parse(code.replace("-", "_")))
    return primary


def unify_languages(codes: Iterable[str], preferred: Iterable[str]) -> dict[str, str]:
    """Map each code to one spelling of its language: a `preferred` one, or else the shortest.

    Codes match if the subtags of one are a prefix of the other's, in any case. So `en` matches
    `EN` and `en_US`, but `pt-BR` doesn't match `pt-PT`.
    """
    known, spellings = {code: _split_subtags(code) for code in preferred}, {}
    for code in sorted(set(codes), key=lambda code: (len(code), code.swapcase())):
        subtags = _split_subtags(code)
        matches = [x for x, other in known.items() if other == subtags]
        matches += [
            x for x, other in known.items() if other[: len(subtags)] == subtags[: len(other)]
        ]
        spellings[code] = matches[0] if matches else code
        known.setdefault(spellings[code], subtags)
        if spellings[code] != code:
            log.info("The language %s is read as %s", code, spellings[code])
    return spellings


def _split_subtags(code: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", code).casefold())
