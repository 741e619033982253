"""Inputs to suggest for a model. It stores no sentence, so they are walks over its word bigrams.

A word or a value is used only if training has it at least `MIN_COUNT` times.
"""

import math
import random
from collections import Counter, defaultdict

import regex

from xlsp.confidence.analysis import Analysis
from xlsp.confidence.scope import ScopeModel
from xlsp.lexicon.mentions import NUMBER_MASK
from xlsp.parser import Parser
from xlsp.text.features import STEM_LENGTH
from xlsp.text.locales import UNSPACED

SUGGESTION_COUNT, WALK_COUNT, MAX_CANDIDATES = 6, 5_000, 300
MIN_COUNT, MIN_WORDS, MAX_WORDS = 3, 3, 7
BOUNDARY, VALUE = "", "_"  # in `ScopeModel.bigrams`
MIN_CONFIDENCE, NUMBER = 0.5, "7"
_INNER_SPACE = regex.compile(rf"(?<={UNSPACED}\p{{M}}*) (?={UNSPACED})", regex.VERSION1)


def generate_suggestions(parser: Parser) -> list[str]:
    """Sentences that `parser` is confident of, whose forms differ in their functions."""
    if not (estimator := parser.model.estimator):
        return []
    sampler = SentenceSampler(parser, estimator.scope)
    counts = Counter(filter(None, (sampler.sample_sentence() for _ in range(WALK_COUNT))))
    texts = [text for text, _ in counts.most_common(MAX_CANDIDATES)]
    sentences = [parser.vocabulary.encode_sentence(text) for text in texts]
    ranked = []
    for sentence, candidates in zip(sentences, parser.find_candidates(sentences, 1), strict=True):
        for candidate in candidates:
            analysis = parser.analyze_candidate(sentence, candidate)
            probability = math.exp(candidate.log_probability)
            confidence = estimator.estimate_confidence(analysis, probability)
            if confidence >= MIN_CONFIDENCE and _is_typical(estimator.scope, analysis):
                ranked.append((confidence, sentence.text, frozenset(analysis.labels)))
    suggestions: dict[frozenset[str], str] = {}
    for _, text, labels in sorted(ranked, reverse=True):
        suggestions.setdefault(labels, text)
    return [*suggestions.values()][:SUGGESTION_COUNT]


def _is_typical(scope: ScopeModel, analysis: Analysis) -> bool:
    """Whether training has each word in its role, and each bigram with the values as parsed."""
    features = scope.extract_features(analysis, lacks_keyword=False)
    return features.known_bigrams == 1 and not scope.find_unexplained(analysis)


class SentenceSampler:
    def __init__(self, parser: Parser, scope: ScopeModel) -> None:
        vocabulary, self.scope, self.random = parser.vocabulary, scope, random.Random(0)
        counts = vocabulary.tokenizer.counts
        frequent = sorted((x for x in counts if counts[x] >= MIN_COUNT), key=counts.__getitem__)
        self.words = {word[:STEM_LENGTH]: word for word in frequent} | {NUMBER_MASK: NUMBER}
        self.labels = sorted(scope.label_counts)
        self.successors: dict[str, list[str]] = defaultdict(list)
        for first, second in (x.split(" ") for x in scope.bigrams if x.count(" ") == 1):
            if second in (BOUNDARY, VALUE) or self._is_frequent(second):
                self.successors[first].append(second)
        value_counts = sum(map(Counter, scope.slot_counts.values()), Counter[str]())
        lexicon = vocabulary.lexicon
        names = [*lexicon.entries, *sorted(lexicon.masked_names)] or [(x,) for x in frequent]
        self.values = [
            name
            for name in names
            if all(min(counts.get(x, 0), value_counts[x[:STEM_LENGTH]]) >= MIN_COUNT for x in name)
        ] + [(NUMBER,)] * (NUMBER_MASK in value_counts)

    def sample_sentence(self) -> str | None:
        """A walk that prefers the words of one label, or None if it fails to end in time."""
        counts = self.scope.label_counts[self.random.choice(self.labels)] if self.labels else {}
        stems = [BOUNDARY]
        while len(stems) <= MAX_WORDS + 1:
            options = [x for x in self.successors[stems[-1]] if x not in stems[1:]]
            ending_weight = max(counts.values(), default=1) / 2
            weights = [
                ending_weight if x in (BOUNDARY, VALUE) else counts.get(x, 0) for x in options
            ]
            if not any(weights):
                return None
            if (stem := self.random.choices(options, weights)[0]) == BOUNDARY:
                return self._spell_stems(stems[1:]) if len(stems) > MIN_WORDS else None
            stems.append(stem)
        return None

    def _spell_stems(self, stems: list[str]) -> str | None:
        if VALUE in stems and not self.values:
            return None
        phrases = [
            self.random.choice(self.values) if x == VALUE else [self.words[x]] for x in stems
        ]
        return str(_INNER_SPACE.sub("", " ".join(word for phrase in phrases for word in phrase)))

    def _is_frequent(self, stem: str) -> bool:
        return stem in self.words and self.scope.stem_counts.get(stem, 0) >= MIN_COUNT
