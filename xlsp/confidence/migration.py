"""A confidence estimator for a model of format 7, which holds word counts but no examples."""

from collections import Counter
from dataclasses import replace

from xlsp.confidence.analysis import Analyzer
from xlsp.confidence.cues import CueModel
from xlsp.confidence.estimator import ConfidenceEstimator
from xlsp.confidence.polarity import FREE_TEXT_WORDS, PolarityModel
from xlsp.confidence.scope import ScopeModel
from xlsp.confidence.word_lists import NEGATOR
from xlsp.scorers.vocabulary import Vocabulary
from xlsp.text.features import STEM_LENGTH

SCOPE_OFFSET = -2.5  # low, since the evidence for a form's labels is missing from every score


def estimate_from_vocabulary(vocabulary: Vocabulary, languages: list[str]) -> ConfidenceEstimator:
    """Only the functions' names show what negates, so a word of training is otherwise trusted."""
    analyzer, stems = Analyzer(vocabulary, languages), Counter[str]()
    for word in vocabulary.words:
        stems[word[:STEM_LENGTH]] += vocabulary.tokenizer.counts.get(word, 1)
    labels = sorted({label for group in analyzer.labels for label in group})
    polarity = PolarityModel.from_examples([], labels, languages)
    matches = (x for word in vocabulary.words for x in analyzer.word_lists.find_markers([word]))
    formats = vocabulary.lexicon.copy_formats.items()
    polarity = replace(
        polarity,
        idioms={
            x.phrase: labels
            for x in matches
            if x.kind != NEGATOR or NEGATOR not in polarity.operators
        },
        cooccurrences={x: labels for x in vocabulary.words if polarity.find_opposites(x)},
        free_text_slots=[x for x, y in formats if y.max_tokens > FREE_TEXT_WORDS]
        + list(filter(None, analyzer.slots)),
    )
    scope = ScopeModel(dict(stems), {}, {}, [], {})
    return ConfidenceEstimator(scope, CueModel({}, {}, {}), polarity, SCOPE_OFFSET)
