"""Words and labels that training never has apart. Where a parse separates them, it is suspect."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from xlsp.confidence.analysis import Analysis
from xlsp.text.features import stem_function

MIN_COUNT = 4  # examples, from which "always" means something
MIN_RATE = 0.5  # of a cue's examples that have its label, and of the label's that have the cue
KEYWORD_RATE = 0.8  # of a label's examples


@dataclass(frozen=True)
class CueModel:
    """A cue is a stem that mostly occurs with a label. A frequent value can be one too."""

    required: dict[str, list[str]]  # the cues of each label that always has one
    keywords: dict[str, list[str]]  # of any label, the cues that it nearly always has
    implied: dict[str, list[str]]  # the labels of each cue that always has them

    @classmethod
    def from_examples(cls, examples: Sequence[Analysis]) -> CueModel:
        values = Counter(word.stem for x in examples for word in x.words if word.slot)
        rows = [
            (set(x.labels), {y.stem for y in x.words if not y.slot or values[y.stem] >= MIN_COUNT})
            for x in examples
        ]
        totals = Counter(label for labels, _ in rows for label in labels)
        stem_counts = Counter(stem for _, stems in rows for stem in stems)
        counts = Counter((x, stem) for labels, stems in rows for x in labels for stem in stems)
        cues = {pair for pair, count in counts.items() if count >= MIN_RATE * stem_counts[pair[1]]}
        optional = {  # a cue counts only if another example has it too
            label
            for labels, stems in rows
            for label in labels
            if not any((label, x) in cues and counts[label, x] > 1 for x in stems)
        }
        model = cls({}, {}, {})
        for label, stem in sorted(cues):
            count, total = counts[label, stem], totals[label]
            if total >= MIN_COUNT and label not in optional:
                model.required.setdefault(label, []).append(stem)
            if count >= max(KEYWORD_RATE * total, MIN_COUNT - 1):
                model.keywords.setdefault(label, []).append(stem)
            is_specific = count >= MIN_RATE * total and total < len(rows) / 2
            if count == stem_counts[stem] >= MIN_COUNT and is_specific:
                model.implied.setdefault(stem, []).append(label)
        return model

    def find_unsupported_labels(self, analysis: Analysis) -> list[str]:
        stems = {word.stem for word in analysis.words}
        labels = (x for x in analysis.labels if x in self.required)
        return [
            x for x in labels if stems.isdisjoint(self.required[x]) and _lacks_trigger(x, analysis)
        ]

    def lacks_keyword(self, analysis: Analysis) -> bool:
        stems = {word.stem for word in analysis.words}
        labels = (x for x in analysis.labels if not stems.issuperset(self.keywords.get(x, ())))
        return any(_lacks_trigger(label, analysis) for label in labels)

    def find_ignored_words(self, analysis: Analysis) -> list[int]:
        """Token indices. Markers are left to the polarity model, which knows their synonyms."""
        words = (word for word in analysis.words if word.stem in self.implied and not word.slot)
        return [
            word.token_index
            for word in words
            if not set(self.implied[word.stem]).issubset(analysis.labels)
            and all(word != marker.word for marker in analysis.markers)
        ]


def _lacks_trigger(label: str, analysis: Analysis) -> bool:
    """Whether no word resembles the label's name either, as "locked" does `lock`."""
    return stem_function(label).isdisjoint(analysis.triggers)
