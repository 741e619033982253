"""The first pass: linear SVMs say which functions and units a sentence's form has."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from numpy import ndarray
from torch import Tensor, nn

from xlsp.alignment.ibm1 import index_items
from xlsp.chart.items import FormGrammar
from xlsp.scorers.svm import SparseRows, add_products, fit_svm
from xlsp.scorers.vocabulary import Sentence, Vocabulary
from xlsp.text.features import NAME_MASK, list_word_ngrams, split_function_name

NGRAM_WEIGHT = 0.75  # of a character n-gram, against a word or a bigram
NAME_WEIGHT = 2.0  # of a type of name
NAME_REPEATS = 2  # of a function's name as an example

type Examples = Sequence[tuple[Sentence, Sequence[FormGrammar]]]  # with the trees of each form


class UnitMargins(NamedTuple):
    """SVM scores: about 1 for yes, and about -1 for no."""

    unit: Float[ndarray, "batch unit"]  # the form has this unit
    heads: Float[ndarray, "batch unit"]  # it has all the unit's functions and constants
    root: Float[ndarray, "batch unit"]  # it begins with the unit's first function


class _Tables(NamedTuple):
    """What training determines. Labels that always occur together share a column."""

    bigrams: ndarray  # pairs of word ids
    scales: ndarray  # by feature
    offsets: ndarray  # these three are the weights, as `SparseRows`
    columns: ndarray
    weights: ndarray
    biases: ndarray  # by column
    unit_columns: ndarray  # for each unit, those of its own label, its root label and its heads


class UnitClassifier(nn.Module):
    """Its features are words, bigrams, character n-grams and the types of names, scaled by the
    square root of their IDF. It runs on the host, so it never waits for a GPU."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary, self._name_offset = vocabulary, len(vocabulary.words) + 1
        self._ngram_offset = self._name_offset + vocabulary.shape.names
        ngrams = dict.fromkeys(x for word in vocabulary.words for x in list_word_ngrams(word))
        self._ngram_ids = index_items(ngrams, self._ngram_offset)
        self._bigram_offset = self._ngram_offset + len(ngrams)
        self._encode_word = lru_cache(1 << 14)(self._look_up_features)
        for name in _Tables._fields:
            self.register_buffer(name, torch.zeros(0))

    def fit_weights(self, examples: Examples) -> None:
        examples = [*examples, *self._describe_roots(examples) * NAME_REPEATS]
        sentences = [sentence for sentence, _ in examples]
        pairs = dict.fromkeys(pair for x in sentences for pair in self._list_bigrams(x))
        self._bigram_ids = index_items(pairs, self._bigram_offset)
        features = SparseRows.from_lists(list(map(self._extract_features, sentences)))
        counts = np.bincount(features.columns, minlength=self._bigram_offset + len(pairs))
        scales = np.sqrt(1 + np.log(np.maximum(len(examples) / counts.clip(1), 1)), dtype="f")
        scales[self._name_offset : self._ngram_offset] *= NAME_WEIGHT
        scales[self._ngram_offset : self._bigram_offset] *= NGRAM_WEIGHT

        targets, unit_columns = self._index_labels(examples)
        sizes = len(scales), int(unit_columns.max()) + 1
        weights, biases = fit_svm(_scale_rows(features, scales), targets, *sizes)
        self._tables = _Tables(np.array(list(pairs)), scales, *weights, biases, unit_columns)
        for name, table in self._tables._asdict().items():
            setattr(self, name, torch.from_numpy(table))
        self.fit_labels(examples, targets, len(biases))

    def fit_labels(self, examples: Examples, targets: SparseRows, label_count: int) -> None:
        """For a subclass with a second model of the same labels."""

    def compute_margins(self, sentences: Sequence[Sentence]) -> UnitMargins:
        by_unit = self.score_labels(sentences).take(self._tables.unit_columns, 1)
        return UnitMargins(by_unit[:, 0], by_unit[:, 2:].min(1), by_unit[:, 1])

    def score_labels(self, sentences: Sequence[Sentence]) -> Float[ndarray, "batch label"]:
        tables = self._tables
        features = SparseRows.from_lists(list(map(self._extract_features, sentences)))
        scores = tables.biases[None].repeat(len(sentences), 0)
        add_products(*_scale_rows(features, tables.scales), *tables[2:5], scores)
        return scores

    def _describe_roots(self, examples: Examples) -> list[tuple[Sentence, list[FormGrammar]]]:
        """The name of a form's first function is one more example of it: `reset_settings`."""
        vocabulary, described = self.vocabulary, []
        roots = [trees[0].states[0] for _, trees in examples]
        states = {head: x for x in set(roots) for head in vocabulary.grammar.units[x].heads[:1]}
        for head, state in states.items() if len(states) > 1 else ():
            sentence = vocabulary.encode_sentence(
                " ".join(split_function_name(head)), is_foreign=False
            )
            if any(sentence.word_ids) or (vocabulary.languages and not sentence.error):
                described.append((sentence, [FormGrammar([state])]))
        return described

    def _index_labels(self, examples: Examples) -> tuple[SparseRows, ndarray]:
        """Each example's columns, and `unit_columns`."""
        units = self.vocabulary.grammar.units[: self.vocabulary.shape.units]
        heads: list[list[Hashable]] = [[*unit.heads] or [unit] for unit in units]
        own = [(unit, ("root", x[0]), *x) for unit, x in zip(units, heads, strict=True)]
        positives: dict[Hashable, set[int]] = defaultdict(set)
        for index, (_, trees) in enumerate(examples):
            for state in {x for tree in trees for x in tree.states if x < len(units)}:
                for label in (units[state], *heads[state]):
                    positives[label].add(index)
            if (root := trees[0].states[0]) < len(units):
                positives[own[root][1]].add(index)
        keys = {label: frozenset(positives[label]) for labels in own for label in labels}
        columns = index_items(dict.fromkeys(keys.values()))
        rows: list[list[int]] = [[] for _ in examples]
        for indices, column in columns.items():
            for index in indices:
                rows[index].append(column)
        width = max(map(len, own))
        padded = [[columns[keys[x]] for x in (*y, *[y[-1]] * (width - len(y)))] for y in own]
        return SparseRows.from_lists(rows), np.ascontiguousarray(np.array(padded).T)

    def _extract_features(self, sentence: Sentence) -> list[int]:
        """Feature 0 is in every sentence, so that no row is empty."""
        features, bigram_ids, types = {0}, self._bigram_ids, self.vocabulary.name_types
        for token, masked in zip(sentence.tokens, sentence.masked_words, strict=True):
            if masked != NAME_MASK:
                features.update(self._encode_word(token.word))
        features.update([bigram_ids.get(pair, 0) for pair in self._list_bigrams(sentence)])
        features.update([self._name_offset + types[x.type] for x in sentence.mentions if x.listed])
        return sorted(features)

    def _list_bigrams(self, sentence: Sentence) -> pairwise[tuple[int, int]]:
        """With -1 at each end, and -2 for a name's words."""
        pairs = zip(sentence.word_ids, sentence.masked_words, strict=True)
        return pairwise([-1, *[-2 if masked == NAME_MASK else x for x, masked in pairs], -1])

    def _look_up_features(self, word: str) -> list[int]:
        ngrams = [self._ngram_ids.get(ngram, 0) for ngram in list_word_ngrams(word)]
        return [self.vocabulary.word_ids.get(word, 0), *ngrams]

    @cached_property
    def _tables(self) -> _Tables:
        return _Tables(*[getattr(self, name).numpy(force=True) for name in _Tables._fields])

    @cached_property
    def _bigram_ids(self) -> dict[tuple[int, int], int]:
        return index_items(map(tuple, self._tables.bigrams.tolist()), self._bigram_offset)

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
        """The tables' sizes depend on training. The kernel doesn't check its indices."""
        for name in _Tables._fields:
            setattr(self, name, state[prefix + name])
        bigrams, scales, offsets, columns, weights, biases = self._tables[:-1]
        if not (
            len(scales) == len(offsets) - 1 == self._bigram_offset + len(bigrams)
            and 0 <= offsets.min() <= offsets.max() <= len(columns) == len(weights)
            and ((columns >= 0) & (columns < len(biases))).all()
        ):
            raise ValueError("the classifier's tables don't fit each other")


def _scale_rows(features: SparseRows, scales: Float[ndarray, " feature"]) -> SparseRows:
    """Each row gets norm 1."""
    offsets, columns, _ = features
    values = scales[columns]
    norms = np.sqrt(np.add.reduceat(values * values, offsets[:-1]))
    return SparseRows(offsets, columns, values / norms.repeat(offsets[1:] - offsets[:-1]))
