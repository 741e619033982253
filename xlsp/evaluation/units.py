"""Precision and recall for each function and slot."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from xlsp.datasets.corpus import OUT_OF_SCOPE
from xlsp.evaluation.metrics import Record
from xlsp.grammar.keyword_spans import ARRAY
from xlsp.logical_forms.keywords import is_keyword
from xlsp.logical_forms.notations.base import FormError
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.variables import is_variable
from xlsp.parser import Parser

type Kind = Literal["function", "slot"]


class Item(NamedTuple):
    """One call of a function, or one value of a slot."""

    kind: Kind
    name: str
    value: str = ""


def count_items(parser: Parser, form: str | None) -> Counter[Item]:
    """A slot is a keyword, an inner TOP bracket of words alone, or a position that has an atom."""
    notation = parser.model.notation
    if form is not None and form != OUT_OF_SCOPE.head:
        with suppress(FormError):  # a parse can nest deeper than the readers allow
            term = parser.vocabulary.canonicalize_term(notation.parse_form(form))
            if notation.contains_words:
                return Counter(_list_bracket_items(term))
            return Counter(_list_call_items(term._replace(args=term.args or ())))
    return Counter()


def count_record_items(parser: Parser, record: Record) -> tuple[Counter[Item], Counter[Item]]:
    """The gold and the predicted items. A rejected out-of-scope sentence has neither."""
    is_rejected = record["gold"] == OUT_OF_SCOPE.head and not record["answered"]
    predicted = None if is_rejected else record["predicted"]
    return count_items(parser, record["gold"]), count_items(parser, predicted)


def compute_unit_metrics(
    pairs: Iterable[tuple[Counter[Item], Counter[Item]]],
) -> dict[str, dict[str, Record]]:
    """For gold and predicted items. A rate is a percentage, or None if its denominator is 0."""
    gold, predicted, correct = (Counter[tuple[str, str]]() for _ in range(3))
    for expected, actual in pairs:
        for counts, items in ((gold, expected), (predicted, actual), (correct, expected & actual)):
            counts.update(item[:2] for item in items.elements())
    metrics: dict[str, dict[str, Record]] = {"functions": {}, "slots": {}}
    for key in sorted(gold | predicted):
        metrics[f"{key[0]}s"][key[1]] = {
            "precision": _compute_percentage(correct[key], predicted[key]),
            "recall": _compute_percentage(correct[key], gold[key]),
            "f1": _compute_percentage(2 * correct[key], gold[key] + predicted[key]),
            "gold": gold[key],
            "predicted": predicted[key],
        }
    return metrics


def _list_call_items(term: Term) -> Iterator[Item]:
    if term.head != ARRAY:
        yield Item("function", term.head)
    for position, arg in enumerate(term.args or (), 1):
        slot = arg.head if is_keyword(arg) else f"{term.head}.{position}"
        for value in _flatten_arrays(arg.args or () if is_keyword(arg) else [arg]):
            if is_keyword(arg) or (value.args is None and not is_variable(value.head)):
                yield Item("slot", slot, value.head)
            if value.args is not None:
                yield from _list_call_items(value)


def _flatten_arrays(terms: Sequence[Term]) -> Iterator[Term]:
    for term in terms:
        yield from _flatten_arrays(term.args) if term.head == ARRAY and term.args else [term]


def _list_bracket_items(term: Term, is_root: bool = True) -> Iterator[Item]:
    """A prefix `IN:` or `SL:` gives a label's kind. A nested bracket's value is its label."""
    inner = [arg for arg in term.args or () if arg.args is not None]
    prefix = term.head[:3].upper()
    if prefix == "SL:" or not (prefix == "IN:" or is_root or inner):
        yield Item("slot", term.head, " ".join(arg.head for arg in inner or term.args or ()))
    else:
        yield Item("function", term.head)
    for arg in inner:
        yield from _list_bracket_items(arg, False)


def _compute_percentage(count: int, total: int) -> float | None:
    return round(100 * count / total, 2) if total else None
