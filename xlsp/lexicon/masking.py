"""Finding the tokens that are certainly part of a name, whatever words they spell."""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from itertools import groupby, takewhile

from xlsp.lexicon.boundaries import SENTENCE_EDGE, CopyContext
from xlsp.lexicon.layout import Layout
from xlsp.lexicon.mentions import NUMBER_MASK


def find_capitalized_tokens(layout: Layout, capitalized_words: Container[str]) -> set[int]:
    """Return the tokens that only a name would capitalize: "Skip" in "play Skip"."""
    if -1 not in layout.cases:  # all capitals, or title case
        return set()
    capitalized = [
        x for x, case in enumerate(layout.cases) if case > 0 and not layout.starts_sentence(x)
    ]
    words = [token.word for token in layout.tokens]
    names = {index for index in capitalized if words[index] not in capitalized_words}
    return names | {
        i for i in capitalized if len(words[i]) == 1 and i + 1 in names
    }  # "I Feel Fine"


def find_names_with_numerals(
    layout: Layout,
    contexts: Collection[CopyContext],
    masked_words: Sequence[str],
    is_free: Sequence[bool],
) -> Iterator[tuple[int, int]]:
    """Yield each unspaced run of numerals and unknown text where a name stands: 给张三打电话."""
    words = [SENTENCE_EDGE, *masked_words, SENTENCE_EDGE]
    preceding = {word for context in contexts for word in context.preceding if word}
    following = {word for context in contexts for word in context.following if word}
    for is_run, group in groupby(
        range(len(is_free)), lambda i: is_free[i] and layout.is_unspaced(i)
    ):
        indices = list(group)
        start, end = indices[0], indices[-1] + 1
        is_mixed = is_run and {NUMBER_MASK} < set(masked_words[start:end])
        if is_mixed and (words[start] in preceding or words[end + 1] in following):
            yield start, end


def find_free_text(
    layout: Layout,
    contexts: Collection[CopyContext],
    masked_words: Sequence[str],
    carrier_words: Container[str],
) -> list[tuple[int, int]]:
    """Return the spans that a delimiter marks as text, such as all that follows "note saying".

    A span stops at a word that follows such text in training, though the name may go on.
    """

    def ends_text(context: CopyContext, index: int) -> bool:
        if index in layout.clause_boundaries and not context.is_prose:
            return True
        # No other name could account for "stars" in "look at the stars at 9".
        rest = takewhile(lambda word: word != NUMBER_MASK, masked_words[index:])
        return words[index] in context.following and not (
            context.is_sole and context.is_prose and any(x not in carrier_words for x in rest)
        )

    words = [token.word for token in layout.tokens]
    length, spans = len(words), list[tuple[int, int]]()
    starts = [
        (i, x) for x in contexts for i in _find_delimiter_ends(words, x.openers) if i < length
    ]
    for start, context in sorted(starts, key=lambda pair: pair[0]):
        is_quoted = any(first <= start < last for first, last in layout.quotations)
        if not is_quoted and (not spans or start > spans[-1][1]):
            stops = (end for end in range(start + 1, length) if ends_text(context, end))
            spans.append((start, next(stops, length)))
    if spans:
        return spans
    # In a verb-final language the delimiter follows the text, so the search runs backwards.
    closers = [closer[::-1] for context in contexts for closer in context.closers]
    end = length - next(_find_delimiter_ends(words[::-1], closers), length)
    return [(0, end)] if end else []


def _find_delimiter_ends(words: list[str], delimiters: Iterable[Sequence[str]]) -> Iterator[int]:
    """Yield the end of each run of overlapping or adjacent `delimiters` in `words`."""
    padded = [SENTENCE_EDGE, *words]
    matches = sorted(
        (start, start + len(delimiter))
        for delimiter in map(list, delimiters)
        if delimiter[-1] in words
        for start in range(len(padded))
        if padded[start : start + len(delimiter)] == delimiter
    )
    run_end = 0
    for start, end in matches:
        if start > run_end > 0:
            yield run_end - 1
        run_end = max(run_end, end)
    if run_end:
        yield run_end - 1
