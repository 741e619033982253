"""Writing a substring of a sentence as an atom: its case, its quotes and its escapes."""

from collections.abc import Callable, Collection, Iterable
from itertools import product
from typing import NamedTuple

import regex

from xlsp.logical_forms.terms import quote_text, unquote_atom

_WORD = regex.compile(r"\w[\w'’]*")
_LINE_BREAK = regex.compile(r"\s*[\t\n\v\f\r\x85\u2028\u2029]\s*")
_ALPHANUMERIC = regex.compile(r"[\p{L}\p{N}\p{M}]+")
MIN_AFFIXED_NAMES = 3
TURKIC_LANGUAGES = frozenset(["tr", "az"])  # where I pairs with ı, and İ with i


def _lower_turkic(text: str) -> str:
    return text.replace("I", "ı").replace("İ", "i").lower()


def _upper_turkic(text: str) -> str:
    return text.replace("i", "İ").upper()


def _capitalize_turkic(text: str) -> str:
    return str(_WORD.sub(lambda word: _upper_turkic(word[0][0]) + _lower_turkic(word[0][1:]), text))


def _capitalize_words(text: str) -> str:
    """`str.title` would write "Don'T"."""
    if "'" in text or "’" in text:
        return str(_WORD.sub(lambda word: word[0].capitalize(), text))
    return text.title()


_TURKIC_CASES = {
    "turkic_lower": _lower_turkic,
    "turkic_title": _capitalize_turkic,
    "turkic_upper": _upper_turkic,
}
CASES: dict[str, Callable[[str], str]] = {
    "typed": str,
    "lower": lambda text: text.replace("İ", "i").lower(),
    "title": _capitalize_words,
    "upper": str.upper,
    **_TURKIC_CASES,
}


class CopyFormat(NamedTuple):
    """How the words of a sentence are copied into an atom of one type."""

    max_tokens: int  # that training has seen: a name can have any number of other tokens
    case: str = "typed"
    quote_mark: str = "'"
    always_quoted: bool = False
    separator: str = " "
    numeric: bool = False  # its values are numbers, and no text is copied
    unquoted_symbols: str = "-._"  # besides letters and digits, what needs no quotes
    doubles_quotes: bool = False  # as SQL escapes them
    prefix: str = ""  # that all the atoms have, whether or not the sentence does
    suffix: str = ""  # such as the `_river` of `ohio_river`

    def format_atom(self, text: str) -> str:
        text = CASES[self.case](text if text.isprintable() else _LINE_BREAK.sub(" ", text))
        if self.separator != " ":
            text = self.separator.join(text.split())
        if self.prefix or self.suffix:
            text = self.prefix + strip_affixes(text, self.prefix, self.suffix) + self.suffix
        if not self.always_quoted and (text.isalnum() or self._is_bare(text)):
            return text
        atom = quote_text(text, self.quote_mark)
        return f"'{atom[1:-1].replace("\\'", "''")}'" if self.doubles_quotes else atom

    def _is_bare(self, text: str) -> bool:
        if " " in text and " " not in self.unquoted_symbols:
            return False
        letters = text.translate(dict.fromkeys(map(ord, self.unquoted_symbols)))
        return bool(_ALPHANUMERIC.fullmatch(letters))


def find_affixes(atoms: Iterable[str]) -> tuple[str, str]:
    """Return the prefix and the suffix of whole subwords that all of several `atoms` have."""
    names = set(map(unquote_atom, atoms))

    def find_affix(pattern: str) -> str:
        affixes = {match[0] if (match := regex.search(pattern, x)) else "" for x in names}
        return str(affixes.pop()) if len(affixes) == 1 and len(names) >= MIN_AFFIXED_NAMES else ""

    return find_affix(r"^(?:\p{L}+[.:])+(?=\p{L})|^\p{L}+_(?=\p{L})"), find_affix(r"(?<=.)_\p{L}+$")


def strip_affixes(text: str, prefix: str, suffix: str) -> str:
    return text.removeprefix(prefix).removesuffix(suffix)


def infer_default_format(
    atoms: Iterable[Collection[str]], quote_mark: str, symbols: str
) -> CopyFormat:
    """Return the style of a whole corpus, given the `atoms` of each type.

    Quotes are taken to be optional only if some type has atoms both with and without them.
    """
    quoted = [(group, [x for x in group if unquote_atom(x) != x]) for group in atoms]
    strings = [atom for _, group in quoted for atom in group]
    is_optional = any(0 < len(group) < len(all_atoms) for all_atoms, group in quoted)
    return CopyFormat(
        max_tokens=0,
        quote_mark=max((quote_mark, "'", '"'), key=[atom[0] for atom in strings].count),
        always_quoted=bool(strings) and not is_optional,
        unquoted_symbols=symbols,
        doubles_quotes=any(atom[0] == "'" and regex.search(r"\w''\w", atom) for atom in strings),
    )


def infer_copy_format(
    pairs: Collection[tuple[str, str]], default: CopyFormat, is_turkic: bool
) -> CopyFormat:
    """Return the format that writes the most substrings as their atoms, nearest to `default`."""
    cases = ["typed", *(_TURKIC_CASES if is_turkic else ()), *CASES]
    marks = [default.quote_mark, "'", '"']
    quoting = default.always_quoted, not default.always_quoted
    affixes = dict.fromkeys([("", ""), find_affixes(atom for _, atom in pairs)])
    formats = (
        default._replace(
            case=case,
            quote_mark=mark,
            always_quoted=always_quoted,
            separator=separator,
            prefix=prefix,
            suffix=suffix,
            doubles_quotes=default.doubles_quotes and mark == "'",
        )
        for (prefix, suffix), case, mark, always_quoted, separator in product(
            affixes, dict.fromkeys(cases), dict.fromkeys(marks), quoting, " _"
        )
    )
    return max(formats, key=lambda x: sum(x.format_atom(text) == atom for text, atom in pairs))
