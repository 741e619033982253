"""Gapping: one phrase expresses both calls of `sequence(turn_on(lamp), turn_on(radio))`.

A corpus that joins whole commands seldom shows that, so its units and a few examples are generated.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice, pairwise, product, repeat
from typing import NamedTuple

from xlsp.datasets.corpus import Example
from xlsp.grammar.grammar import ROOT_TYPE, Grammar
from xlsp.logical_forms.macros import is_macro
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import HOLE, Unit, fill_template
from xlsp.scorers.vocabulary import Vocabulary
from xlsp.text.tokenizer import Token

MAX_GAPPED_UNITS = 24
EXAMPLES_PER_UNIT = 2
MIN_ASSOCIATION = 0.5  # P(word | conjunction) P(conjunction | word), for it to be the conjunction's


class _Command(NamedTuple):
    """A training example, with its tokens and the first span of its first name."""

    example: Example
    tokens: Sequence[Token]
    start: int
    end: int


def add_gapping(
    vocabulary: Vocabulary, examples: Sequence[Example]
) -> tuple[Vocabulary, list[Example]]:
    """The vocabulary with its gapped units, and some examples of each."""
    grammar = vocabulary.grammar
    if not (pairs := _list_gappable_pairs(grammar.units)):
        return vocabulary, []
    by_root: dict[Unit, list[_Command]] = defaultdict(list)
    for example in examples:
        sentence = vocabulary.encode_sentence(example.sentence)
        for states, spans, _ in vocabulary.encode_term(example.term, sentence)[:1]:
            _, start, end = spans[0] if spans else (0, 0, 0)
            by_root[grammar.units[states[0]]].append(_Command(example, sentence.tokens, start, end))
    units, generated = set(grammar.units), []
    commands = [command for group in by_root.values() for command in group]
    for conjunction, function in pairs:
        if word := _find_conjunction_word(by_root[conjunction], commands):
            assert conjunction.template
            assert function.template
            [template] = fill_template(conjunction.template, repeat([function.template]))
            units.add(Unit(ROOT_TYPE, template, function.slots * 2))
            distinct = {command.example.term: command for command in by_root[function]}
            for first, second in islice(pairwise(distinct.values()), EXAMPLES_PER_UNIT):
                generated.append(_join_commands(first, second, word, template.head))
    grammar = Grammar.from_units(units, grammar.roots, grammar.unordered)
    return replace(vocabulary, grammar=grammar), generated


def _list_gappable_pairs(units: Collection[Unit]) -> list[tuple[Unit, Unit]]:
    """Each conjunction of two whole forms, with each form that is a function of one name.

    Where a name is a whole form too, as in arithmetic, a second name is an operand by itself.
    """
    names = {unit.type for unit in units if unit.is_name}
    roots = [unit for unit in units if unit.type == ROOT_TYPE and ROOT_TYPE not in names]
    binary = [x for x in roots if x.slots == (ROOT_TYPE, ROOT_TYPE)]
    conjunctions = [x for x in binary if x.template and x.template.args == (HOLE, HOLE)]
    functions = [x for x in roots if len(x.slots) == 1 and x.slots[0] in names]
    pairs = list(
        product(conjunctions, (x for x in functions if x.template and not is_macro(x.template)))
    )
    return pairs if len(pairs) <= MAX_GAPPED_UNITS else []


def _join_commands(first: _Command, second: _Command, word: str, head: str) -> Example:
    """Insert `word` and the `second` name after the `first`. An article before both is kept."""
    has_article = min(first.start, second.start) > 1 and (
        first.tokens[first.start - 1].word == second.tokens[second.start - 1].word
    )
    start, end = second.tokens[second.start - has_article].start, second.tokens[second.end - 1].end
    text, offset = first.example.sentence, first.tokens[first.end - 1].end
    text = f"{text[:offset]} {word} {second.example.sentence[start:end]}{text[offset:]}"
    return first.example._replace(
        sentence=text, term=Term(head, (first.example.term, second.example.term))
    )


def _find_conjunction_word(own: Sequence[_Command], commands: Sequence[_Command]) -> str | None:
    counts, totals = (
        Counter(word for x in group for word in dict.fromkeys(token.word for token in x.tokens))
        for group in (own, commands)
    )
    scores = {word: count**2 / (len(own) * totals[word]) for word, count in counts.items()}
    word = max(scores, key=scores.__getitem__, default=None)
    return word if word and scores[word] >= MIN_ASSOCIATION else None
