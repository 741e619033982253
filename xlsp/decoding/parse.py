"""`Parse`: the result for one sentence."""

from dataclasses import dataclass, field
from typing import NamedTuple

from xlsp.logical_forms.drawing import draw_svg, draw_text
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import Tree


class Link(NamedTuple):
    """A word as typed, its character offsets in the sentence, and the unit that it belongs to."""

    word: str
    start: int
    end: int
    unit: str


@dataclass(frozen=True)
class Parse:
    """A form for a sentence. It is false, and has a `reason`, if there is none."""

    sentence: str
    form: str | None = None
    probability: float = 0.0  # of the best form, summed over all its alignments
    unknown: tuple[str, ...] = ()  # words that the model never saw, and skipped or respelled
    reason: str | None = None
    term: Term | None = field(default=None, repr=False)
    tree: Tree | None = field(default=None, repr=False)
    spans: tuple[tuple[int, int], ...] = field(default=(), repr=False)  # of the words
    confidence: float = 0.0  # that the sentence is in scope, and the best form is right
    rejected: tuple[Parse, ...] = field(default=(), repr=False)  # if the confidence was too low

    def __bool__(self) -> bool:
        return self.form is not None

    @property
    def best(self) -> Parse:
        """The best candidate, however low its confidence."""
        return self.rejected[0] if self.rejected else self

    @property
    def words(self) -> list[str]:
        return [self.sentence[start:end] for start, end in self.spans]

    @property
    def alignment(self) -> list[Link]:
        if self.tree is None:
            return []
        units = [""] * len(self.spans)
        for unit, _, value, words in self.tree.walk():
            label = f"{unit.type} -> {value}" if value else str(unit)
            for word in words:
                units[word] = label
        return [
            Link(self.sentence[start:end], start, end, unit)
            for (start, end), unit in zip(self.spans, units, strict=True)
        ]

    def draw(self) -> str:
        """The tree over its words, as text for a terminal."""
        return draw_text(self.tree, self.words) if self.tree else f"no parse: {self.reason}"

    def svg(self) -> str:
        """The tree over its words, as SVG."""
        return draw_svg(self.tree, self.words) if self.tree else draw_svg(None, [self.draw()])

    _repr_svg_ = svg
