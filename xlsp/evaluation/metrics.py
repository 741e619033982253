"""Scoring a parser on examples."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from xlsp.datasets.corpus import OUT_OF_SCOPE, Example
from xlsp.datasets.languages import resolve_language
from xlsp.logical_forms.terms import Term
from xlsp.parser import Parse, Parser

log = logging.getLogger(__name__)
type Execute = Callable[[str], Any]
type Record = dict[str, Any]
CALIBRATION_BINS = 10


def predict_examples(
    parser: Parser,
    examples: Sequence[Example],
    execute: Execute | None = None,
    min_confidence: float | None = None,
) -> list[Record]:
    """A form is correct if it is the gold one, or has its answer by `execute` or the domain.

    The best candidate is scored even if it was rejected. An out-of-scope example must be rejected.
    """
    format_term, domain = parser.model.notation.format_term, parser.model.domain

    def compare_answers(predicted: Term, gold: Term) -> bool:
        if execute is None:
            return domain is not None and domain.compare_answers(predicted, gold)
        try:
            return bool(execute(format_term(predicted)) == execute(format_term(gold)))
        except Exception as error:  # the user's executor may reject a wrong parse in any way
            form = format_term(predicted)
            log.warning("The executor failed on %s or on its gold form: %r", form, error)
            return False

    def build_record(example: Example, parse: Parse) -> Record:
        term, canonicalize = parse.best.term, parser.vocabulary.canonicalize_term
        exact = term is not None and canonicalize(term) == canonicalize(example.term)
        if example.is_out_of_scope:
            exact = correct = not parse
        else:
            correct = exact or (term is not None and compare_answers(term, example.term))
        return {
            "id": example.id,
            "lang": example.lang,
            "sentence": example.sentence,
            "gold": format_term(example.term),
            "predicted": parse.best.form,
            "probability": parse.probability,
            "confidence": parse.confidence,
            "answered": bool(parse),
            "exact": exact,
            "correct": correct,
        } | ({"category": example.category} if example.category else {})

    languages = [resolve_language(example.lang, *parser.model.languages) for example in examples]
    parses = parser.parse([x.sentence for x in examples], None, min_confidence, lang=languages)
    return list(map(build_record, examples, parses, strict=True))


def compute_metrics(records: Sequence[Record]) -> dict[str, float]:
    """Percentages. Out-of-scope examples count only in their recall and `answered_accuracy`."""
    scored = [record for record in records if record["gold"] != OUT_OF_SCOPE.head]
    parsed = [record for record in scored if record["predicted"] is not None]
    accuracy, precision = (_compute_rate(x, "correct") for x in (scored, parsed))
    metrics = {
        "exact_match": _compute_rate(scored, "exact"),
        "accuracy": accuracy,
        "precision": precision,
        "recall": accuracy,
        "f1": 200 * sum(x["correct"] for x in scored) / max(len(parsed) + len(scored), 1),
        "coverage": _compute_rate(scored, "answered"),
        "answered_accuracy": _compute_rate([x for x in records if x["answered"]], "correct"),
    }
    if out_of_scope := [record for record in records if record["gold"] == OUT_OF_SCOPE.head]:
        metrics["out_of_scope_recall"] = _compute_rate(out_of_scope, "correct")
    categories = sorted({record["category"] for record in scored if "category" in record})
    for category in categories if len(categories) > 1 else ():
        members = [record for record in scored if record.get("category") == category]
        metrics[f"accuracy.{category}"] = _compute_rate(members, "correct")
    return metrics


def compute_calibration_error(records: Sequence[Record], key: str = "probability") -> float:
    """The mean gap between `key` and the rate of correct forms, over equally wide bins of `key`."""
    gaps = [0.0] * CALIBRATION_BINS
    for record in records:
        index = min(int(record[key] * CALIBRATION_BINS), CALIBRATION_BINS - 1)
        gaps[index] += record[key] - (record["correct"] and record["gold"] != OUT_OF_SCOPE.head)
    return sum(map(abs, gaps)) / len(records)


def _compute_rate(records: Sequence[Record], key: str) -> float:
    return 100 * sum(bool(record[key]) for record in records) / max(len(records), 1)
