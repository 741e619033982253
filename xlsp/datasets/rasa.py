"""Rasa's YAML training data, as keyword calls: `book_flight(city.from="Oslo")`."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import yaml

from xlsp.datasets.encoding import read_text
from xlsp.datasets.formats import Row
from xlsp.errors import XlspError
from xlsp.lexicon.lexicon import Entry
from xlsp.logical_forms.keywords import make_keyword
from xlsp.logical_forms.notations.functional import FunctionalNotation
from xlsp.logical_forms.terms import Term, quote_text

log = logging.getLogger(__name__)
SUFFIXES = (".yml", ".yaml")
_KINDS = ("intent", "synonym", "lookup", "regex")
_ANNOTATION = re.compile(r"\[([^\[\]]+)\](?:\(([^():]+)(?::([^()]+))?\)|(\{[^{}]*\}|\[\{.*?\}\]))")
_NOTATION = FunctionalNotation(separator=", ")


class _Line(NamedTuple):
    """One example of a block such as `intent: greet`."""

    origin: str
    kind: str
    name: str
    text: str


class _Entity(NamedTuple):
    text: str
    type: str
    key: str  # its type, role and group
    value: str | None  # if it is not the text


def is_rasa_path(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or (path.is_dir() and bool(_list_files(path)))


def read_splits(paths: Mapping[str, Path]) -> tuple[dict[str, list[Row]], list[Entry]]:
    """Each split's rows, and the lexicon of the training split's synonyms and lookup tables."""
    splits, lexicon, shared = {}, list[Entry](), dict[str, str]()
    for split, path in paths.items():
        lines = [line for file in _list_files(path) for line in _read_lines(file)]
        synonyms = shared | {x.text.casefold(): x.name for x in lines if x.kind == "synonym"}
        splits[split] = [_build_row(x, synonyms) for x in lines if x.kind == "intent"]
        if not splits[split]:
            raise XlspError(f"{path} has no examples of intents under the key nlu")
        log.info("Read %d rows from %s", len(splits[split]), path)
        if split == "train" and not any(row.error for row in splits[split]):
            shared, lexicon = synonyms, _build_lexicon(lines, synonyms)
    return splits, lexicon


def _list_files(path: Path) -> list[Path]:
    return (
        sorted(x for x in path.rglob("*") if x.suffix.lower() in SUFFIXES)
        if path.is_dir()
        else [path]
    )


def _read_lines(path: Path) -> Iterator[_Line]:
    """Nodes are composed and not constructed, so that `no` and `007` stay text."""
    try:
        documents = list(yaml.compose_all(read_text(path), yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise XlspError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    sections = filter(None, (_get_members(path, document).get("nlu") for document in documents))
    for block in (x for node in sections if node.value for x in _get_items(path, node)):
        members, origin = _get_members(path, block), _format_origin(path, block)
        kind = next((x for x in _KINDS if isinstance(members.get(x), yaml.ScalarNode)), None)
        if kind is None or not members[kind].value.strip():
            raise XlspError(f"{origin}: expected a name after one of {', '.join(_KINDS)}")
        if kind == "regex" or not ((examples := members.get("examples")) and examples.value):
            reason = "patterns are not used" if kind == "regex" else "it has no examples"
            log.warning("%s: skipped the %s %s: %s", origin, kind, members[kind].value, reason)
            continue
        for line_origin, text in _read_examples(path, examples):
            yield _Line(line_origin, kind, members[kind].value.strip(), text.strip())


def _read_examples(path: Path, examples: yaml.Node) -> Iterator[tuple[str, str]]:
    """A block of lines that start with a hyphen, or a list of texts or of mappings with `text`."""
    if isinstance(examples, yaml.ScalarNode):
        if examples.style != "|" and " - " in examples.value:  # YAML has joined its lines
            raise XlspError(f"{_format_origin(path, examples)}: write | after examples:")
        for offset, line in enumerate(map(str.strip, examples.value.split("\n")), 1):
            origin = _format_origin(path, examples, offset)
            if line.startswith("-"):
                yield origin, line[1:]
            elif line and not line.startswith("#"):
                raise XlspError(f"{origin}: an example must start with a hyphen")
        return
    for item in _get_items(path, examples):
        if not isinstance(text := _get_members(path, item).get("text", item), yaml.ScalarNode):
            raise XlspError(f"{_format_origin(path, item)}: expected text; write | after examples:")
        yield _format_origin(path, text), text.value


def _get_members(path: Path, node: yaml.Node) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    members: dict[str, yaml.Node] = {}
    for key, value in pairs:
        if isinstance(key, yaml.ScalarNode) and members.setdefault(key.value, value) is not value:
            raise XlspError(f"{_format_origin(path, key)}: the key {key.value} occurs twice")
    return members


def _get_items(path: Path, node: yaml.Node) -> list[yaml.Node]:
    if not isinstance(node, yaml.SequenceNode):
        raise XlspError(f"{_format_origin(path, node)}: expected a list")
    return list(node.value)


def _format_origin(path: Path, node: yaml.Node, offset: int = 0) -> str:
    return f"{path}, line {node.start_mark.line + 1 + offset}"


def _find_entities(text: str) -> Iterator[_Entity]:
    """Raise `ValueError` if an annotation is malformed."""
    for surface, type_name, value, source in _ANNOTATION.findall(text):
        fields = (
            json.loads(source, parse_int=str, parse_float=str)
            if source
            else {"entity": type_name, "value": value}
        )
        for entity in fields if isinstance(fields, list) else [fields]:
            parts = (
                [entity.get(x) or "" for x in ("entity", "role", "group", "value")]
                if isinstance(entity, dict)
                else [""]
            )
            if not (parts[0] and all(isinstance(part, str) for part in parts)):
                raise ValueError(f"{source} needs an entity, and text in each field")
            key = re.sub(r"[^\w.-]|^(?=[\d-])", "_", ".".join(x.strip() for x in parts[:3] if x))
            yield _Entity(surface.strip(), parts[0].strip(), key, parts[3].strip() or None)


def _build_row(line: _Line, synonyms: Mapping[str, str]) -> Row:
    values = defaultdict(list)
    try:
        for text, _, key, value in _find_entities(line.text):
            values[key].append(Term(_quote_value(value or text, synonyms)))
    except ValueError as error:
        return Row(line.origin, {}, f"an annotation cannot be read: {error}")
    if re.search(r"\][({]", sentence := _ANNOTATION.sub(r"\1", line.text)):
        return Row(line.origin, {}, "an annotation is not closed")
    args = [
        make_keyword(x, y[0] if len(y) == 1 else Term("[", (*y,)))
        for x, y in sorted(values.items())
    ]
    term = Term(re.sub(r"""[()\[\],'"]""", "_", line.name), tuple(args) or None)
    return Row(line.origin, {"sentence": sentence, "form": _NOTATION.format_term(term)})


def _build_lexicon(lines: list[_Line], synonyms: Mapping[str, str]) -> list[Entry]:
    """A lookup table's entries go to the slots of an annotated value that has the same label."""
    entities = [x for line in lines if line.kind == "intent" for x in _find_entities(line.text)]
    tables = {line.name for line in lines if line.kind == "lookup"} & {x.type for x in entities}
    entries = [
        Entry(x.text, _quote_value(x.value or x.text, synonyms), x.type)
        for x in entities
        if x.value or x.type in tables
    ]
    for _, kind, name, text in lines:
        if (kind == "synonym" and text != name) or (kind == "lookup" and name in tables):
            entries.append(
                Entry(text, _quote_value(text, synonyms), name if kind == "lookup" else None)
            )
    return list(dict.fromkeys(entries))


def _quote_value(text: str, synonyms: Mapping[str, str]) -> str:
    return quote_text(synonyms.get(text.casefold(), text), '"')
