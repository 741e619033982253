"""A scorer and a domain from outside the package: see docs/extending.md."""

from dataclasses import dataclass

import torch
from torch import nn

from xlsp.chart.potentials import PATTERNS, Potentials
from xlsp.domains.base import Answer, Domain
from xlsp.logical_forms.terms import Term
from xlsp.scorers.base import Scorer, ScorerConfig
from xlsp.scorers.batch import Batch
from xlsp.scorers.vocabulary import Vocabulary


class DotProductScorer(Scorer):
    """Scores a word for a unit by the dot product of two vectors with `dimension` elements."""

    def __init__(self, vocabulary: Vocabulary, config: ScorerConfig, dimension: int = 32) -> None:
        super().__init__(vocabulary, config)
        self.pattern = nn.Parameter(torch.zeros(self.shape.units, PATTERNS))
        self.transition = nn.Parameter(torch.zeros(self.shape.states, self.shape.slots))
        self.words = nn.Embedding(len(vocabulary.words) + 1, dimension)
        self.units = nn.Linear(dimension, self.shape.units)

    def forward(self, batch: Batch) -> Potentials:
        emission = self.units(self.words(batch.words))
        names = self.mask_names(batch, emission.new_zeros(()))
        rules = self.build_rules(self.pattern, self.transition)
        return Potentials(batch.spans, rules, emission, names)


@dataclass(frozen=True)
class ModularArithmetic(Domain):
    modulus: int

    def execute_term(self, term: Term, dialect: str | None = None) -> Answer:
        match term.head, [int(x.head) if x.head.isdecimal() else None for x in term.args or ()]:
            case "add", [int(x), int(y)]:
                return [(x + y) % self.modulus]
            case "multiply", [int(x), int(y)]:
                return [x * y % self.modulus]
            case "negate", [int(x)]:
                return [-x % self.modulus]
        return []
