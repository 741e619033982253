"""Checking a sentence's polarity by what an encoder makes of it with one word changed.

An encoder puts "open the door" near "lock the door". But if a sentence gets the same form with the
opposite word, and is then nearer to training's sentences, the form is that of the opposite.
Conversely, if a sentence is further from them without its negator, as "I don't know my PIN" is,
the negation belongs to what training expresses.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from xlsp.confidence.analysis import Analyzer
from xlsp.confidence.word_lists import NEGATOR, REVERSER, load_word_lists
from xlsp.decoding.decoder import Candidate
from xlsp.scorers.base import Scorer
from xlsp.scorers.vocabulary import Sentence
from xlsp.text.locales import identify_language

MAX_EDITS = 4  # of one sentence
MIN_CHANGE = 0.012  # in similarity

type Search = Callable[[Sequence[Sentence]], list[list[Candidate]]]


class Edit(NamedTuple):
    start: int  # tokens
    end: int
    replacement: str  # an opposite, or "" to remove a negator or a reverser


def compare_counterfactuals(
    scorer: Scorer,
    analyzer: Analyzer,
    sentences: Sequence[Sentence],
    found: Sequence[list[Candidate]],
    search: Search,
) -> Sequence[Sentence]:
    """Set `reversed_tokens` and `idiomatic_tokens` in embedded `sentences`, given their forms."""
    edits = [
        (index, edit)
        for index, sentence in enumerate(sentences)
        if sentence.similarity is not None and found[index]
        for edit in islice(_list_edits(analyzer, sentence), MAX_EDITS)
    ]
    if not edits:
        return sentences
    variants = scorer.embed_sentences([_apply_edit(scorer, sentences[i], x) for i, x in edits])
    marked, nearer = list(sentences), []
    for (index, edit), variant in zip(edits, variants, strict=True):
        change = 0 if variant.error else (variant.similarity or 0) - (marked[index].similarity or 0)
        if edit.replacement and change > MIN_CHANGE:
            nearer.append((index, edit, variant))
        elif not edit.replacement and change < -MIN_CHANGE:
            tokens = (*marked[index].idiomatic_tokens, edit.start)
            marked[index] = marked[index]._replace(idiomatic_tokens=tokens)
    for (index, edit, _), best in zip(nearer, search([x[2] for x in nearer]), strict=True):
        if best and best[0].form.units == found[index][0].form.units:
            marked[index] = marked[index]._replace(reversed_tokens=(edit.start,))
    return marked


def _list_edits(analyzer: Analyzer, sentence: Sentence) -> Iterator[Edit]:
    """In a language of training, the polarity model knows which opposites a form has. In another,
    removing a negator changes the similarity too erratically to excuse it."""
    words = [token.word for token in sentence.tokens]
    if not sentence.is_foreign:
        markers = analyzer.word_lists.find_markers(words)
        yield from (Edit(x.start, x.end, "") for x in markers if x.kind in (NEGATOR, REVERSER))
        return
    lists = load_word_lists(sentence.lang or identify_language(sentence.text))
    for index, word in enumerate(words):
        for opposite in lists.list_opposites(word):
            if len(opposite) < len(word) or opposite in lists.antonyms.get(word, ()):
                yield Edit(index, index + 1, opposite)


def _apply_edit(scorer: Scorer, sentence: Sentence, edit: Edit) -> Sentence:
    text, tokens = sentence.text, sentence.tokens
    before, after = text[: tokens[edit.start].start], text[tokens[edit.end - 1].end :]
    if edit.start and (previous := tokens[edit.start - 1]).end == len(before):
        before = text[: previous.start] + previous.word  # "can't" becomes "can", and not "ca"
    edited = before + edit.replacement + after
    return scorer.vocabulary.encode_sentence(edited, sentence.lang, is_foreign=sentence.is_foreign)
