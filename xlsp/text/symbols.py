"""Tokens that are not words: symbols, emoji, and identifiers such as paths, URLs and e-mail."""

from collections.abc import Iterator

import regex

from xlsp.text.locales import UNSPACED, compile_pattern

OPTIONAL_SYMBOLS = frozenset("()[]{}!")  # punctuation, unless the training sentences have them
_ALPHANUMERIC = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"
_PART = rf"[{_ALPHANUMERIC}_+%~$&=\#-]"
_URL_CHARACTER = rf"[^\s\"<>()“”«»，。；、！？{UNSPACED}]"
_IDENTIFIER = compile_pattern(
    rf"(?<![{_PART}./\\@])(?:"
    rf"(?P<url>(?:[A-Za-z][\w+]{{1,15}}://|www\.)(?:{_URL_CHARACTER}|\(\S*?\))+(?<![.,;:!?']))"
    rf"|(?P<email>[{_PART}.]++@[{_ALPHANUMERIC}.-]*{_ALPHANUMERIC})"
    rf"|(?P<path>(?:[A-Za-z]:(?=[/\\]))?[{_PART}./\\*]++(?:\?{_PART}++)?))"
)
# A path has an extension, an underscore, a root, or three parts: "on/off" and "3/4" are no paths.
_PATH_FEATURE = regex.compile(
    r"^\.\pL|[\w*]\.\pL\w|\w\w\.\pL|\pL\.\d|\w_\w|^(?:/|(?:[.~]+|\pL:)[/\\])\.?\pL|\pL[/\\].*[/\\]"
)
_IDENTIFIER_HINT = regex.compile(r"[./\\_@]\S")
_SYMBOL = compile_pattern(
    r"(?=[[\p{S}\#%&@*/‰‱＃％＆＠＊／٪()\[\]{}]--[`´\ufffd]])\X"
    r"|(?<=\d)!|\\(?!\p{L})"
    r"|(?<=^|[\s\d)])[-–−](?![\p{L}-])"  # a hyphen within or before a word is only spelling
)
_EMOJI_VARIANTS = regex.compile(r"(?<=.)[\ufe0e\ufe0f\p{Emoji_Modifier}]")


def find_identifiers(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, the end and the kind (url, email or path) of each identifier."""
    for match in _IDENTIFIER.finditer(text) if _IDENTIFIER_HINT.search(text) else ():
        kind, surface = match.lastgroup or "", match[0].rstrip(".")
        if kind != "path" or _PATH_FEATURE.search(surface):
            yield match.start(), match.start() + len(surface), kind


def find_symbols(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, the end and the canonical spelling of each symbol."""
    for match in _SYMBOL.finditer(text):
        yield (
            match.start(),
            match.end(),
            "-" if match[0] in "–−" else _EMOJI_VARIANTS.sub("", match[0]),
        )
