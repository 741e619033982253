"""What cross-validation shows about a data set: its suspect labels, and its weak units."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from xlsp.evaluation.metrics import Record
from xlsp.evaluation.units import Item
from xlsp.logical_forms.terms import Term

MIN_EXAMPLES = 5  # of a function or slot
MAX_CONFUSED_ITEMS = 2  # missing from one prediction, or extra: with more, pairs are arbitrary
MIN_PROBABILITY = 1e-6  # so that a form which the model cannot give has a finite ratio
RARITY_WEIGHT, PSEUDOCOUNT = 3, 3
NOTHING, OTHER_VALUE = "(nothing)", "(another value)"


class Prediction(NamedTuple):
    """Of a held-out example."""

    record: Record  # that of `predict_examples`, with the example's `origin`
    gold_items: Counter[Item]
    predicted_items: Counter[Item]
    gold_probability: float
    words: tuple[str, ...]  # normalized, without punctuation
    gold_term: Term | None  # canonical; None if a form contains its sentence


class Audit(NamedTuple):
    """Each list has the most important finding first. Its `examples` are records."""

    examples: int
    accuracy: float
    wrong_labels: list[Record]
    contradictions: list[Record]
    confusions: list[Record]
    rare_units: list[Record]


def audit_predictions(predictions: Sequence[Prediction]) -> Audit:
    accuracy = 100 * sum(x.record["correct"] for x in predictions) / len(predictions)
    return Audit(
        len(predictions),
        accuracy,
        rank_wrong_labels(predictions),
        find_contradictions(predictions),
        count_confusions(predictions),
        find_rare_units(predictions),
    )


def rank_wrong_labels(predictions: Sequence[Prediction]) -> list[Record]:
    """By `suspicion`: the log ratio of the confidence in another form to the gold probability.

    It is discounted if the prediction lacks a rare unit, which a parser misses even where it is
    right.
    """
    counts = Counter(key for x in predictions for key in {item[:2] for item in x.gold_items})
    records = []
    for record, gold, predicted, probability, *_ in predictions:
        if not record["correct"] and record["predicted"] is not None:
            count = min((counts[item[:2]] for item in gold - predicted), default=math.inf)
            ratio = (record["confidence"] + MIN_PROBABILITY) / (probability + MIN_PROBABILITY)
            suspicion = math.log(ratio) - RARITY_WEIGHT * math.log1p(PSEUDOCOUNT / count)
            records.append(record | {"gold_probability": probability, "suspicion": suspicion})
    return sorted(records, key=lambda record: -record["suspicion"])


def find_contradictions(predictions: Sequence[Prediction]) -> list[Record]:
    """Sentences that have the same words and different forms, the commonest form first."""
    groups: dict[object, dict[object, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for x in predictions:
        form = x.gold_term or frozenset(x.gold_items.items())
        groups[x.record["lang"], x.words or x.record["sentence"]][form].append(x.record)
    found = [
        [record for same in sorted(forms.values(), key=len, reverse=True) for record in same]
        for forms in groups.values()
        if len(forms) > 1
    ]
    found.sort(key=len, reverse=True)
    return [{"sentence": records[0]["sentence"], "examples": records} for records in found]


def count_confusions(predictions: Sequence[Prediction]) -> list[Record]:
    examples = defaultdict(list)
    for prediction in (x for x in predictions if not x.record["correct"]):
        for pair in dict.fromkeys(_list_confusions(prediction)):
            examples[pair].append(prediction.record)
    return [
        {"gold": gold, "predicted": predicted, "count": len(records), "examples": records}
        for (gold, predicted), records in sorted(examples.items(), key=lambda x: -len(x[1]))
    ]


def find_rare_units(predictions: Sequence[Prediction]) -> list[Record]:
    """Functions and slots with under `MIN_EXAMPLES` distinct sentences. A rare function's
    positional slots are not listed beside it."""
    examples: dict[tuple[str, str], dict[object, Record]] = defaultdict(dict)
    for prediction in predictions:
        for item in prediction.gold_items:
            examples[item[:2]].setdefault(prediction.words, prediction.record)
    rare = {key: [*x.values()] for key, x in sorted(examples.items()) if len(x) < MIN_EXAMPLES}
    return [
        {"kind": kind, "name": name, "count": len(records), "examples": records}
        for (kind, name), records in sorted(rare.items(), key=lambda x: len(x[1]))
        if kind == "function" or ("function", name.rpartition(".")[0]) not in rare
    ]


def _list_confusions(prediction: Prediction) -> Iterator[tuple[str, str]]:
    """Pairs of a gold unit and the one predicted instead. Slots count if the functions agree."""
    gold, predicted = prediction.gold_items, prediction.predicted_items
    missing, extra = list(gold - predicted), list(predicted - gold)
    functions = [[x.name for x in items if x.kind == "function"] for items in (missing, extra)]
    if any(functions):
        if max(map(len, functions)) <= MAX_CONFUSED_ITEMS:
            yield from product(functions[0] or [NOTHING], functions[1] or [NOTHING])
        return
    for item in missing:
        other = next((x for x in extra if x.value == item.value), None)
        if other := other or next((x for x in extra if x.name == item.name), None):
            extra.remove(other)
            yield item.name, OTHER_VALUE if other.name == item.name else other.name
        else:
            yield item.name, NOTHING
    yield from ((NOTHING, item.name) for item in extra)
