"""How much a sentence resembles the training sentences that have its form's labels.

Words are weighed against a background model of the language, in which a word's probability falls
with its length. That holds in every language, and needs no corpus.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from xlsp.confidence.analysis import Analysis, list_stems
from xlsp.lexicon.mentions import NUMBER_MASK, VALUE_MASKS
from xlsp.text.features import is_east_asian

# A word's surprisal in nats: at length 0, for each character, at most, and that of a function word.
BASE_SURPRISAL, CHARACTER_SURPRISAL, MAX_SURPRISAL, FUNCTION_WORD_SURPRISAL = 3.5, 1.1, 11.0, 4.5
MIN_CONTENT_INFORMATION = 2.0  # less than that of a word of three letters
BACKOFF = 0.15  # the weight of the whole corpus in a label's model, and of the background in that
PSEUDOCOUNT = 5  # words that are added to each label's total
MAX_WORD_EVIDENCE, MAX_VALUE_EVIDENCE, MAX_NOVELTY = 2.0, 6.0, 16.0  # so that length is no flaw


class ScopeFeatures(NamedTuple):
    word_evidence: float  # the mean log-likelihood ratio of words outside values, where positive
    label_support: float  # the greatest evidence of one word for one label, times its precision
    value_evidence: float  # the log-likelihood ratio of the values' words, given their slots
    has_listed_name: float
    known_bigrams: float  # as a fraction
    unknown_words: float  # the root of their summed information, outside values
    novel_values: float  # the same inside values
    closed_slot_surprisal: float  # of a new word in a value, in the slot that takes the fewest
    replaced_keyword: float  # a word is unknown, and a label's usual word is missing
    rejected_words: float  # the evidence of the user's out-of-scope examples


@dataclass(frozen=True)
class ScopeModel:
    """Counts of stems: by example outside values, and by token inside them."""

    stem_counts: dict[str, int]
    label_counts: dict[str, dict[str, int]]  # by label and stem
    slot_counts: dict[str, dict[str, int]]  # by slot and stem
    bigrams: list[str]
    rejected_counts: dict[str, int]  # in out-of-scope examples

    @classmethod
    def from_examples(
        cls, examples: Sequence[Analysis], rejected: Sequence[Analysis]
    ) -> ScopeModel:
        stems, bigrams = Counter[str](), set[str]()
        labels: dict[str, Counter[str]] = defaultdict(Counter)
        slots: dict[str, Counter[str]] = defaultdict(Counter)
        for example in examples:
            stems.update(own := list_stems(example))
            bigrams.update(_list_bigrams(example))
            for label in dict.fromkeys(example.labels):
                labels[label].update(own)
            for word in (word for word in example.words if word.slot):
                slots[word.slot][word.stem] += 1
        others = Counter(stem for example in rejected for stem in list_stems(example))
        tables = ({key: dict(row) for key, row in table.items()} for table in (labels, slots))
        return cls(dict(stems), next(tables), next(tables), sorted(bigrams), dict(others))

    def extract_features(self, analysis: Analysis, lacks_keyword: bool) -> ScopeFeatures:
        labels = list(dict.fromkeys(analysis.labels)) or [""]
        support, evidence, word_count = 0.0, 0.0, 0
        value_evidence = unknown = novel = surprisal = rejected = 0.0
        has_listed_name, rejected_counts = False, self.rejected_counts
        for text, stem, _, slot, is_listed, _ in analysis.words:
            background, information = _estimate_rarity(text)
            count = self.stem_counts.get(stem, 0)
            if is_listed:
                has_listed_name = True
                continue
            if slot:
                novelty, frequencies = self._slot_models.get(slot, self._slot_models[""])
                ratio = novelty + (1 - novelty) * frequencies.get(stem, 0) / background
                value_evidence += min(math.log(ratio), MAX_WORD_EVIDENCE)
                if stem not in frequencies and stem != NUMBER_MASK:
                    novel, surprisal = novel + information, max(surprisal, -math.log(novelty))
            elif count:
                rates, total = self._label_rates.get(stem, {}), 0.0
                for label in labels:
                    if label in rates:
                        rate, precision = rates[label]
                        total += rate
                        support = max(support, precision * math.log(1 + rate / background))
                probability = (1 - BACKOFF) * total / len(labels) + BACKOFF * count / self._size
                evidence += max(math.log(BACKOFF + (1 - BACKOFF) * probability / background), 0)
            else:
                unknown += information
            word_count += not slot
            if stem in rejected_counts and information:
                rejected += math.log(1 + rejected_counts[stem] / (count + 0.5) ** 2)
        bigrams = _list_bigrams(analysis)
        return ScopeFeatures(
            evidence / (word_count + 2),
            support,
            min(max(value_evidence, -MAX_VALUE_EVIDENCE), MAX_VALUE_EVIDENCE),
            has_listed_name,
            len(self._bigram_set.intersection(bigrams)) / len(bigrams),
            math.sqrt(unknown),
            math.sqrt(min(novel, MAX_NOVELTY)),
            surprisal,
            unknown > MIN_CONTENT_INFORMATION and lacks_keyword,
            rejected,
        )

    def find_unexplained(self, analysis: Analysis) -> list[int]:
        """The indices of the tokens whose words training never has in their role."""
        counts = ((x, self.slot_counts.get(x.slot, self.stem_counts)) for x in analysis.words)
        return [x.token_index for x, row in counts if x.stem not in row]

    def find_dropped_values(self, analysis: Analysis) -> list[int]:
        """Of those, the numbers and names that the form leaves out."""
        words = (word for word in analysis.words if word.is_value and not word.slot)
        return [x.token_index for x in words if x.stem not in self.stem_counts]

    @cached_property
    def _label_rates(self) -> dict[str, dict[str, tuple[float, float]]]:
        """By stem and label: P(stem | label) and P(label | stem)."""
        rates: dict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
        for label, row in self.label_counts.items():
            total = sum(row.values()) + PSEUDOCOUNT
            for stem, count in row.items():
                rates[stem][label] = count / total, count / (self.stem_counts[stem] + 0.5)
        return rates

    @cached_property
    def _slot_models(self) -> dict[str, tuple[float, dict[str, float]]]:
        """By slot: the Good-Turing probability of a new stem, and the known stems' frequencies."""
        models = {}
        for slot, row in (self.slot_counts | {"": self.stem_counts}).items():  # "" is the backoff
            total, singleton_count = sum(row.values()), list(row.values()).count(1)
            frequencies = {stem: count / total for stem, count in row.items()}
            models[slot] = (singleton_count + 1) / (total + 2), frequencies
        return models

    @cached_property
    def _size(self) -> int:
        return sum(self.stem_counts.values())

    @cached_property
    def _bigram_set(self) -> frozenset[str]:
        return frozenset(self.bigrams)


@lru_cache(1 << 14)
def _estimate_rarity(word: str) -> tuple[float, float]:
    """Its background probability, and its surprisal above that of a function word."""
    is_value = word in VALUE_MASKS or word[0].isdigit()
    length = 2 if is_value else len(word) * (3 if is_east_asian(word) else 1)
    surprisal = min(BASE_SURPRISAL + CHARACTER_SURPRISAL * length, MAX_SURPRISAL)
    return math.exp(-surprisal), surprisal - FUNCTION_WORD_SURPRISAL


def _list_bigrams(analysis: Analysis) -> list[str]:
    """Of stems, with "" for the sentence's ends and one symbol for each value."""
    stems = ["", *["_" if x.slot else x.stem for x in analysis.words], ""]
    return [f"{first} {second}" for first, second in pairwise(stems) if not first == second == "_"]
