"""Learning, for each type of copied name, how its names look and where they stand."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from xlsp.lexicon.boundaries import SENTENCE_EDGE, CopyContext, describe_neighbor
from xlsp.lexicon.layout import Layout
from xlsp.lexicon.mentions import IDENTIFIER_MASKS, TEXT_MASK, EntityMention, Phrase
from xlsp.logical_forms.terms import unquote_atom
from xlsp.text.symbols import find_identifiers

MIN_SINGLETONS, MIN_SINGLETON_SHARE = 3, 1 / 3  # of an open type's names: Good-Turing's estimate
MIN_PROSE_SHARE = 0.25  # of the names that contain a carrier word
MAX_DELIMITER_LENGTH = 3  # tokens
MIN_DELIMITER_EVIDENCE = 4  # its occurrences plus its tokens, plus 1 if it delimits prose
MIN_DELIMITER_CHARACTERS = 4  # of a one-word delimiter: "saying", but not "to"


class LinkedSentence(NamedTuple):
    """A training sentence with the spans of its form's names, in the sentence's order."""

    layout: Layout
    mentions: Sequence[EntityMention]

    def get_phrase(self, mention: EntityMention) -> Phrase:
        return tuple(token.word for token in self.layout.tokens[mention.start : mention.end])

    def delexicalize(self) -> list[str]:
        """Return the words, with one `TEXT_MASK` for each name."""
        words = [token.word for token in self.layout.tokens]
        for mention in reversed(self.mentions):
            words[mention.start : mention.end] = [TEXT_MASK]
        return words


def find_ambiguous_types(sentences: Sequence[LinkedSentence]) -> set[str]:
    """Return the types that only the name tells apart: "jobs using java" and "jobs using unix"."""
    types: dict[tuple[Phrase, int], set[str]] = defaultdict(set)
    for sentence in sentences:
        template = tuple(sentence.delexicalize())
        for index, mention in enumerate(sentence.mentions):
            types[template, index].add(mention.type)
    return {type_name for group in types.values() if len(group) > 1 for type_name in group}


def group_types(values: Mapping[str, Collection[str]], excluded: set[str]) -> dict[str, list[str]]:
    """Return for each type those that share `values` with it, directly or not, and itself."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and only needed here

    groups = DisjointSet(values)
    for first, second in combinations(values.keys() - excluded, 2):
        if not set(values[first]).isdisjoint(values[second]):
            groups.merge(first, second)
    return {type_name: sorted(groups.subset(type_name)) for type_name in values}


def learn_contexts(
    sentences: Sequence[LinkedSentence],
    groups: Mapping[str, Sequence[str]],
    ambiguous_types: Container[str],
    carrier_words: frozenset[str],
) -> dict[str, CopyContext]:
    """Return the context of each key of `groups`."""
    by_type: dict[str, list[tuple[LinkedSentence, EntityMention]]] = defaultdict(list)
    for sentence in sentences:
        for mention in sentence.mentions:
            by_type[mention.type].append((sentence, mention))
    contexts = {}
    for type_name, group in groups.items():
        counts = Counter(unquote_atom(x.value) for member in group for _, x in by_type[member])
        singletons = list(counts.values()).count(1)
        is_open = singletons >= max(MIN_SINGLETONS, MIN_SINGLETON_SHARE * counts.total())
        is_ambiguous = type_name in ambiguous_types
        contexts[type_name] = _describe_names(
            by_type[type_name], is_open, is_ambiguous, carrier_words, groups
        )
    text_types = {
        name: context
        for name, context in contexts.items()
        if context.is_open and name not in ambiguous_types and _holds_text(by_type[name], context)
    }
    openers = _learn_delimiters(sentences, text_types, step=1)
    closers = _learn_delimiters(sentences, text_types, step=-1)
    return {
        name: context._replace(openers=openers[name], closers=closers[name])
        for name, context in contexts.items()
    }


