"""Which spans of a sentence can be a whole name, so that no copy is cut short.

A *carrier* word is one that training has outside of names. Any other word is *free*: nothing but a
name can account for it, so a name doesn't stop next to it without evidence.
"""

from collections.abc import Collection, Container, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from xlsp.lexicon.layout import Layout
from xlsp.lexicon.mentions import IDENTIFIER_MASKS, NUMBER_MASK, TEXT_MASK

SENTENCE_EDGE, CAPITALIZED_MASK = "", "<A>"
_IDENTIFIERS = frozenset(IDENTIFIER_MASKS.values())
MAX_PARTICLES = 2  # lower-case words in a row within a capitalized name: "Dancing in the Dark"
MAX_CLITIC_LENGTH = 3  # of what an apostrophe attaches to a name: "Anna's", "l'Italie"


class CopyContext(NamedTuple):
    """What training shows about the names of one type, and about their surroundings."""

    is_open: bool  # many names occur only once
    is_extensible: bool  # a closed set of strings, where "guest bedroom" is not "bedroom"
    is_capitalized: bool
    is_sole: bool  # no training sentence has another copied name beside one of these
    identifier_masks: Collection[str]  # if the names are paths, URLs or e-mail addresses
    is_prose: bool  # names contain carrier words or punctuation
    keeps_final_marks: bool
    preceding: Collection[str]  # see `describe_neighbor`
    following: Collection[str]
    openers: Collection[Sequence[str]]  # phrases that are always followed by such a name
    closers: Collection[Sequence[str]]  # or always preceded by one that starts the sentence


def describe_neighbor(layout: Layout, boundary: int, outer: int, is_name: bool) -> str:
    """Return a key for what lies beyond a name's `boundary`, at token `outer`."""
    if not 0 <= outer < len(layout.tokens):
        return SENTENCE_EDGE
    if boundary in layout.joined_boundaries:
        return f"+{layout.gaps[boundary] or layout.tokens[outer].word}"
    if not is_name:
        return layout.tokens[outer].word
    mask = CAPITALIZED_MASK if layout.cases[outer] > 0 else TEXT_MASK
    return mask + "," * (boundary in layout.clause_boundaries)


