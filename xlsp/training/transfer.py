"""Training for a target language that has few examples, beside other languages that have many."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch

from xlsp.alignment.matching_em import MatchingFit
from xlsp.datasets.corpus import Example
from xlsp.reranking.features import Features
from xlsp.scorers.vocabulary import Vocabulary
from xlsp.settings import ModelSettings
from xlsp.training.prepare import EncodedExample
from xlsp.training.translation import WordTranslator

SOURCE_FRACTION = 0.5  # an epoch's source examples, relative to the largest source language
MIN_TARGET_RATIO = 1 / 3  # an epoch's target examples, relative to its source examples
MAX_TRANSLATION_RATE = 0.9  # of a source example's words


class Transfer:
    """Draws each epoch from the target's examples, oversampled, and a sample of the sources'.

    Everything else is proportional to `scarcity`, which falls from 1 to 0 as the target's size
    approaches that of the largest source language.
    """

    translator: WordTranslator | None = None

    def __init__(
        self, examples: Sequence[EncodedExample], is_target: Sequence[bool], source_size: int
    ) -> None:
        self.examples = examples
        self.targets, self.sources = np.flatnonzero(is_target), np.flatnonzero(~np.array(is_target))
        self.scarcity = max(0.0, 1 - len(self.targets) / source_size)
        self.source_count = math.ceil(SOURCE_FRACTION * source_size)
        self.target_count = max(len(self.targets), math.ceil(MIN_TARGET_RATIO * self.source_count))
        self.epoch_size = self.source_count + self.target_count

    @classmethod
    def from_examples(
        cls, selected: Sequence[Example], encoded: Sequence[EncodedExample], target: str | None
    ) -> Transfer | None:
        """None unless the `encoded` examples are in the `target` language and in another."""
        texts = {example.sentence for example in selected if example.lang == target}
        sizes = Counter(example.lang for example in selected if example.lang != target)
        is_target = [example.sentence.text in texts for example in encoded]
        if not (sizes and any(is_target)) or all(is_target):
            return None
        reading_count = len({example.sentence.is_foreign for example in encoded})
        return cls(encoded, is_target, reading_count * max(sizes.values()))

    def align_target(
        self, vocabulary: Vocabulary, matching: MatchingFit, settings: ModelSettings
    ) -> MatchingFit:
        """Adapt `matching` to the target, and translate the source examples from now on.

        A reranker has the same alignments, and gains less over a scorer that has learned them. A
        pretrained encoder reads the original text. So a model with either gets no translations.
        """
        if not self.scarcity:
            return matching
        targets = [self.examples[index] for index in self.targets.tolist()]
        targets = [example for example in targets if not example.sentence.is_foreign]
        translator = WordTranslator(vocabulary, matching, targets)
        self.translator = None if settings.rerank or settings.encoder else translator
        return matching._replace(model=translator.adapt_matching_model())

    def adapt_weights(self, weights: Features) -> Features:
        """The reranker's weights. With few known words, a correct form has nodes that no known word
        expresses, and words that the alignment model misreads."""
        scale = 1 - self.scarcity
        return weights._replace(
            node_count=scale * weights.node_count, alignment_regret=scale * weights.alignment_regret
        )

    def sample_epoch(self) -> tuple[list[int], list[EncodedExample]]:
        """Indices of `examples`, and their versions for one epoch. It uses torch's generator."""
        rng = np.random.default_rng(int(torch.randint(1 << 62, ())))
        targets = np.resize(rng.permutation(self.targets), self.target_count).tolist()
        sources = np.resize(rng.permutation(self.sources), self.source_count).tolist()
        drawn = [self.examples[index] for index in sources]
        if self.translator:
            rate = MAX_TRANSLATION_RATE * self.scarcity
            drawn = [self.translator.translate_example(x, rate, rng) for x in drawn]
        return targets + sources, [self.examples[index] for index in targets] + drawn
