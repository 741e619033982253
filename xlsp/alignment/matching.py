"""A one-to-one word alignment model: a bipartite matching of functions and words.

Each occurrence of a function is aligned with one word or with null, and so is each word. So a form
is unlikely if no word expresses one of its functions, or if it has one `next_to` for two "border"s.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numpy import ndarray

from xlsp.alignment.ibm1 import index_items
from xlsp.chart.compiler import compile_helper, compile_kernel
from xlsp.logical_forms.keywords import is_keyword
from xlsp.logical_forms.macros import count_parameters, get_body, is_macro
from xlsp.logical_forms.terms import Term, unquote_atom
from xlsp.logical_forms.units import HOLE, Unit, list_symbols

PADDING, UNSEEN, FIRST_INDEX = range(3)  # the indices of functions and of stems
MAX_ITERATIONS, CONVERGENCE_RATIO = 60, 0.99  # of belief propagation; of successive messages

type Cells = Float[ndarray, "batch function word"]


class MatchingScores(NamedTuple):
    log_odds: Float[ndarray, " form"]  # of the words given the functions, against all null-aligned
    regret: Float[ndarray, " form"]  # the most that one word would gain from another function


@dataclass(frozen=True, eq=False)
class MatchingModel:
    functions: list[str]
    stems: list[str]
    odds: Float[ndarray, "function stem"]  # of a link, against two null alignments
    null_log_probability: Float[ndarray, " function"]

    def __post_init__(self) -> None:
        sizes = FIRST_INDEX + len(self.functions), FIRST_INDEX + len(self.stems)
        if self.odds.shape != sizes or self.null_log_probability.shape != sizes[:1]:
            raise ValueError("the matching model's tables don't fit its lists")

    def score_forms(self, stems: Sequence[str], forms: Sequence[Sequence[str]]) -> MatchingScores:
        functions = encode_rows(forms, self._function_indices)
        words = encode_rows([stems], self._stem_indices)[0]
        tables = self.odds, self._gains, self._best_gains, self.null_log_probability
        return MatchingScores(*_score_forms(functions, words, *tables))

    def align_words(
        self, stems: Sequence[str], form: Sequence[str]
    ) -> tuple[Int[ndarray, " function"], Float[ndarray, "function word"]]:
        """The rows of the `form`'s functions in `odds`, and each link's probability."""
        [functions] = encode_rows([form], self._function_indices)
        words = encode_rows([stems], self._stem_indices)
        links, _ = compute_matching_marginals(self.odds[functions[None, :, None], words])
        return functions, links[0]

    @cached_property
    def _best_gains(self) -> Float[ndarray, " stem"]:
        best: ndarray = self._gains.max(0)
        return best

    @cached_property
    def _gains(self) -> Float[ndarray, "function stem"]:
        """What a word adds to the log-odds of a form that has the function."""
        gains: ndarray = np.log1p(self.odds * np.exp(self.null_log_probability)[:, None])
        return gains

    @cached_property
    def _function_indices(self) -> dict[str, int]:
        return index_items(self.functions, FIRST_INDEX)

    @cached_property
    def _stem_indices(self) -> dict[str, int]:
        return index_items(self.stems, FIRST_INDEX)


def list_alignable_functions(units: Sequence[Unit]) -> list[str]:
    """A name or a quoted constant expresses the function that takes it, and no word expresses a
    keyword such as the `all` of `state(all)`. A fragment says which of its symbols need words."""
    names = {unit.type for unit in units if unit.is_name}
    return [
        y
        for x in units
        for y in x.symbols or _list_heads(x.template, not names.isdisjoint(x.slots))
    ]


@lru_cache(1 << 14)
def _list_heads(template: Term | None, takes_name: bool) -> list[str]:
    if not (template and template.args):
        return [template.head] if template else []
    if is_macro(template) and any(map(is_keyword, get_body(template).args or ())):
        head, args = get_body(
            template
        )  # its constant keywords have words, unless they are defaults
        constants = (x for x in args or () if is_keyword(x) and not count_parameters(x))
        return [x for term in (Term(head), *constants) for x in list_symbols(term)]
    if is_keyword(template) and HOLE not in template.walk():
        return list_symbols(template)
    symbols, calls = list_symbols(template), {x.head for x in template.walk() if x.args}
    quoted = [head for head in symbols if unquote_atom(head) != head]
    return quoted or [head for head in symbols if head in calls and not takes_name]


def compute_matching_marginals(odds: Cells) -> tuple[Cells, Float[ndarray, " batch"]]:
    """Each link's probability, and the log of the summed odds of all partial matchings."""
    cells, log_sums = np.array(odds, np.float64, order="C"), np.empty(len(odds))
    _convert_batch(cells, log_sums)
    return cells, log_sums


