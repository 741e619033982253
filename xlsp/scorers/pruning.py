"""Coarse-to-fine parsing: a first pass picks the few dozen units that a sentence could use."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, batched, pairwise
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from numpy import ndarray
from torch import Tensor, nn

from xlsp.chart.forms import collect_states
from xlsp.chart.potentials import Shape
from xlsp.scorers.classifier import Examples, UnitClassifier
from xlsp.scorers.vocabulary import UNKNOWN, Sentence, Vocabulary
from xlsp.text.features import stem_functions

MAX_EXACT_UNITS, MAX_EXACT_TRANSITIONS = 512, 20_000  # a grammar within both is small
MIN_BUDGETS, MAX_BUDGETS = (8, 16, 4), (96, 96, 32)  # unary units, leaves and binary units
INTENT_BUDGET = 64  # in a grammar of leaves alone
BUDGET_QUANTILE = 0.97  # of the held-out forms, whose units of each kind a budget must hold
MAX_HELD_OUT, CHUNK_SIZE = 1_000, 256  # sentences
UNITS_PER_WORD = 64  # that the first pass keeps co-occurrence weights for
PSEUDOCOUNT = 1.0  # of a word's sentences
# In a unit's relevance, beside its own margin: that of its heads, its co-occurrence with the
# words, its relative frequency, and a word that is spelled like one of its functions.
HEADS_WEIGHT, COOCCURRENCE_WEIGHT, FREQUENCY_WEIGHT, TRIGGER_WEIGHT = 0.3, 0.5, 0.25, 0.25
NODE_WEIGHT, ROOT_WEIGHT = 1.0, 10.0  # from the classifier's margins to the chart's scores
TRAINING_FRACTION = 0.75  # of a budget
SAMPLING_NOISE = 0.1  # the scale of the Gumbel noise on relevances in training
_KIND_DISTANCE = 1e4  # more than any difference of relevances

type Budgets = Sequence[int]
type StateSets = Sequence[Collection[int]]  # one for each sentence


class FirstPass(NamedTuple):
    relevance: Float[ndarray, "batch unit"]
    node_prior: Float[ndarray, "batch unit"]  # added to the score of each node of a unit
    root_prior: Float[ndarray, "batch unit"]  # and of the root

    def build_rule_priors(
        self, shape: Shape, states: Int[ndarray, "batch state"]
    ) -> Float[ndarray, "batch state slot"]:
        """What parsing adds to the transitions of each sentence's grammar. It is a product of
        experts: the classifier and the network are trained separately, so their errors differ."""
        priors = np.zeros((len(states), shape.states, shape.slots), np.float32)
        cells = np.arange(len(states))[:, None], states[:, : shape.units]
        priors[:, : shape.units] = self.node_prior[cells][..., None]
        priors[:, : shape.units, -1] += self.root_prior[cells]
        return priors


def select_budgets(
    vocabulary: Vocabulary, examples: Examples, allows_exact: bool
) -> Budgets | None:
    """How many units of each kind a sentence needs, by a pruner of four fifths of `examples`.

    None, if `allows_exact` and pruning would not pay.
    """
    shape = vocabulary.shape
    if shape.leaves == shape.states and not allows_exact:  # its chart is one span
        return 0, INTENT_BUDGET, 0
    is_small = (
        shape.units <= MAX_EXACT_UNITS and shape.states * shape.slots <= MAX_EXACT_TRANSITIONS
    )
    if allows_exact and is_small:
        return None
    needed = np.quantile(_rank_held_out_units(vocabulary, examples), BUDGET_QUANTILE, 0)
    budgets: Budgets = np.ceil(needed).clip(MIN_BUDGETS, MAX_BUDGETS).astype(int).tolist()
    is_useless = (needed > MAX_BUDGETS).any() or needed.sum() > shape.units / 2
    return None if allows_exact and is_useless else budgets


class UnitPruner(nn.Module):
    """The classifier ranks the likely units well, but not the rest, which are all near -1. So each
    word also adds √P(unit | word) - √P(unit) to a unit's relevance, if that is positive.

    It runs on the host, so that selecting units never waits for a GPU.
    """

    units: Int[Tensor, "word candidate"]
    weights: Float[Tensor, "word candidate"]
    prior: Float[Tensor, " unit"]
    root_weight = ROOT_WEIGHT

    def __init__(self, vocabulary: Vocabulary, budgets: Budgets) -> None:
        super().__init__()
        self.shape, self.triggered_states = vocabulary.shape, index_triggered_states(vocabulary)
        self.budgets, self.classifier = budgets, UnitClassifier(vocabulary)
        units = vocabulary.grammar.units[: self.shape.units]
        self._node_weights = np.array(
            [NODE_WEIGHT * (not x.is_intermediate) for x in units], np.float32
        )
        size = len(vocabulary.words) + 1, UNITS_PER_WORD
        self.register_buffer("units", torch.zeros(size, dtype=torch.int32))
        self.register_buffer("weights", torch.zeros(size))
        self.register_buffer("prior", torch.zeros(self.shape.units))

    def fit_weights(self, examples: Examples) -> None:
        examples = [x for x in examples if not x[0].is_foreign]
        self.classifier.fit_weights(examples)
        unit_count, words = self.shape.units, [set(x.word_ids) - {UNKNOWN} for x, _ in examples]
        gold = collect_states(trees for _, trees in examples)
        units = [[state for state in states if state < unit_count] for states in gold]
        cells = [
            w * unit_count + u for x, y in zip(words, units, strict=True) for w in x for u in y
        ]
        pairs, counts = np.unique(np.array(cells, np.int64), return_counts=True)
        word, unit = np.divmod(pairs, unit_count)
        word_counts = np.bincount([w for x in words for w in x], minlength=len(self.units))
        prior = np.bincount([u for x in units for u in x], minlength=unit_count) / len(examples)
        weights = np.sqrt(counts / (word_counts[word] + PSEUDOCOUNT)) - np.sqrt(prior[unit])

        order = np.lexsort((-weights, word))  # `word` is sorted already
        rank = np.arange(len(word)) - np.searchsorted(word, word)
        is_kept = (rank < UNITS_PER_WORD) & (weights[order] > 0)
        cell = torch.from_numpy(word[is_kept]), torch.from_numpy(rank[is_kept])
        self.units[cell] = self.units.new_tensor(unit[order[is_kept]])
        self.weights[cell] = self.weights.new_tensor(COOCCURRENCE_WEIGHT * weights[order[is_kept]])
        self.prior.copy_(torch.from_numpy(FREQUENCY_WEIGHT * prior))

    def select_best(
        self, relevance: Float[ndarray, "batch unit"], widening: int = 1
    ) -> Int[ndarray, "batch state"]:
        """Each sentence's best units, `widening` times as many as usual, and all the names."""
        return select_best_states(self.shape, relevance, [widening * x for x in self.budgets], ())

    def score_units(self, sentences: Sequence[Sentence]) -> FirstPass:
        (units, weights, prior), count = self._host_tables, self.shape.units
        margins = self.classifier.compute_margins(sentences)
        words = [word for sentence in sentences for word in sentence.word_ids]
        offsets = np.repeat(count * np.arange(len(sentences)), [len(x.word_ids) for x in sentences])
        cells = (offsets[:, None] + units[words]).ravel()
        sums = np.bincount(cells, weights[words].ravel(), len(sentences) * count)
        relevance: ndarray = sums.reshape(-1, count) + prior
        relevance += np.maximum(margins.unit, -1) + HEADS_WEIGHT * np.maximum(margins.heads, -1)
        for row, sentence in zip(relevance, sentences, strict=True):
            for stem in self.triggered_states.keys() & frozenset().union(*sentence.triggers):
                row[self.triggered_states[stem]] += TRIGGER_WEIGHT
        node_prior = np.minimum(margins.heads, 0) * self._node_weights
        return FirstPass(relevance, node_prior, self.root_weight * margins.root)

    @cached_property
    def _host_tables(self) -> list[ndarray]:
        return [table.numpy(force=True) for table in (self.units, self.weights, self.prior)]