def _describe_names(
    names: Sequence[tuple[LinkedSentence, EntityMention]],
    is_open: bool,
    is_ambiguous: bool,
    carrier_words: frozenset[str],
    copied_types: Container[str],
) -> CopyContext:
    values = [unquote_atom(mention.value) for _, mention in names]
    first_cases = [x.layout.cases[mention.start] for x, mention in names]
    last_cases = [
        x.layout.cases[mention.end - 1]
        for x, mention in names
        if mention.end - 1 not in x.layout.joined_boundaries
    ]
    is_capitalized = 1 in first_cases and -1 not in first_cases + last_cases
    prose_count = sum(not carrier_words.isdisjoint(x.get_phrase(y)) for x, y in names)
    is_punctuated = any(
        not x.layout.clause_boundaries.isdisjoint(range(mention.start + 1, mention.end))
        for x, mention in names
    )
    kinds = [kind for value in values for *_, kind in find_identifiers(value)]
    is_identifier = 2 * len(kinds) > len(values) and not any(" " in value for value in values)
    preceding, following = set(), set()
    for (layout, mentions), (start, end, *_) in names:
        covered = {i for x in mentions for i in range(x.start, x.end)}
        preceding.add(describe_neighbor(layout, start, start - 1, start - 1 in covered))
        following.add(describe_neighbor(layout, end, end, end in covered))
    return CopyContext(
        is_open=is_open,
        is_extensible=not (is_open or is_ambiguous)
        and all(unquote_atom(x.value) != x.value for _, x in names),
        is_capitalized=is_capitalized,
        is_sole=all(
            sum(x.type in copied_types for x in sentence.mentions) == 1 for sentence, _ in names
        ),
        identifier_masks=sorted({IDENTIFIER_MASKS[x] for x in kinds}) if is_identifier else [],
        is_prose=is_punctuated
        or (is_open and not is_capitalized and prose_count >= MIN_PROSE_SHARE * len(names)),
        keeps_final_marks=4 * sum(x.endswith(tuple(".!?。！？")) for x in values) > len(values),
        preceding=sorted(preceding),
        following=sorted(following),
        openers=[],
        closers=[],
    )


def _holds_text(
    names: Sequence[tuple[LinkedSentence, EntityMention]], context: CopyContext
) -> bool:
    """Whether the names average two words or more, with no capitals to delimit them."""
    word_count = sum(
        0.5
        if sentence.layout.is_unspaced(index)
        else index not in sentence.layout.joined_boundaries
        for sentence, mention in names
        for index in range(mention.start, mention.end)
    )
    return word_count >= 2 * len(names) and (context.is_prose or not context.is_capitalized)


def _learn_delimiters(
    sentences: Sequence[LinkedSentence], text_types: Mapping[str, CopyContext], step: int
) -> dict[str, list[Phrase]]:
    """Return the phrases that always precede a name of `text_types`, or follow it if `step=-1`."""
    successors: dict[Phrase, list[str | None]] = defaultdict(list)
    for sentence in sentences:
        words = [SENTENCE_EDGE, *sentence.delexicalize()[::step], SENTENCE_EDGE]
        types = (mention.type for mention in sentence.mentions[::step])
        for index, word in enumerate(words[1:], 1):
            type_name = next(types) if word == TEXT_MASK else None
            is_delimited = step > 0 or index == len(words) - 2
            for phrase in _list_suffixes(words[:index]):
                successors[phrase[::step]].append(type_name if is_delimited else None)
    delimiters: dict[str, list[Phrase]] = defaultdict(list)
    for phrase, names in sorted(successors.items()):
        if all(name in text_types for name in names):
            for name in set(filter(None, names)):
                if len(names) + len(phrase) + text_types[name].is_prose >= MIN_DELIMITER_EVIDENCE:
                    delimiters[name].append(phrase)
    return delimiters


def _list_suffixes(words: list[str]) -> Iterator[Phrase]:
    for length in range(1, min(MAX_DELIMITER_LENGTH, len(words)) + 1):
        if words[-length] == TEXT_MASK:
            break
        if length > 1 or len(words[-1]) >= MIN_DELIMITER_CHARACTERS:
            yield tuple(words[-length:])