@compile_kernel()
def _convert_batch(cells: Cells, log_sums: Float[ndarray, " batch"]) -> None:
    for index in range(len(cells)):
        log_sums[index] = _convert_odds(cells[index])


@compile_kernel()
def _score_forms(
    functions: Int[ndarray, "form function"],
    words: Int[ndarray, " word"],
    odds: ndarray,
    gains: ndarray,
    best_gains: ndarray,
    null_log_probability: ndarray,
) -> tuple[ndarray, ndarray]:
    log_odds, regret = np.zeros(len(functions)), np.zeros(len(functions))
    cells = np.empty((functions.shape[1], len(words)))
    for form, row in enumerate(functions):
        for i, function in enumerate(row):
            log_odds[form] += null_log_probability[function]
            for j, word in enumerate(words):
                cells[i, j] = odds[function, word]
        log_odds[form] += _convert_odds(cells)
        for j, word in enumerate(words):
            gain = 0.0
            for i, function in enumerate(row):
                gain += cells[i, j] * gains[function, word]
            regret[form] = max(regret[form], best_gains[word] - gain)
    return log_odds, regret


@compile_helper()
def _convert_odds(odds: Float[ndarray, "function word"]) -> float:
    """Replace each link's odds by its probability, and return the log of the matchings' sum.

    The exact sum is a permanent. This is Bethe's approximation of it, by belief propagation, which
    is exact if the possible links form no cycle.
    """
    functions, words = odds.shape
    free = np.ones(odds.shape)  # the probability that no other function takes the word
    claims = np.empty(odds.shape)  # the odds that the function takes it, if so
    by_function, by_word = np.empty(functions), np.empty(words)
    for _ in range(MAX_ITERATIONS):
        for j in range(words):
            by_word[j] = 1
        for i in range(functions):
            total = 1.0
            for j in range(words):
                total += odds[i, j] * free[i, j]
            for j in range(words):
                claims[i, j] = odds[i, j] / (total - odds[i, j] * free[i, j])
                by_word[j] += claims[i, j]
            by_function[i] = total
        changed = False
        for i in range(functions):
            for j in range(words):
                new = 1 / (by_word[j] - claims[i, j])
                changed |= new < CONVERGENCE_RATIO * free[i, j]  # messages only decrease
                free[i, j] = new
        if not changed:
            break
    log_sum = 0.0
    for j in range(words):
        log_sum += math.log(by_word[j])
    for i in range(functions):
        overcount = 1.0
        for j in range(words):
            overcount *= 1 + claims[i, j] * free[i, j]
            odds[i, j] *= free[i, j] / by_function[i]
        log_sum += math.log(by_function[i] / overcount)
    return log_sum


def encode_rows(rows: Sequence[Sequence[str]], indices: dict[str, int]) -> Int[ndarray, "row item"]:
    width = max(map(len, rows))
    padded = [[indices.get(x, UNSEEN) for x in y] + [PADDING] * (width - len(y)) for y in rows]
    return np.array(padded, np.int64)
