"""Finding the entries that were added to a trained model in a sentence's text.

They are matched by their own segmentation, since the model's tokenizer knows none of their words.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import compress, count
from operator import ne

import regex

from xlsp.errors import XlspError, raise_errors
from xlsp.lexicon.entries import EntryError
from xlsp.lexicon.lexicon import MIN_SIMILARITY, Entry
from xlsp.lexicon.mentions import AddedName, Phrase, PhraseMatcher
from xlsp.lexicon.resolution import NameResolver
from xlsp.logical_forms.terms import unquote_atom
from xlsp.text.locales import UNSPACED
from xlsp.text.tokenizer import normalize_word

MAX_PHRASE_LENGTH = 500  # characters
MIN_RESPELLED_LENGTH = 5  # in a long list, any shorter word is one edit away from some name
MAX_REPORTED_ERRORS = 20
_SEGMENT = regex.compile(
    rf"{UNSPACED}\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]+|[\p{{Sm}}\p{{Sc}}\p{{So}}\#%&@]",
    regex.VERSION1,
)
_ASCII_SEGMENT = re.compile(r"[A-Za-z0-9]+|[+<=>|~$#%&@]")
_CLAUSE_MARK = re.compile(r"[,;，；、]")
_CONTROL_CHARACTER = regex.compile(r"[\p{Cc}\p{Cs}]")
type Table = dict[Phrase, tuple[Entry, ...]]


class NameIndex:
    """An immutable set of valid entries."""

    def __init__(self, resolver: NameResolver, table: Table | None = None) -> None:
        self.resolver, self._table = resolver, table or {}
        self._matcher = PhraseMatcher(self._table)

    def __iter__(self) -> Iterator[Entry]:
        return (entry for entries in self._table.values() for entry in entries)

    def __bool__(self) -> bool:
        return bool(self._table)

    def insert_entries(self, entries: Iterable[Entry]) -> NameIndex:
        """A new index. An entry replaces any with the same phrase, type and language."""
        table = dict(self._table)
        for entry in entries:
            if others := table.get(key := split_segments(entry.phrase), ()):
                others = tuple([other for other in others if other[2:] != entry[2:]])
            table[key] = (*others, entry)
        return NameIndex(self.resolver, table)

    def delete_phrases(self, keys: Collection[Phrase], resolver: NameResolver) -> NameIndex:
        """A new index. An entry whose value `resolver` no longer knows keeps its types."""

        def pin_types(entry: Entry) -> list[Entry]:
            types = self.resolver.resolve_types(entry) if entry.value else ()
            if not types or _find_types(resolver, entry) == types:
                return [entry]
            return [entry._replace(type=type_name) for type_name in types]

        kept = ((key, entries) for key, entries in self._table.items() if key not in keys)
        table = {key: tuple([y for x in entries for y in pin_types(x)]) for key, entries in kept}
        return NameIndex(resolver, table)

    def find_matches(self, segments: Phrase) -> Iterator[tuple[int, int, tuple[Entry, ...]]]:
        return self._matcher.find_matches(segments)

    def has_word(self, segment: str) -> bool:
        return segment in self._words

    def correct_spelling(self, segment: str) -> str:
        """One edit leaves two thirds of a word intact, so few words compare."""
        choices = [
            word
            for length in range(len(segment) - 1, len(segment) + 2)
            for key in _list_spelling_keys(segment, length)
            for word in self._words_by_key.get(key, ())
            if _is_one_edit(word, segment)
        ]
        return (
            next(iter(get_close_matches(segment, choices, 1, MIN_SIMILARITY)), segment)
            if choices
            else segment
        )

    @cached_property
    def _words(self) -> set[str]:
        return {word for phrase in self._table for word in phrase}

    @cached_property
    def _words_by_key(self) -> dict[str, list[str]]:
        words = defaultdict(list)
        for word in self._words:
            if len(word) >= MIN_RESPELLED_LENGTH - 1 and word.isalpha():
                for key in _list_spelling_keys(word, len(word)):
                    words[key].append(word)
        return words


def validate_entries(names: Iterable[Entry | str], resolver: NameResolver) -> list[Entry]:
    """Raise one error for all the invalid `names`.

    As in `data.lexicon`, a type that the model lacks is a label: its entries take the types of
    those among them whose value the model knows.
    """
    if isinstance(names, (str, Entry, dict)) or not isinstance(names, Iterable):
        raise XlspError(f"names must be a list of strings or entries, not {type(names).__name__}")
    entries, failures, errors = list[Entry](), [], []
    for index, name in enumerate(names):
        entry = Entry(name) if isinstance(name, str) else name
        try:
            _validate_fields(entry)
        except EntryError as error:
            errors.append(f"names[{index}]: {error}")
            continue
        try:
            resolver.resolve_types(entry)
            entries.append(entry)
        except EntryError as error:
            failures.append((f"names[{index}], {entry.phrase!r}: {error}", entry))
    types: dict[str | None, set[str]] = defaultdict(set)
    for entry in entries if failures else ():
        if entry.type and unquote_atom(entry.value):
            types[entry.type].update(resolver.resolve_types(entry))
    for message, entry in failures:
        typed = [entry._replace(type=type_name) for type_name in sorted(types[entry.type])]
        entries += typed
        errors += [message] * (not typed or _find_types(resolver, typed[0]) is None)
    if len(errors) > MAX_REPORTED_ERRORS:
        raise XlspError(f"{errors[0]}; {len(errors) - 1} more names cannot be used")
    raise_errors(errors, "names cannot be used")
    return entries


def find_added_names(indexes: Sequence[NameIndex], text: str, lang: str | None) -> list[AddedName]:
    """The longest disjoint occurrences, in order. A later index overrides an earlier one."""
    resolver, typed = indexes[0].resolver, split_segments(text)
    respelled = typed
    if resolver.lexicon.fuzzy:
        known = resolver.tokenizer.counts
        respelled = tuple([x if x in known else _correct_spelling(indexes, x) for x in typed])
    matches: dict[tuple[int, int], list[Entry]] = defaultdict(list)
    for index in indexes:
        for start, end, entries in index.find_matches(respelled):
            matches[start, end] += entries
    if not matches:
        return []
    pattern = _ASCII_SEGMENT if text.isascii() else _SEGMENT
    spans, names, covered = [match.span() for match in pattern.finditer(text)], [], set[int]()
    for first, last in sorted(matches, key=lambda span: (span[0] - span[1], span[0])):
        start, end = spans[first][0], spans[last - 1][1]
        crosses_clause = _CLAUSE_MARK.search(text, start, end)  # "Ann, Lee" is not "Ann Lee"
        usable = [
            entry
            for entry in matches[first, last]
            if (not lang or not entry.lang or is_same_language(entry.lang, lang))
            and (not crosses_clause or _CLAUSE_MARK.search(entry.phrase))
        ]
        if usable and covered.isdisjoint(range(first, last)):
            covered.update(range(first, last))
            if not (name := resolver.build_name(usable, text, start, end)):
                continue
            if typed[first:last] == respelled[first:last]:
                names.append(name)
            elif name.atoms:
                names.append(name._replace(is_ambiguous=True, is_respelled=True))
    return sorted(names)


def is_same_language(first: str, second: str) -> bool:
    """`fr` matches `fr_CA`, but `pt_BR` doesn't match `pt_PT`."""
    return f"{first}_".startswith(f"{second}_") or f"{second}_".startswith(f"{first}_")


