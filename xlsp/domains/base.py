"""The interface of a domain."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import is_dataclass
from typing import Any, ClassVar, Protocol

from xlsp.errors import XlspError
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import Unit

type Answer = list[Any]  # of JSON values
type Edge = tuple[Unit, Unit]  # a parent with one slot, and its child


class Domain(Protocol):
    """What forms mean. An implementation is a frozen dataclass, whose fields are saved as JSON."""

    name: ClassVar[str]  # its key, if it is in `DOMAINS`
    synonym_groups: ClassVar[Sequence[Set[str]]] = ()  # functions that the same words express
    reranker_weights: ClassVar[Mapping[str, float]] = {}  # those that replace the defaults

    def execute_term(self, term: Term, dialect: str | None = None) -> Answer:
        """The answer for users, or that of a `dialect`. It is empty if `term` cannot be run."""

    def compare_answers(self, predicted: Term, gold: Term) -> bool:
        """Whether `predicted` counts as correct."""
        return self.execute_term(predicted) == self.execute_term(gold)

    def count_violations(self, template: Term) -> int:
        """The number of implausible parts of a form, whose names may be holes."""
        return 0

    def compute_edge_penalties(self, units: Sequence[Unit]) -> dict[Edge, float]:
        """What to subtract from the transition scores of implausible edges."""
        return {}


def require_domain_class(value: Any) -> type[Domain]:
    """A subclass that overrides no `execute_term` would find every pair of answers equal."""
    cls: type[Domain] = value
    if not (Domain in getattr(value, "__mro__", ()) and is_dataclass(value)):
        raise XlspError(f"a domain must be a dataclass that extends {__name__}.Domain: {value!r}")
    if cls.execute_term is Domain.execute_term:
        raise XlspError(f"the domain {cls.__name__} must define execute_term")
    return cls
