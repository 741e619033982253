"""A parse as JSON values: the output of `predict --json` and of the service."""

from typing import Any

from xlsp.parser import Parse, Parser


def build_parse_record(
    parser: Parser, result: Parse | list[Parse], dialect: str | None = None
) -> dict[str, Any]:
    """`result` is what `Parser.parse` returns for one sentence: with `k`, a list.

    The record has `candidates` if `result` is a list, or was rejected for its confidence.
    """
    parses = result if isinstance(result, list) else [result]
    record = {"sentence": parses[0].sentence, **_build_form_record(parser, parses[0], dialect)}
    if isinstance(result, list) or result.rejected:
        candidates = parses[0].rejected or parses
        record["candidates"] = [_build_form_record(parser, x, dialect) for x in candidates if x]
    return record


def _build_form_record(parser: Parser, parse: Parse, dialect: str | None) -> dict[str, Any]:
    return {
        "form": parse.form,
        "probability": parse.probability,
        "confidence": parse.confidence,
        "answer": parser.answer(parse, dialect),
        "alignment": [
            {"word": word, "start": start, "end": end, "unit": unit}
            for word, start, end, unit in parse.alignment
        ],
        "unknown": parse.unknown,
        "reason": parse.reason,
    }
