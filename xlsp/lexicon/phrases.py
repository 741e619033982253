"""What a lexicon's phrases show about the nouns and suffixes that accompany names."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import replace

from xlsp.lexicon.lexicon import MAX_SUFFIX_LENGTH, Lexicon
from xlsp.lexicon.mentions import Phrase

MIN_INFLECTED_NAMES = 2  # seen with and without a suffix, from which any name can take it


def find_common_nouns(lexicon: Lexicon, sentences: Iterable[Phrase]) -> tuple[str, ...]:
    """Words that extend one name into another, and also stand alone: "river" in "Ohio River"."""
    extensions = {
        word
        for phrase in lexicon.entries
        for name in lexicon.find_listed_names(phrase)
        for word in phrase[: name.start] + phrase[name.end :]
    }
    standalone: set[str] = set()
    for words in sentences:
        covered = {i for x in lexicon.find_listed_names(words) for i in range(x.start, x.end)}
        standalone.update(word for i, word in enumerate(words) if i not in covered)
    return tuple(sorted(extensions & standalone))


def add_inflections(lexicon: Lexicon, known_words: Container[str]) -> Lexicon:
    """Add "macs" for "mac", if the lexicon has "suns" for "sun" and "pcs" for "pc"."""
    entries = lexicon.entries
    suffixes = Counter(
        last[-length:]
        for (*first, last), values in entries.items()
        for length in range(1, MAX_SUFFIX_LENGTH + 1)
        if not entries.get((*first, last[:-length]), {}).items().isdisjoint(values.items())
    )
    inflections = {
        (*first, last + suffix): values
        for (*first, last), values in entries.items()
        for suffix, count in suffixes.items()
        if count >= MIN_INFLECTED_NAMES and last.isalpha() and last + suffix not in known_words
    }
    return replace(lexicon, entries=inflections | entries)