def split_segments(text: str) -> Phrase:
    """Its normalized words, without punctuation. In an unspaced script, each letter is one."""
    if text.isascii():
        return tuple(_ASCII_SEGMENT.findall(text.lower()))
    return tuple([normalize_word(x).replace("ı", "i") for x in _SEGMENT.findall(text)])


def _find_types(resolver: NameResolver, entry: Entry) -> Sequence[str] | None:
    try:
        return resolver.resolve_types(entry)
    except EntryError:
        return None


def _validate_fields(entry: object) -> None:
    if not isinstance(entry, Entry):
        raise EntryError(f"it must be a string or an Entry, not {type(entry).__name__}")
    for field, text in zip(entry._fields, entry, strict=True):
        if text is None and field in ("type", "lang"):
            continue
        if not isinstance(text, str) or len(text) > MAX_PHRASE_LENGTH:
            raise EntryError(f"its {field} must be text of at most {MAX_PHRASE_LENGTH} characters")
        if not text.isprintable() and _CONTROL_CHARACTER.search(text):
            raise EntryError(f"its {field} has a control character")
    if not _SEGMENT.search(entry.phrase):
        raise EntryError(f"the phrase {entry.phrase!r} has no words")


def _correct_spelling(indexes: Sequence[NameIndex], segment: str) -> str:
    if len(segment) < MIN_RESPELLED_LENGTH or any(x.has_word(segment) for x in indexes):
        return segment
    corrections = (index.correct_spelling(segment) for index in reversed(indexes))
    return next((word for word in corrections if word != segment), segment)


def _list_spelling_keys(word: str, length: int) -> tuple[str, str, str]:
    """For a word of `length` letters, each two of its thirds, counted from the ends of `word`."""
    first, second = length // 3, 2 * length // 3
    return (
        f"{word[:second]}{length}",
        f"{word[:first]} {length}{word[second + 1 - length :]}",
        f"{word[0]}{length}{word[first + 1 - length :]}",
    )


def _is_one_edit(first: str, second: str) -> bool:
    """Whether one insertion, deletion, substitution or transposition makes the words equal."""
    index = next(compress(count(), map(ne, first, second, strict=False)), None)
    if index is None:
        return True
    a, b = first[index:], second[index:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:]
