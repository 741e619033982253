"""What the worker process does with a model: describing it, and running batches of jobs."""

import logging
import re
import traceback
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import islice
from typing import Any

from pydantic_core import to_json

from xlsp.confidence.estimator import MIN_CONFIDENCE
from xlsp.errors import XlspError
from xlsp.evaluation.records import build_parse_record
from xlsp.lexicon.lexicon import Entry
from xlsp.parser import Parse, Parser
from xlsp.service.messages import Job, Options, Reply
from xlsp.service.suggestions import generate_suggestions

log = logging.getLogger(__name__)
# In the message for an invalid argument of `Parser.parse`, a line starts with its name.
_OPTION_ERROR = re.compile(r"^ *(?P<field>lang|names)\b(?:\[(?P<index>\d+)\])?", re.MULTILINE)


def describe_model(parser: Parser) -> dict[str, Any]:
    """The fields of `ModelInfo`, except `version`."""
    model = parser.model
    return {
        "scorer": model.scorer.config.settings.name,
        "languages": model.languages,
        "notation": model.notation.name,
        "domain": model.domain and getattr(model.domain, "name", type(model.domain).__name__),
        "name_types": parser.name_types,
        "unit_count": len(parser.vocabulary.grammar.units),
        "word_count": len(parser.vocabulary.words),
        "parameter_count": sum(x.numel() for x in model.scorer.parameters()),
        "min_confidence": MIN_CONFIDENCE,
        "suggestions": generate_suggestions(parser),
    }


def warm_up(parser: Parser) -> None:
    """Load the kernels and the readers of values, which would delay the first request."""
    sentence = " ".join([*parser.vocabulary.words[:5], "7"])
    for lang in parser.model.languages:
        parser.parse(sentence, k=2, lang=lang)


def run_batch(parser: Parser, jobs: Sequence[Job]) -> list[Reply]:
    """One reply for each job. Jobs with equal options are parsed in one call."""
    groups: dict[Options, list[int]] = defaultdict(list)
    for index, job in enumerate(jobs):
        groups[job.options].append(index)
    replies: dict[int, Reply] = {}
    for indices in groups.values():
        replies.update(zip(indices, _run_group(parser, [jobs[i] for i in indices]), strict=True))
    return [replies[index] for index in range(len(jobs))]


def _run_group(parser: Parser, jobs: Sequence[Job]) -> list[Reply]:
    """If the call fails, each job is run alone, so that only the job that caused it fails."""
    k, min_confidence, lang, names = jobs[0].options
    try:
        sentences = [sentence for job in jobs for sentence in job.sentences]
        entries = [Entry(*fields) for fields in names] or None
        results: Iterator[Any] = iter(
            parser.parse(sentences, k, min_confidence, lang=lang, names=entries)
        )
        return [_build_reply(parser, job, [*islice(results, len(job.sentences))]) for job in jobs]
    except Exception as error:
        if len(jobs) > 1:
            return [reply for job in jobs for reply in _run_group(parser, [job])]
        if isinstance(error, XlspError) and (match := _OPTION_ERROR.search(str(error))):
            index = [int(match["index"])] if match["index"] else []
            return [Reply.from_error(422, str(error), "body", match["field"], *index)]
        # The message of an exception may quote the sentence, so only its type and stack are logged.
        stack = "".join(traceback.format_tb(error.__traceback__))
        log.error("A request failed with %s at\n%s", type(error).__name__, stack)
        return [Reply.from_error(500, "the parser failed: see the server's log")]


def _build_reply(parser: Parser, job: Job, results: Sequence[Parse | list[Parse]]) -> Reply:
    records = [build_parse_record(parser, result) for result in results]
    if job.explain:
        entries = [*parser.added_names, *(Entry(*fields) for fields in job.options.names)]
        phrases = {entry.phrase.casefold() for entry in entries}
        for record, result in zip(records, results, strict=True):
            parses = result if isinstance(result, list) else [result]
            record["drawings"] = [
                {
                    "svg": parse.svg() if parse else None,
                    "words": _classify_words(parser, parse, job.options.lang, phrases),
                }
                for parse in parses[0].rejected or parses
            ]
    return Reply(200, to_json(records if job.is_list else records[0], inf_nan_mode="null"))


def _classify_words(
    parser: Parser, parse: Parse, lang: str | None, added_phrases: Container[str]
) -> list[dict[str, Any]]:
    """Each word's offsets and role: part of a listed name, copied, unknown or known."""
    vocabulary, words = parser.vocabulary, parse.words
    mentions = vocabulary.encode_sentence(parse.sentence, lang).mentions
    typed_values = vocabulary.lexicon.value_formats
    listed = {x.value for x in mentions if x.listed and x.type not in typed_values}
    roles = dict.fromkeys(range(len(words)), "known")
    for node in parse.tree.walk() if parse.tree else ():
        is_text_slot = vocabulary.top_codec and not node.children and node is not parse.tree
        if node.words and (node.value or is_text_slot):
            text = parse.sentence[parse.spans[node.words[0]][0] : parse.spans[node.words[-1]][1]]
            is_name = node.value in listed or text.casefold() in added_phrases
            roles |= dict.fromkeys(node.words, "name" if is_name else "copied")
    roles |= {index: "unknown" for index, word in enumerate(words) if word in parse.unknown}
    return [{"start": x[0], "end": x[1], "role": roles[i]} for i, x in enumerate(parse.spans)]
