"""GeoQuery as a `Domain`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from xlsp.domains.base import Answer, Domain, Edge
from xlsp.domains.geoquery.database import Facts
from xlsp.domains.geoquery.edges import find_invalid_edges
from xlsp.domains.geoquery.executor import DIALECTS, Executor
from xlsp.domains.geoquery.validation import SYNONYM_GROUPS, SemanticValidator
from xlsp.errors import require_choice
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import Unit

INVALID_EDGE_PENALTY = 3.0


@dataclass(frozen=True)
class GeoQueryDomain(Domain):
    """Users get the `corrected` dialect, and accuracy is scored in the `standard` one."""

    name, synonym_groups = "geoquery", SYNONYM_GROUPS
    # Fitted on held-out training data. With violations ruled out, an unseen edge deserves more
    # probability than the chart gives it.
    reranker_weights: ClassVar = {
        "chart_score": 0.6, "classifier_score": 0.07, "ibm1_score": 0.15, "matching_score": 0.41,
        "alignment_regret": -0.45, "node_count": -1.4, "entity_tokens": 4.4, "copied_names": 0.0,
        "unused_triggers": -1.1, "unseen_edges": 0.47,
    }  # fmt: skip
    facts: Facts

    def execute_term(self, term: Term, dialect: str | None = None) -> Answer:
        return self._get_executor(dialect or "corrected").execute_query(term)

    def compare_answers(self, predicted: Term, gold: Term) -> bool:
        return self.execute_term(predicted, "standard") == self.execute_term(gold, "standard")

    def count_violations(self, template: Term) -> int:
        return self._validator.count_violations(template)

    def compute_edge_penalties(self, units: Sequence[Unit]) -> dict[Edge, float]:
        return dict.fromkeys(find_invalid_edges(units, self._validator), INVALID_EDGE_PENALTY)

    def _get_executor(self, dialect: str) -> Executor:
        if dialect not in self._executors:
            require_choice("dialect", dialect, DIALECTS)
            self._executors[dialect] = Executor(self.facts, dialect)
        return self._executors[dialect]

    @cached_property
    def _executors(self) -> dict[str, Executor]:
        return {}

    @cached_property
    def _validator(self) -> SemanticValidator:
        return SemanticValidator(self._get_executor("corrected"))
