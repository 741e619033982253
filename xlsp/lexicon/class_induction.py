"""Learning the open classes, and the words of their lemmas, from sentences and forms alone."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import product, takewhile
from operator import eq
from typing import NamedTuple

from xlsp.lexicon.mentions import Phrase
from xlsp.lexicon.open_classes import OpenClasses
from xlsp.logical_forms.keywords import is_keyword
from xlsp.logical_forms.terms import Term

MIN_CLASS_SIZE = 40  # functions
MIN_FUNCTIONS_PER_FRAME = 4  # of a class: with fewer, each function has its own signature
MIN_PRECISION = 0.9  # P(lemma in the form | word in the sentence)
MIN_COVERAGE = 0.95  # of a class's calls, for which the sentence has a word
MIN_SPELLED_SHARE = 0.5  # of its lemmas, whose words begin as they do
MIN_SHARED_LEMMAS = 5  # that are both a class's functions and a slot's atoms, for it to take both
MIN_INFLECTION_COUNT = 3  # lemmas that follow a rule
type Frame = tuple[str, ...]  # a call's keys, with "" for each positional argument


class Occurrence(NamedTuple):
    """A function or an atom of a form."""

    lemma: str
    parent: str  # the head above it
    frame: Frame | None  # None for an atom


class ClassInducer:
    """Those of the `groups` of functions are open classes that the `sentences` spell out."""

    def __init__(
        self, sentences: Sequence[Phrase], terms: Sequence[Term], groups: Sequence[Sequence[str]]
    ) -> None:
        self.sentences, self.terms = sentences, terms
        self.occurrences = [list(_list_occurrences(term, "")) for term in terms]
        self.alignments = _align_lemmas(sentences, self.occurrences)
        self.head_classes = {
            head: f"<{group[0]}>" for group in filter(self._is_open, groups) for head in group
        }
        self.parent_classes = self._classify_parents()

    def get_class(self, occurrence: Occurrence) -> str | None:
        if occurrence.frame is None:
            return self.parent_classes.get(occurrence.parent)
        return self.head_classes.get(occurrence.lemma)

    def build_classes(self, capitalized_words: set[str]) -> OpenClasses:
        """The types of the result are empty, since they depend on the grammar."""
        votes: Counter[tuple[str, str, str]] = Counter()
        for index, words in enumerate(self.sentences):
            for occurrence, position in self._locate_occurrences(index):
                votes[words[position], self.get_class(occurrence) or "", occurrence.lemma] += 1
        lemmas: dict[str, dict[str, str]] = defaultdict(dict)
        rules: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        for (word, word_class, lemma), _ in votes.most_common():
            lemmas[word].setdefault(word_class, lemma)
            length = sum(takewhile(bool, map(eq, word, lemma.lower(), strict=False)))
            rules[word_class][word[length:], lemma.lower()[length:]] += 1
        frames = self._find_lexical_frames(lemmas)
        masks = {
            word: " ".join(sorted({*own, *(x for y in own.values() for x in frames.get(y, ()))}))
            for word, own in lemmas.items()
        }
        inflections: dict[str, list[Sequence[str]]] = {
            word_class: [rule for rule, count in x.most_common() if count >= MIN_INFLECTION_COUNT]
            for word_class, x in rules.items()
        }
        cases = [lemma.islower() for word, _, lemma in votes if word in capitalized_words]
        return OpenClasses(
            self.head_classes, dict(lemmas), masks, {}, inflections, 2 * sum(cases) < len(cases)
        )

    def select_examples(self, masks: Mapping[str, str]) -> list[int]:
        """The index of one example of each pattern: the others differ only in open-class words.

        A word whose form is its lemma is a dictionary entry, and no example of the grammar.
        """
        patterns: dict[Hashable, int] = {}
        for index, (words, term) in enumerate(zip(self.sentences, self.terms, strict=True)):
            positions = {x.lemma: position for x, position in self._locate_occurrences(index)}
            shape = [(positions.get(x, x), args and len(args)) for x, args in term.walk()]
            if term.args is not None or len(words) > 1:
                patterns.setdefault((*(masks.get(x, x) for x in words), *shape), index)
        return list(patterns.values())

    def _locate_occurrences(self, index: int) -> list[tuple[Occurrence, int]]:
        """An example's open-class occurrences, each with the position of its word."""
        alignment = self.alignments[index]
        occurrences = (x for x in self.occurrences[index] if self.get_class(x))
        return [(x, alignment[x.lemma]) for x in occurrences if x.lemma in alignment]

    def _is_open(self, group: Sequence[str]) -> bool:
        heads, counts, spelled = set(group), Counter[bool](), set()
        examples = zip(self.sentences, self.occurrences, self.alignments, strict=True)
        for words, occurrences, alignment in examples:
            for lemma in (x.lemma for x in occurrences if x.frame and x.lemma in heads):
                counts[lemma in alignment] += 1
                if lemma in alignment and words[alignment[lemma]][:2] == lemma[:2].lower():
                    spelled.add(lemma)
        is_covered = counts[True] >= MIN_COVERAGE * counts.total()
        return is_covered and len(spelled) >= MIN_SPELLED_SHARE * len(heads)

    def _classify_parents(self) -> dict[str, str]:
        """The class of the atoms below each head: a noun is a function only if it is modified."""
        atoms = {x[:2] for row in self.occurrences for x in row if x.frame is None and x.parent}
        counts = Counter((y, self.head_classes[x]) for x, y in atoms if x in self.head_classes)
        return dict(x for x, count in counts.most_common()[::-1] if count >= MIN_SHARED_LEMMAS)

    def _find_lexical_frames(self, lemmas: Mapping[str, Mapping[str, str]]) -> dict[str, set[str]]:
        """The frames that only the lemma selects, because two sentences differ in nothing else:
        "the cake burned" has a theme, and "the girl ate" an agent."""
        groups: dict[Hashable, set[Occurrence]] = defaultdict(set)
        for index, words in enumerate(self.sentences):
            pattern = tuple(min(lemmas[word]) if word in lemmas else word for word in words)
            counts = Counter(x.lemma for x in self.occurrences[index])
            for occurrence, position in self._locate_occurrences(index):
                if occurrence.frame and counts[occurrence.lemma] == 1:
                    groups[pattern, position].add(occurrence)
        frames: dict[str, set[str]] = defaultdict(set)
        for group in groups.values():
            if len({x.frame for x in group}) > 1:
                for lemma, _, frame in group:
                    frames[lemma].add("".join(frame or ()))
        return frames


