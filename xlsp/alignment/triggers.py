"""Lexical triggers: words that are evidence for a function.

A word triggers a function whose name it resembles: "desired" for `des_exp`, "lakes" for `lake`.
That needs no examples, so it helps most with rare functions. A *learned trigger* is any other word
that IBM Model 1 aligns with a function, such as 河流 for `river`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise, permutations, product

import numpy as np

from xlsp.alignment.ibm1 import MAX_TABLE_CELLS, build_count_matrix, fit_ibm1
from xlsp.grammar.grammar import Grammar
from xlsp.logical_forms.terms import Term
from xlsp.text.features import STEM_LENGTH, stem_function, stem_functions, stem_words

type Examples = Sequence[tuple[Sequence[str], Term]]  # with masked words
MAX_COVERAGE = 0.5  # if spelling gives a trigger in more of the sentences, none are learned
MIN_LINK_RATE = 0.3  # the fraction of a learned trigger's occurrences that align with its function
MAX_MISSING_RATIO = 0.2  # P(function missing | learned trigger) / P(function missing)
PSEUDOCOUNT = 0.5  # uninformative occurrences that are added to every word
MAX_FREQUENCY = 0.5  # a function in a larger fraction of the forms needs no word to predict it
MAX_ALTERNATIVES = 30  # stems, whose pairs grow quadratically


@dataclass(frozen=True)
class TriggerTable:
    """Maps words to the stems of the functions that they trigger."""

    stems: frozenset[str]
    prefix_length: int = STEM_LENGTH - 1  # so that "dense" matches "densi"
    learned: dict[str, str] = field(default_factory=dict)  # by the word's stem
    compounds: frozenset[tuple[str, str]] = frozenset()  # "population density" is only `density`

    @classmethod
    def from_grammar(cls, grammar: Grammar) -> TriggerTable:
        return cls(stem_functions(head for unit in grammar.units for head in unit.heads))

    def match_word(self, word: str) -> frozenset[str]:
        stems = match_stems(word, self.stems, self.prefix_length)
        learned = self.learned.get(word[:STEM_LENGTH])
        return frozenset([learned]) if learned and not stems else stems

    def match_sentence(self, words: list[str]) -> tuple[list[str], list[frozenset[str]]]:
        """The words and their triggers. A compound's modifier gets a hyphen, and no trigger."""
        words, triggers = list(words), list(map(self.match_word, words))
        for i, (first, second) in enumerate(pairwise(triggers if self.compounds else ())):
            if not self.compounds.isdisjoint(product(first, second)):
                words[i], triggers[i] = f"-{words[i]}", frozenset()
        return words, triggers


@lru_cache(1 << 14)
def match_stems(word: str, stems: frozenset[str], prefix_length: int) -> frozenset[str]:
    """The `stems` whose prefix begins `word`. An inexact match also reads "cities" as "city"."""
    if prefix_length < STEM_LENGTH and word.endswith("ies"):
        word = f"{word[:-3]}y"
    by_prefix = _index_stems(stems, prefix_length)
    prefixes = (word[:length] for length in range(prefix_length + 1))
    return frozenset(stem for prefix in prefixes for stem in by_prefix.get(prefix, ()))


@lru_cache(16)
def _index_stems(stems: frozenset[str], prefix_length: int) -> dict[str, list[str]]:
    by_prefix: dict[str, list[str]] = {}
    for stem in stems:
        by_prefix.setdefault(stem[:prefix_length], []).append(stem)
    return by_prefix


def learn_triggers(table: TriggerTable, grammar: Grammar, examples: Examples) -> dict[str, str]:
    """A function that takes a name gets none, since the name expresses it."""
    if np.mean([any(map(table.match_word, words)) for words, _ in examples]) > MAX_COVERAGE:
        return {}
    names = {unit.type for unit in grammar.units if unit.is_name}
    heads = {head for unit in grammar.units for head in unit.heads}
    heads -= {head for x in grammar.units if not names.isdisjoint(x.slots) for head in x.heads}
    forms = [
        ("", *(y for x in term.walk() if x.head in heads for y in sorted(stem_function(x.head))))
        for _, term in examples
    ]
    functions, function_counts = build_count_matrix(forms)
    sentences = [stem_words(words) for words, _ in examples]
    words, word_counts = build_count_matrix(sentences, MAX_TABLE_CELLS // len(functions))
    rates = fit_ibm1(function_counts, word_counts).expected_links
    rates /= word_counts.sum(0) + PSEUDOCOUNT

    # A question that is asked about many names counts once.
    form_counts, has_function = Counter(forms), function_counts.sign()
    has_word = word_counts.sign() * np.array([[1 / form_counts[form]] for form in forms])
    prior, totals = 1 - has_function.mean(0)[:, None], has_word.sum(0)
    missing = totals - (has_function.T @ has_word).toarray() + PSEUDOCOUNT * prior
    rates *= missing / (totals + PSEUDOCOUNT) < MAX_MISSING_RATIO * prior
    rates *= prior > 1 - MAX_FREQUENCY
    return {
        word: functions[column.argmax()]
        for word, column in zip(words, rates.T, strict=True)
        if column.max() > MIN_LINK_RATE and not table.match_word(word)
    }


def find_compounds(
    table: TriggerTable, grammar: Grammar, examples: Examples
) -> frozenset[tuple[str, str]]:
    """The `examples` decide for the trigger pairs that they contain, and `grammar` for the rest."""
    votes: Counter[tuple[str, str]] = Counter()
    for words, term in examples:
        used = stem_functions(subterm.head for subterm in term.walk())
        for first, second in pairwise(map(table.match_word, words)):
            for pair in product(first, second):
                votes[pair] += 1 if used.isdisjoint(first) and used & second else -1
    return frozenset([*+votes, *(x for x in _find_alternatives(grammar) if x not in votes)])


def _find_alternatives(grammar: Grammar) -> Iterator[tuple[str, str]]:
    """Stems of functions that can replace each other, but never contain or adjoin each other."""
    slots = {slot for unit in grammar.units if len(unit.slots) == 2 for slot in unit.slots}
    groups: dict[tuple[str, tuple[str, ...]], set[str]] = defaultdict(set)
    combined: set[tuple[str, str]] = set()
    for unit in grammar.units:
        combined.update(permutations(stem_functions(unit.heads), 2))
        if unit.heads and grammar.compatible_slots[unit.type].isdisjoint({*slots, *unit.slots}):
            groups[unit.type, unit.slots].update(stem_function(unit.heads[0]))
    small = (stems for stems in groups.values() if len(stems) <= MAX_ALTERNATIVES)
    return (pair for stems in small for pair in permutations(stems, 2) if pair not in combined)