class GrammarSampler:
    """Fits a pruner, and draws the grammars of its training examples: each one's gold units, and
    competitors. A unit gets a negative gradient only from the sentences that keep it."""

    def __init__(self, pruner: UnitPruner, examples: Examples) -> None:
        pruner.fit_weights(examples)
        self.shape, self.gold = pruner.shape, collect_states(trees for _, trees in examples)
        self.budgets = [math.ceil(TRAINING_FRACTION * budget) for budget in pruner.budgets]
        chunks = batched((sentence for sentence, _ in examples), CHUNK_SIZE, strict=False)
        rows = [pruner.score_units(chunk).relevance.astype(np.float16) for chunk in chunks]
        self.relevance = np.concatenate(rows)
        self.relevance[:, pruner.prior.numpy(force=True) == 0] = -np.inf  # no example has them

    def sample_states(self, indices: Sequence[int]) -> Int[ndarray, "batch state"]:
        uniform = torch.rand(len(indices), self.shape.units).clamp_(min=1e-9).numpy()
        scores = self.relevance[indices] - SAMPLING_NOISE * np.log(-np.log(uniform))
        return select_best_states(self.shape, scores, self.budgets, [self.gold[i] for i in indices])


def _rank_held_out_units(vocabulary: Vocabulary, examples: Examples) -> Int[ndarray, "form kind"]:
    """For every fifth form, the worst rank among its units of each kind.

    Forms with a unit that the others lack don't count, since an exact model would miss them too.
    """
    pruner, ranges = UnitPruner(vocabulary, MIN_BUDGETS), _list_ranges(vocabulary.shape)
    pruner.fit_weights(rest := [x for i, x in enumerate(examples) if i % 5 != 4])
    seen = set(range(pruner.shape.units, pruner.shape.states))
    seen.update(*collect_states(trees for _, trees in rest))
    held_out, ranks = examples[4::5], [[0] * len(ranges)]
    for sentence, trees in held_out[:: len(held_out) // MAX_HELD_OUT + 1]:
        [relevance], options = pruner.score_units([sentence]).relevance, []
        for states in (tree.states for tree in trees if seen.issuperset(tree.states)):
            lowest = [
                min((relevance[x] for x in states if i <= x < j), default=np.inf) for i, j in ranges
            ]
            options.append(
                [(relevance[i:j] >= x).sum() for (i, j), x in zip(ranges, lowest, strict=True)]
            )
        ranks += sorted(options, key=sum)[:1]
    return np.array(ranks)


def select_best_states(
    shape: Shape, scores: Float[ndarray, "batch unit"], budgets: Sequence[int], gold: StateSets
) -> Int[ndarray, "batch state"]:
    """Kind by kind, as many units as `budgets` or `gold` ask for; then the names. Sorted."""
    counts, keys = list(budgets), np.zeros((len(scores), shape.states))
    np.negative(np.maximum(scores, -_KIND_DISTANCE / 4), out=keys[:, : shape.units])
    for row, states in zip(keys, gold, strict=False):
        row[list(states)] = -_KIND_DISTANCE / 2
    for kind, (start, end) in enumerate(_list_ranges(shape) if gold else ()):
        needed = (keys[:, start:end] == -_KIND_DISTANCE / 2).sum(1).max()
        counts[kind] = max(counts[kind], int(needed))
    offsets, pivots, ranks = _plan_selection(shape, (*counts, shape.names))
    keys += offsets
    selected: ndarray = keys.argpartition(pivots).take(ranks, 1)
    selected.sort()
    return selected


@lru_cache(256)
def _plan_selection(shape: Shape, counts: tuple[int, ...]) -> tuple[ndarray, ndarray, ndarray]:
    """For one partition of all kinds: offsets that order the kinds, its pivots, and the ranks."""
    starts = accumulate(shape, initial=0)
    kept = [range(x, x + min(n, size)) for x, n, size in zip(starts, counts, shape, strict=False)]
    pivots = sorted({rank for ranks in kept if ranks for rank in (ranks[0], ranks[-1])})
    offsets = _KIND_DISTANCE * np.arange(len(shape)).repeat(shape)
    return offsets, np.array(pivots or [0]), np.array([x for y in kept for x in y], np.int64)


def index_triggered_states(vocabulary: Vocabulary) -> dict[str, Int[ndarray, " state"]]:
    """The states that have a function with each stem."""
    states: dict[str, list[int]] = {}
    for state, unit in enumerate(vocabulary.grammar.units):
        for stem in stem_functions(unit.heads):
            states.setdefault(stem, []).append(state)
    return {stem: np.array(found) for stem, found in states.items()}


def _list_ranges(shape: Shape) -> list[tuple[int, int]]:
    return list(pairwise(accumulate(shape[:3], initial=0)))
