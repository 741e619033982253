"""Parent-child pairs that the types allow, but that are implausible in the database.

The reranker would reject such forms too, but only after they had filled its beam.
"""

from collections.abc import Hashable, Iterable, Sequence
from itertools import product, repeat

from xlsp.domains.base import Edge
from xlsp.domains.geoquery.validation import SemanticValidator
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import HOLE, Unit, fill_template


def find_invalid_edges(units: Sequence[Unit], validator: SemanticValidator) -> list[Edge]:
    """The edges that have a violation whatever the child's argument is.

    Raised and binary units are skipped, since one neighbour doesn't determine their meaning.
    """
    name_types = {unit.type for unit in units if unit.is_name}
    simple = [x for x in units if not (x.is_name or x.raise_depth or x.is_intermediate)]
    leaves = {unit: _apply_unit(unit, HOLE) for unit in simple if name_types.issuperset(unit.slots)}
    functions = [unit for unit in simple if len(unit.slots) == 1 and unit not in leaves]

    def sample_calls(unit: Unit, arguments: Iterable[Term]) -> list[Term]:
        """One valid call of each class."""
        calls: dict[Hashable, Term] = {}
        for call in (_apply_unit(unit, argument) for argument in arguments):
            if not validator.count_violations(call):
                calls.setdefault(validator.classify_query(call), call)
        return list(calls.values())

    shallow = [*leaves.values(), *(y for x in functions for y in sample_calls(x, leaves.values()))]
    samples = {unit: sample_calls(unit, shallow) for unit in functions}
    samples |= {unit: [term] for unit, term in leaves.items()}
    return [
        (parent, child)
        for parent, child in product(functions, samples)
        if all(validator.count_violations(_apply_unit(parent, term)) for term in samples[child])
    ]


def _apply_unit(unit: Unit, argument: Term) -> Term:
    assert unit.template
    return fill_template(unit.template, repeat([argument]))[0]
