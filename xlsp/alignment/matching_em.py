"""Fitting the matching model by EM."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from numpy import ndarray
from scipy.sparse import csr_array

from xlsp.alignment import ibm1
from xlsp.alignment.matching import FIRST_INDEX, PADDING, Cells, MatchingModel, encode_rows
from xlsp.alignment.matching import compute_matching_marginals as compute_marginals
from xlsp.logical_forms.terms import unquote_atom
from xlsp.text.features import split_function_name, stem_words

EM_STEPS = 6
# Dirichlet priors. A function's words back off to its synonym group's, and those to the words that
# are not aligned elsewhere. Training is assumed to have seen half of all words.
GROUP_PRIOR, WORD_PRIOR, NULL_FUNCTION_PRIOR, NULL_WORD_PRIOR = 40.0, 10.0, 0.1, 0.06
MAX_PROBABILITY = 0.999  # that a function is aligned, or that it is not
PSEUDOCOUNT = 0.5  # null-aligned occurrences that are added to every word
MAX_FREQUENCY = 0.5  # a group with more occurrences per form needs no word to predict it
MAX_GROUP_SIZE = 4  # a subword of more function names, such as "get", makes no group


class MatchingFit(NamedTuple):
    model: MatchingModel
    link_rates: Float[ndarray, "function stem"]  # P(aligned with the function's group | stem)
    synonyms: csr_array  # function by function: 1 if they are in one group

    def select_link_rates(self, words: Sequence[str]) -> dict[str, Float[ndarray, " word"]]:
        """By function."""
        indices = ibm1.index_items(self.model.stems, FIRST_INDEX)
        [columns] = encode_rows([stem_words(words)], indices)
        return dict(zip(self.model.functions, self.link_rates[FIRST_INDEX:, columns], strict=True))


class _Parameters:
    """The M step, from expected link counts, and the total counts of functions and stems."""

    def __init__(
        self, links: ndarray, functions: ndarray, stems: ndarray, synonyms: csr_array, size: int
    ) -> None:
        self.links, self.group_links, self.corpus_size = links, synonyms @ links, size
        self.aligned, self.null_words = links.sum(1), stems - links.sum(0)
        self.backoff = np.square((self.null_words.clip(0) + 1) / (stems + 1)) / (2 * len(stems))
        self.group_aligned, null_counts = synonyms @ self.aligned, functions - self.aligned
        group_rate = (synonyms @ null_counts + NULL_FUNCTION_PRIOR) / (synonyms @ functions + 1)
        null_rate = (null_counts + group_rate) / (functions + 1)
        self.null_rate = null_rate.clip(1 - MAX_PROBABILITY, MAX_PROBABILITY)
        self.null_rate[PADDING] = 1

    def compute_odds(self, rows: ndarray, stems: ndarray, own: ndarray, null: ndarray) -> ndarray:
        """Leaves out an example's `own` links and `null` alignments, or a word that occurs once
        would be its own evidence."""
        group = self.group_links[rows, stems] - own + WORD_PRIOR * self.backoff[stems]
        group /= self.group_aligned[rows] + WORD_PRIOR
        probability = self.links[rows, stems] - own + GROUP_PRIOR * group
        probability *= ((1 / self.null_rate - 1) / (self.aligned + GROUP_PRIOR))[rows]
        null_rate = ((self.null_words[stems] - null).clip(0) + NULL_WORD_PRIOR) / self.corpus_size
        odds: ndarray = probability / null_rate * (stems != PADDING)
        return odds


def fit_matching_model(
    forms: Sequence[Sequence[str]],
    sentences: Sequence[Sequence[str]],
    synonym_groups: Sequence[Collection[str]] = (),
) -> MatchingFit:
    """From each example's functions and stems. IBM Model 1 gives the initial alignments."""
    functions, function_counts = ibm1.build_count_matrix([["", *form] for form in forms])
    stems, stem_counts = ibm1.build_count_matrix(sentences, ibm1.MAX_TABLE_CELLS // len(functions))
    initial = np.pad(ibm1.fit_ibm1(function_counts, stem_counts).probabilities, (FIRST_INDEX, 0))
    rows, columns = (ibm1.index_items(items, FIRST_INDEX) for items in (functions, stems))

    order = sorted(range(len(forms)), key=lambda i: len(sentences[i]))
    blocks = [  # each indexes a table as (example, function, word)
        (
            encode_rows([forms[i] for i in indices], rows)[:, :, None],
            encode_rows([sentences[i] for i in indices], columns)[:, None],
        )
        for indices in np.array_split(order, 1 + len(order) // ibm1.BLOCK_SIZE)
    ]
    function_totals, stem_totals = map(np.zeros, initial.shape)
    for block in blocks:
        np.add.at(function_totals, block[0], 1)
        np.add.at(stem_totals, block[1], 1)
    synonyms = _build_synonym_matrix(functions, synonym_groups)

    def estimate_parameters(marginals: list[Cells]) -> _Parameters:
        links = np.zeros(initial.shape)
        for block, own in zip(blocks, marginals, strict=True):
            np.add.at(links, block, own)
        return _Parameters(links, function_totals, stem_totals, synonyms, len(forms))

    ratios = initial / (initial[rows[""]] + 1e-9)
    marginals = [compute_marginals(ratios[block])[0] for block in blocks]
    for _ in range(EM_STEPS):
        model = estimate_parameters(marginals)
        marginals = [
            compute_marginals(model.compute_odds(*block, own, 1 - own.sum(1, keepdims=True)))[0]
            for block, own in zip(blocks, marginals, strict=True)
        ]
    model, zero = estimate_parameters(marginals), np.zeros(())
    grid = np.indices(initial.shape)
    odds = model.compute_odds(grid[0], grid[1], zero, zero)
    links = estimate_parameters([compute_marginals(odds[x])[0] for x in blocks]).group_links
    is_rare = synonyms @ function_totals < MAX_FREQUENCY * len(forms)
    return MatchingFit(
        MatchingModel(functions, stems, odds.astype(np.float32), np.log(model.null_rate)),
        links / (stem_totals + PSEUDOCOUNT) * is_rare[:, None],
        synonyms,
    )


def _build_synonym_matrix(functions: Sequence[str], groups: Sequence[Collection[str]]) -> csr_array:
    """Which functions share their words: those in one of the `groups`, or whose names have the
    same first distinctive subword, as `largest` and `largest_one` do."""
    keys = {name: min(group) for group in groups for name in group}
    subwords = [split_function_name(x) if unquote_atom(x) == x else [] for x in functions]
    counts = Counter(subword for parts in subwords for subword in set(parts))
    memberships = [
        [keys.get(name) or next((x for x in parts if counts[x] <= MAX_GROUP_SIZE), name)]
        for name, parts in zip(functions, subwords, strict=True)
    ]
    _, matrix = ibm1.build_count_matrix([[]] * FIRST_INDEX + memberships)
    return matrix @ matrix.T
