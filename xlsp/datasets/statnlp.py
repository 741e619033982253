"""StatNLP's format: blocks of `id:`, `nl:`, `mrl:`, `productions:` and units in pre-order."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from xlsp.datasets.corpus import Example, parse_id
from xlsp.datasets.encoding import read_text
from xlsp.errors import XlspError
from xlsp.lexicon.lexicon import Entry
from xlsp.logical_forms.notations.base import MAX_DEPTH
from xlsp.logical_forms.notations.functional import FunctionalNotation
from xlsp.logical_forms.terms import Term, quote_text
from xlsp.logical_forms.units import HOLE, Tree, Unit, get_item_type

_PRODUCTION = re.compile(r"\*n:(\S+)\s*->\s*\(\{(.*)\}\)")
_SLOT = re.compile(r"\*n:(\w+)")


def read_corpus(path: Path, lang: str) -> list[Example]:
    """The productions are the gold tree. The `mrl:` lines, which can disagree, are not read."""
    examples = []
    for line_number, fields, productions in _read_blocks(path):
        origin = f"{path}, line {line_number}"
        try:
            tree, term = _parse_productions(tuple(productions))
        except XlspError as error:
            raise XlspError(f"{origin}: {error}") from None
        key = parse_id(fields.get("id", str(line_number)))
        examples.append(Example(key, fields["nl"], term, lang, origin, tree))
    if not examples:
        raise XlspError(f"{path} has no examples")
    return examples


def read_lexicon(path: Path, lang: str | None) -> list[Entry]:
    leaves = [(x.sentence, x.tree) for x in read_corpus(path, lang or "") if x.tree]
    return [Entry(phrase, x.value, x.unit.type, lang) for phrase, x in leaves if x.value]


def _read_blocks(path: Path) -> Iterator[tuple[int, dict[str, str], list[str]]]:
    blocks: list[tuple[int, dict[str, str], list[str]]] = []
    for line_number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        key, _, value = line.partition(":")
        if key in ("id", "nl", "mrl", "productions"):
            if not blocks or blocks[-1][2] or key in blocks[-1][1]:
                blocks.append((line_number, {}, []))
            blocks[-1][1][key] = value.strip()
        elif key == "*n" and blocks:
            blocks[-1][2].append(line)
        elif line:
            raise XlspError(f"{path}, line {line_number}: expected id:, nl:, mrl: or a production")
    for line_number, fields, productions in blocks:
        if "nl" not in fields:
            raise XlspError(f"{path}, line {line_number}: this block has no nl: line")
        yield line_number, fields, productions


@lru_cache(1 << 12)  # translations of a corpus repeat its forms
def _parse_productions(productions: tuple[str, ...]) -> tuple[Tree, Term]:
    nodes = map(_parse_production, productions)
    tree = _build_tree(nodes, 0)
    if next(nodes, None):
        raise XlspError("there are more productions than slots")
    return tree, tree.term


@lru_cache(1 << 12)
def _parse_production(line: str) -> Tree:
    if not (match := _PRODUCTION.fullmatch(line)):
        raise XlspError(f"cannot read the production {line}")
    type_name, body = match[1], match[2].strip()
    if name := re.fullmatch(r"'(.*)'", body):
        return Tree(Unit(type_name), value=quote_text(name[1].strip()))
    slots = tuple(_SLOT.findall(body))
    if len(slots) > 2:
        raise XlspError(f"a production can have at most two slots: {line}")
    return Tree(Unit(type_name, _build_template(FunctionalNotation().parse_form(body)), slots))


def _build_template(term: Term) -> Term:
    if term.args is None:
        return HOLE if _SLOT.fullmatch(term.head) else term
    return Term(term.head, tuple(map(_build_template, term.args)))


def _build_tree(nodes: Iterator[Tree], depth: int) -> Tree:
    if not (node := next(nodes, None)):
        raise XlspError("a production is missing")
    if depth > MAX_DEPTH:
        raise XlspError(f"a form can nest at most {MAX_DEPTH} deep")
    children = tuple(_build_tree(nodes, depth + 1) for _ in node.unit.slots)
    for child, slot in zip(children, node.unit.slots, strict=True):
        if child.unit.type not in (slot, get_item_type(slot)):
            raise XlspError(f"{child.unit} cannot fill the {slot} slot of {node.unit}")
    return Tree(node.unit, children, node.value)
