"""Slots with a few values that recur, such as `on` and `off`.

Training's sentences spell such a value, so it is copied. A foreign sentence has another word for
it, so there it is a constant, which the scorer has to choose.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from xlsp.alignment.triggers import TriggerTable
from xlsp.grammar.grammar import Grammar, keep_order
from xlsp.logical_forms.keywords import is_keyword
from xlsp.logical_forms.terms import Term, unquote_atom
from xlsp.logical_forms.units import Unit
from xlsp.scorers.vocabulary import Vocabulary

MAX_IDENTIFIERS, MAX_STRINGS = 12, 4  # the distinct values of an enumeration
MIN_MEAN_COUNT = 4
MAX_SINGLETON_SHARE = 0.05  # by Good-Turing, the probability of a new value


def add_enumerations(vocabulary: Vocabulary, terms: Iterable[Term]) -> Vocabulary:
    """Add a constant for each value of the copied types that are enumerations."""
    grammar, counts = vocabulary.grammar, defaultdict[str, Counter[str]](Counter)
    for term in terms if vocabulary.lexicon.text_formats else ():
        for node in (x for tree in grammar.derive_trees(term, keep_order)[:1] for x in tree.walk()):
            if node.value and node.unit.type in vocabulary.lexicon.text_formats:
                counts[node.unit.type][node.value] += 1
    values = {name: sorted(row) for name, row in counts.items() if _is_enumeration(row)}
    if not values:
        return vocabulary
    constants = {Unit(name, Term(value)) for name, row in values.items() for value in row}
    grammar = Grammar.from_units({*grammar.units, *constants}, grammar.roots, grammar.unordered)
    triggers = replace(vocabulary.triggers, stems=TriggerTable.from_grammar(grammar).stems)
    return replace(vocabulary, grammar=grammar, triggers=triggers, enumerations=values)


def has_enumerated_key(terms: Sequence[Term]) -> bool:
    """Whether some function always has a keyword whose values are an enumeration."""
    calls, counts = Counter[str](), defaultdict[tuple[str, str], Counter[str]](Counter)
    for call in (x for term in terms for x in term.walk()):
        calls[call.head] += 1
        for key, args in filter(is_keyword, call.args or ()):
            counts[call.head, key].update(x.head for x in args or () if x.args is None)
    return any(
        len(row) > 1 and row.total() == calls[function] and _is_enumeration(row)
        for (function, _), row in counts.items()
    )


def _is_enumeration(counts: Counter[str]) -> bool:
    """Proper names and numbers are none, however few training has."""
    texts = list(map(unquote_atom, counts))
    limit = MAX_IDENTIFIERS if texts == list(counts) else MAX_STRINGS
    return (
        len(counts) <= min(limit, counts.total() / MIN_MEAN_COUNT)
        and list(counts.values()).count(1) <= MAX_SINGLETON_SHARE * counts.total()
        and not any(text.istitle() or text[:1].isdigit() for text in texts)
    )
