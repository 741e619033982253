"""Word-by-word translation into a language that has few examples, pivoting on functions.

A source word that is aligned with a function becomes a target word that is aligned with it, or the
unknown word if the target has none. So the target's words occur in all the source's forms. The
examples need not be parallel.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numpy import ndarray

from xlsp.alignment.ibm1 import index_items
from xlsp.alignment.matching import UNSEEN, MatchingModel, list_alignable_functions
from xlsp.alignment.matching_em import MatchingFit
from xlsp.scorers.vocabulary import UNKNOWN, Sentence, Vocabulary
from xlsp.text.features import NAME_MASK, stem_words
from xlsp.training.prepare import EncodedExample

NULL = 0  # the row of null-aligned words, which is that of the matching model's padding
UNKNOWN_PSEUDOCOUNT = 0.5  # of the unknown word, for each function
SYNONYM_WEIGHT = 0.3  # of a word's count for a synonym of the function


class _Word(NamedTuple):
    """What a `Sentence` has for one token, apart from its offsets."""

    text: str
    id: int
    masked: str
    triggers: frozenset[str]


_UNKNOWN_WORD = _Word("\ufffd", UNKNOWN, "\ufffd", frozenset())


class _Alignment(NamedTuple):
    tokens: list[int]  # those outside of names
    functions: Int[ndarray, " function"]  # rows of the matching model, with `NULL` first
    probabilities: Float[ndarray, "token function"]


class WordTranslator:
    def __init__(
        self, vocabulary: Vocabulary, matching: MatchingFit, targets: Sequence[EncodedExample]
    ) -> None:
        self.units, self.model = vocabulary.grammar.units, matching.model
        self.example_count = len(targets)
        occurrences = [
            (_get_word(example.sentence, token), functions, row)
            for example in targets
            for tokens, functions, rows in [self._align_example(example)]
            for token, row in zip(tokens, rows, strict=True)
        ]
        self.words = list(dict.fromkeys([_UNKNOWN_WORD, *(word for word, *_ in occurrences)]))
        columns = index_items(self.words)
        self.counts = np.zeros((len(self.model.odds), len(columns)))
        for word, functions, row in occurrences:
            np.add.at(self.counts[:, columns[word]], functions, row)
        smoothed = self.counts + SYNONYM_WEIGHT * (matching.synonyms @ self.counts - self.counts)
        smoothed[NULL], smoothed[:, 0] = self.counts[NULL], UNKNOWN_PSEUDOCOUNT
        self.cumulative_counts = smoothed.clip(0).cumsum(1)

    def translate_example(
        self, example: EncodedExample, rate: float, rng: np.random.Generator
    ) -> EncodedExample:
        """Replace each word outside of a name with probability `rate`. The form stays the same."""
        sentence, (indices, functions, probabilities) = (
            example.sentence,
            self._align_example(example),
        )
        words = [_get_word(sentence, index) for index in range(len(sentence.tokens))]
        rows = functions[_sample_columns(probabilities.cumsum(1), rng)]
        columns = _sample_columns(self.cumulative_counts[rows], rng)
        for index, column in zip(indices, columns, strict=True):
            if rng.random() < rate:
                words[index] = self.words[column]
        texts, ids, masked, triggers = zip(*words, strict=True)
        tokens = [x._replace(word=text) for x, text in zip(sentence.tokens, texts, strict=True)]
        return example._replace(
            sentence=sentence._replace(
                tokens=tokens, word_ids=ids, masked_words=masked, triggers=triggers
            )
        )

    def adapt_matching_model(self) -> MatchingModel:
        """The model with the target's odds for an unknown word, by Good-Turing estimates.

        The other languages make a function look well covered, though the target may have no word
        for it.
        """
        is_singleton = self.counts.sum(0).round() == 1
        unknown = self.counts[:, is_singleton].sum(1) + UNKNOWN_PSEUDOCOUNT
        probabilities = unknown / (self.counts.sum(1) + UNKNOWN_PSEUDOCOUNT)
        odds, link_odds = self.model.odds.copy(), np.expm1(-self.model.null_log_probability)
        odds[:, UNSEEN] = link_odds * probabilities / (unknown[NULL] / self.example_count)
        return replace(self.model, odds=odds)

    def _align_example(self, example: EncodedExample) -> _Alignment:
        words, (states, name_spans, _) = example.sentence.masked_words, example.forms[0]
        functions = list_alignable_functions([self.units[state] for state in states])
        rows, links = self.model.align_words(stem_words(words), functions)
        probabilities = np.column_stack([(1 - links.sum(0)).clip(0), links.T])
        names = {index for _, start, end in name_spans for index in range(start, end)}
        tokens = np.flatnonzero([word != NAME_MASK for word in words])
        is_free = ~np.isin(tokens, list(names))
        return _Alignment(tokens[is_free].tolist(), np.append(NULL, rows), probabilities[is_free])


def _get_word(sentence: Sentence, index: int) -> _Word:
    fields = sentence.word_ids[index], sentence.masked_words[index], sentence.triggers[index]
    return _Word(sentence.tokens[index].word, *fields)


def _sample_columns(
    cumulative_weights: Float[ndarray, "row column"], rng: np.random.Generator
) -> Int[ndarray, " row"]:
    thresholds = rng.random((len(cumulative_weights), 1)) * cumulative_weights[:, -1:]
    columns: ndarray = (cumulative_weights < thresholds).sum(1)
    return columns