class SpanFilter:
    def __init__(
        self,
        layout: Layout,
        words: Sequence[str],
        is_free: Sequence[bool],
        locked: Container[int],
        known_words: Container[str],
    ) -> None:
        """`words` are masked, and no name starts or ends at a `locked` boundary."""
        self.layout, self.words, self.is_free, self.locked = layout, words, is_free, locked
        self._is_unknown = [word not in known_words for word in words]
        counted = (word in known_words and word != TEXT_MASK for word in words)
        self._known_counts = [0, *accumulate(counted)]
        inner = (
            x == y == TEXT_MASK or not (x in known_words or y in known_words)
            for x, y in pairwise(words)
        )
        self._splits_run = [False, *inner, False]
        self._has_capitals = 1 in layout.cases
        # Where the context decides: elsewhere, a space separates two words that are explained.
        self._doubtful_boundaries = [
            index
            for index, gap in enumerate(layout.gaps[1:-1], 1)
            if gap != " "
            or self._has_capitals
            or index in locked
            or any(is_free[index - 1 : index + 1])
        ]
        self._spans: dict[object, list[tuple[int, int]]] = {}  # most types have the same

    def find_spans(self, context: CopyContext | None, max_tokens: int) -> list[tuple[int, int]]:
        """Return the spans that can be copied. Beyond `max_tokens`, only known words count."""
        doubtful = self._doubtful_boundaries
        no_starts = frozenset([i for i in doubtful if not self.allows_boundary(context, i, True)])
        no_ends = frozenset([i for i in doubtful if not self.allows_boundary(context, i, False)])
        if (key := (no_starts, no_ends, max_tokens)) not in self._spans:
            self._spans[key] = list(self._enumerate_spans(*key))
        spans = self._spans[key]
        if not context:
            return spans
        if context.is_open and context.is_sole and not self.layout.quotations:
            last_start, first_end = self._find_required_span(context)
            spans = [
                (start, end) for start, end in spans if start <= last_start and end >= first_end
            ]
        if not context.is_prose:
            for index in self.layout.clause_boundaries - no_ends - {0, len(self.words)}:
                spans = [(start, end) for start, end in spans if not start < index < end]
                if not context.is_open:  # ", thank you" is no room
                    spans = [
                        x for x in spans if x[0] < index or self._has_usual_neighbor(context, *x)
                    ]
        if context.identifier_masks or (context.is_capitalized and self._has_capitals):
            spans = [(start, end) for start, end in spans if self._allows_span(context, start, end)]
        return spans

    def allows_boundary(self, context: CopyContext | None, boundary: int, is_start: bool) -> bool:
        layout = self.layout
        if boundary in self.locked:
            return False
        if not context or boundary in (0, len(self.words)):
            return True
        outer, inner = (boundary - 1, boundary) if is_start else (boundary, boundary - 1)
        is_free, gap = self.is_free[outer], layout.gaps[boundary]
        if gap == " " and not is_free and not self._has_capitals:
            return True
        attested = context.preceding if is_start else context.following
        if describe_neighbor(layout, boundary, outer, is_free) in attested:
            return True
        if boundary in layout.joined_boundaries:
            is_clitic = len(layout.tokens[outer].word) <= MAX_CLITIC_LENGTH and gap in ("'", "’")
            is_clitic &= layout.cases[outer] <= 0 or not outer
            return is_clitic or not (is_free or context.is_open)
        if any(boundary == span[not is_start] for span in layout.quotations):
            return True
        if context.is_capitalized and self._continues_capitals(inner, outer, attested):
            return False
        if boundary in layout.clause_boundaries:
            return True
        if self.words[inner] == self.words[outer] == TEXT_MASK:
            return False
        if context.identifier_masks:
            return True
        if context.is_open and not is_start and gap.endswith(("(", "[", "（")):
            return False
        if not is_free:
            return True
        if context.is_open:
            changes_case = context.is_capitalized and layout.cases[inner] > 0 > layout.cases[outer]
            return changes_case or (is_start and all(self._is_unknown[:boundary]))  # a new verb
        if context.is_extensible and (is_start or layout.is_unspaced(outer)):
            step = outer - inner
            indices = range(outer, -1 if is_start else len(self.words), step)
            return next((self.words[i] for i in indices if not self.is_free[i]), 0) not in attested
        return True

    def _find_required_span(self, context: CopyContext) -> tuple[int, int]:
        """Return the last start and the first end of a sentence's only name.

        It holds the first free word that stands where names begin, and the rest in its clause.
        """
        layout, words = self.layout, self.words
        indices = [index for index, is_free in enumerate(self.is_free) if is_free]
        if context.identifier_masks:
            indices = [i for i in indices if words[i] in _IDENTIFIERS][:1]
            return (indices[0], indices[0] + 1) if indices else (len(words) - 1, 0)
        if context.is_capitalized and any(
            words[i] == TEXT_MASK and layout.cases[i] > 0 for i in indices
        ):
            indices = [i for i in indices if layout.cases[i] >= 0]
        starts = [i for i in indices if i and words[i - 1] in context.preceding]
        # A typed value can be another argument: "for 06:10 called swimming".
        starts = [i for i in starts if words[i] != NUMBER_MASK] or starts
        starts = starts or [i for i in indices if words[i] == TEXT_MASK]
        if not (starts := starts or [i for i in indices if not all(self._is_unknown[:i])]):
            return len(words) - 1, 0
        end = starts[0] + 1
        for index in range(end, len(words)):
            if index in layout.clause_boundaries:
                break
            if words[index] in context.following and TEXT_MASK not in words[index:]:
                break
            end = index + 1 if index in indices else end
        return starts[0], end

    def _has_usual_neighbor(self, context: CopyContext, start: int, end: int) -> bool:
        is_followed = end < len(self.words) and self.words[end] in context.following
        return is_followed or self.words[start - 1] in context.preceding

    def _continues_capitals(self, inner: int, outer: int, attested: Container[str]) -> bool:
        """Whether a capitalized free word lies beyond a capitalized name, or just past it."""
        layout, step = self.layout, outer - inner
        for index in range(outer, outer + step * (MAX_PARTICLES + 1), step):
            if not 0 <= index < len(self.words) or layout.cases[inner] < 0:
                break
            if layout.cases[index] > 0:
                return self.is_free[index] and (step > 0 or not layout.starts_sentence(index))
            is_cut = max(index, index - step) in layout.clause_boundaries
            if is_cut or self.words[index] in attested:
                break
        return False

    def _allows_span(self, context: CopyContext, start: int, end: int) -> bool:
        layout = self.layout
        if (start, end) in layout.quotations:
            return True
        if context.identifier_masks:
            is_other_kind = self.words[start] in _IDENTIFIERS.difference(context.identifier_masks)
            if is_other_kind and any(mask in self.words for mask in context.identifier_masks):
                return False
            return not any(" " in gap for gap in layout.gaps[start + 1 : end])
        if end - start == 1:
            return True
        # If the writer capitalizes, a name begins and ends with a capital, as in training.
        has_capital = any(layout.cases[i] > 0 and self.is_free[i] for i in range(start, end))
        is_attached = end - 1 in layout.joined_boundaries or layout.gaps[end].startswith((")", "]"))
        is_trimmed = layout.cases[start] >= 0 and (layout.cases[end - 1] >= 0 or is_attached)
        is_initial = layout.starts_sentence(start) and max(layout.cases[start + 1 : end]) <= 0
        return is_trimmed or not has_capital or (is_initial and self.words[start] != TEXT_MASK)

    def _enumerate_spans(
        self, no_starts: Container[int], no_ends: Container[int], max_tokens: int
    ) -> Iterator[tuple[int, int]]:
        """A span of over `max_tokens` splits no run of unknown words, so there are few of them."""
        length, counts, splits_run = len(self.words), self._known_counts, self._splits_run
        for start in (index for index in range(length) if index not in no_starts):
            last = min(start + max_tokens, length) if splits_run[start] else length
            for end in range(start + 1, last + 1):
                if counts[end] - counts[start] > max_tokens:
                    break
                if end not in no_ends and not (splits_run[end] and end - start > max_tokens):
                    yield start, end