def _list_occurrences(term: Term, parent: str) -> Iterator[Occurrence]:
    if term.head.isalpha():
        frame = tuple(sorted(x.head if is_keyword(x) else "" for x in term.args or ()))
        yield Occurrence(term.head, parent, frame or None)
    for arg in term.args or ():
        yield from _list_occurrences(arg, term.head)


def group_functions(terms: Sequence[Term]) -> list[list[str]]:
    """The large sets of functions that share their keys or their arity, each commonest first."""
    calls = Counter(
        (x.lemma, x.frame) for term in terms for x in _list_occurrences(term, "") if x.frame
    )
    if len(calls) < MIN_CLASS_SIZE:
        return []
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and only needed here

    sets = DisjointSet(head for head, _ in calls)
    first_heads: dict[Hashable, str] = {}
    for head, frame in calls:
        for key in frame:
            sets.merge(head, first_heads.setdefault(key or len(frame), head))
    groups: dict[str, list[tuple[str, Frame]]] = defaultdict(list)
    for call, _ in calls.most_common():
        groups[sets[call[0]]].append(call)
    return [
        heads
        for group in groups.values()
        if len(heads := list(dict.fromkeys(head for head, _ in group)))
        >= max(MIN_CLASS_SIZE, MIN_FUNCTIONS_PER_FRAME * len({frame for _, frame in group}))
    ]


def _align_lemmas(
    sentences: Sequence[Phrase], occurrences: Sequence[Sequence[Occurrence]]
) -> list[dict[str, int]]:
    """For each example, the position of each lemma's word: competitive linking, in which a word is
    a candidate if it is spelled as the lemma or seldom occurs without it."""
    lemmas = [list(dict.fromkeys(x.lemma for x in row)) for row in occurrences]
    word_counts = Counter(word for words in sentences for word in set(words))
    pairs = zip(sentences, lemmas, strict=True)
    pair_counts = Counter(pair for words, row in pairs for pair in product(set(words), row))

    @cache
    def score_link(word: str, lemma: str) -> float:
        count = pair_counts[word, lemma]
        if word != lemma.lower() and count < MIN_PRECISION * word_counts[word]:
            return 0.0
        return SequenceMatcher(None, word, lemma.lower()).ratio() + count / (count + 1)

    alignments = []
    for words, row in zip(sentences, lemmas, strict=True):
        links = [
            (-s, i, x) for i, word in enumerate(words) for x in row if (s := score_link(word, x))
        ]
        alignment: dict[str, int] = {}
        for _, position, lemma in sorted(links):
            if position not in alignment.values():
                alignment.setdefault(lemma, position)
        alignments.append(alignment)
    return alignments
