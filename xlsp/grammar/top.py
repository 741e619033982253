"""Converting between trees and TOP forms, which are labelled brackets around the sentence.

A bracket is a unit whose one slot is the list of the brackets inside it. Its words are not part
of the unit: they are the node's words in the hybrid tree, so a form fixes its own alignment.

A wordless node has no span score, so nothing in the sentence could choose it. As in constituency
parsing, a *unary chain* of brackets around the same words is therefore collapsed into one unit.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, islice, permutations, product
from typing import NamedTuple

from xlsp.grammar.grammar import MAX_ORDERS, MAX_TYPINGS, Grammar, keep_order
from xlsp.grammar.induction import induce_bracket_units
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import HOLE, OWNER_SEPARATOR, TEXT, Tree, Unit, get_item_type
from xlsp.text.tokenizer import Token, Tokenizer

MIN_NORMALIZED_FRACTION = 0.1  # of a label's values that their sentences lack, if it has constants
MIN_NORMALIZED_COUNT = 2
CHAIN_SEPARATOR = "["  # between the labels of a chain that owns a list type; no label contains it


class _Alignment(NamedTuple):
    term: Term  # in the sentence's order
    words: list[tuple[int, ...]]  # each bracket's own tokens, in pre-order


class _TokenIndex:
    """Matches a form's words by their characters, since it may segment them differently."""

    def __init__(self, words: Sequence[str], tokenizer: Tokenizer) -> None:
        self.tokenizer, self.text, self.token_count = tokenizer, "".join(words), len(words)
        self.offsets = list(accumulate(map(len, words), initial=0))
        self.indices = {offset: index for index, offset in enumerate(self.offsets)}

    def match_atoms(self, atoms: Iterable[Term], starts: Iterable[int]) -> list[range]:
        """The spans that spell `atoms`, from any of the tokens `starts`."""
        text, offsets = _join_atoms(atoms, self.tokenizer), self.offsets
        found = (start for start in starts if self.text.startswith(text, offsets[start]))
        ends = ((start, self.indices.get(offsets[start] + len(text))) for start in found)
        return [range(start, end) for start, end in ends if end is not None]

    def find_value(self, bracket: Term) -> list[range]:
        return self.match_atoms(bracket.args or (), range(self.token_count))


@dataclass(frozen=True)
class TopCodec:
    """Unless `has_all_tokens`, only the innermost brackets contain words.

    `constants` are, by label, the normalized values: `[SL:SIZE LARGE ]` for "big". Each is a unit.
    """

    has_all_tokens: bool
    constants: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def from_examples(cls, pairs: Iterable[tuple[str, Term]], tokenizer: Tokenizer) -> TopCodec:
        totals, missing, complete = Counter[str](), Counter[str](), []
        values: dict[str, set[str]] = defaultdict(set)
        for text, term in pairs:
            spelling, parts = "".join(tokenizer.split_words(text)), list(term.walk())
            is_mixed = any(len({x.args is None for x in part.args or ()}) > 1 for part in parts)
            atoms = (part for part in parts if part.args is None)
            complete.append(is_mixed or _join_atoms(atoms, tokenizer) == spelling)
            for bracket in filter(_is_innermost, parts):
                totals[bracket.head] += 1
                missing[bracket.head] += _join_atoms(bracket.args or (), tokenizer) not in spelling
                if (value := _format_value(bracket)) not in text:
                    values[bracket.head].add(value)
        constants = {
            label: sorted(values[label])
            for label, count in sorted(missing.items())
            if count >= max(MIN_NORMALIZED_COUNT, MIN_NORMALIZED_FRACTION * totals[label])
        }
        return cls(sum(complete) > len(complete) / 2, constants)

    def induce_grammar(self, terms: Sequence[Term], per_label: bool, extended: bool) -> Grammar:
        """With `per_label`, each label has its own list type. An `extended` grammar has collapsed
        chains, and lets an outermost bracket hold any number of brackets."""
        if extended:
            terms = [*terms, *self._vary_arities(terms)]
        units = induce_bracket_units(list(map(self.strip_words, terms)), per_label)
        if extended and self.has_all_tokens:
            units = self._collapse_chains(units, terms)
        return Grammar.from_units(units, ["Form"])

    def _vary_arities(self, terms: Sequence[Term]) -> Iterator[Term]:
        """Each outermost label with no bracket, if any occurs so, and with a repeated one."""
        inner = [(x.head, [y for y in x.args or () if y.args is not None]) for x in terms]
        has_leaves = not all(brackets for _, brackets in inner)
        for head, bracket in {head: brackets[0] for head, brackets in inner if brackets}.items():
            yield Term(head, (bracket, bracket))
            if has_leaves:
                yield Term(head, (TEXT,) * self.has_all_tokens)

    def _collapse_chains(self, units: set[Unit], terms: Sequence[Term]) -> set[Unit]:
        """A chain over a list can still be wordless, so it gets a list type of its own."""
        by_template = {unit.template: unit for unit in units}
        types = {unit.template.head: unit.type for unit in units if unit.template}
        chains: dict[Term, bool] = defaultdict(bool)  # whether each is ever wordless
        stack = list(terms)
        while stack:
            *outer, term = _list_chain(stack.pop())
            inner = [arg for arg in term.args or () if arg.args is not None]
            template = Term(term.head, (HOLE,)) if inner else self.strip_words(term)
            for bracket in reversed(outer):
                template = Term(bracket.head, (template,))
            chains[template] |= bool(outer) and len(inner) == len(term.args or ()) > 1
            stack += inner
        collapsed = set()
        for template, is_wordless in chains.items():
            brackets = _list_chain(template)
            slots = by_template[brackets[-1]].slots
            if is_wordless:
                owner = CHAIN_SEPARATOR.join(bracket.head for bracket in brackets)
                slots = (OWNER_SEPARATOR.join([slots[0].split(OWNER_SEPARATOR)[0], owner]),)
            collapsed.add(Unit(types[template.head], template, slots))
            lists = ((slot, item) for slot in slots if (item := get_item_type(slot)))
            collapsed.update(Unit(x, Term("", (HOLE, HOLE)), (item, x)) for x, item in lists)
        return collapsed

    def strip_words(self, term: Term) -> Term:
        """The form without its words, but with its constants."""
        if self._is_constant(term):
            return term
        inner = tuple(self.strip_words(arg) for arg in term.args or () if arg.args is not None)
        return Term(term.head, inner or (TEXT,) * bool(term.args))

    def _is_constant(self, term: Term) -> bool:
        values = self.constants.get(term.head)
        return values is not None and _is_innermost(term) and _format_value(term) in values

    def encode_term(
        self, term: Term, tokens: Sequence[Token], tokenizer: Tokenizer, grammar: Grammar
    ) -> list[Tree]:
        """The trees of a form, each node with the words that the form gives it."""
        index, trees = _TokenIndex([token.word for token in tokens], tokenizer), []
        alignments: Iterator[_Alignment]
        if self.has_all_tokens:
            found = self._align_all_tokens(term, index, 0)
            alignments = (_Alignment(term, x) for x, end in found if end == len(tokens))
        else:
            alignments = self._align_values(term, index)
        for ordered, words in islice(alignments, MAX_TYPINGS):
            typings = grammar.derive_trees(self.strip_words(ordered), keep_order)
            aligned = [x for tree in typings if (x := _attach_words(tree, iter(words)))]
            sizes = [len(list(tree.walk())) for tree in aligned]  # a chain is collapsed if possible
            trees += [tree for tree, size in zip(aligned, sizes, strict=True) if size == min(sizes)]
        return list(dict.fromkeys(trees))  # two equal brackets can be swapped

    def _align_all_tokens(
        self, term: Term, index: _TokenIndex, start: int
    ) -> list[tuple[list[tuple[int, ...]], int]]:
        """Each way to read `term` from token `start`: its brackets' own tokens, and its end."""
        if self._is_constant(term):
            ends = range(start + 1, index.token_count + 1)
            return [([tuple(range(start, end))], end) for end in ends]
        readings: list[tuple[list[tuple[int, ...]], int]] = [([()], start)]
        for is_text, group in groupby(term.args or (), key=lambda arg: arg.args is None):
            args = list(group)
            if is_text:
                readings = [
                    ([(*words[0], *span), *words[1:]], span.stop)
                    for words, position in readings
                    for span in index.match_atoms(args, [position])
                ]
                continue
            for arg in args:
                readings = [
                    (words + inner, end)
                    for words, position in readings[:MAX_TYPINGS]
                    for inner, end in self._align_all_tokens(arg, index, position)
                ]
        return readings

    def _align_values(self, term: Term, index: _TokenIndex) -> Iterator[_Alignment]:
        """A constant that the sentence doesn't spell has no position."""
        spans = [
            index.find_value(bracket) or [range(0)] * self._is_constant(bracket)
            for bracket in filter(_is_innermost, term.walk())
        ]
        for chosen in islice(product(*spans), MAX_TYPINGS):
            if len({word for span in chosen for word in span}) == sum(map(len, chosen)):
                yield from _order_brackets(term, iter(chosen))

    def list_word_owners(self, nodes: Sequence[Tree]) -> list[tuple[int, int]]:
        return [(i, word) for i, node in enumerate(nodes) for word in self._get_written_words(node)]

    def _get_written_words(self, node: Tree) -> tuple[int, ...]:
        is_innermost = node.unit.template and node.unit.template.args == (TEXT,)
        return node.words if self.has_all_tokens or is_innermost else ()

    def decode_tree(self, tree: Tree, text: str, tokens: Sequence[Token]) -> Term:
        """The term of an aligned tree, with its words as the sentence spells them."""
        assert tree.unit.template is not None
        *outer, innermost = _list_chain(tree.unit.template)
        if self._is_constant(innermost):
            return tree.unit.template
        items: list[tuple[int, Term | None]] = []
        stack = [tree]
        while stack:
            node = stack.pop()
            if node is tree or node.unit.is_intermediate:
                items += [(word, None) for word in self._get_written_words(node)]
                stack += node.children
            else:
                first = min(word for x in node.walk() for word in x.words)
                items.append((first, self.decode_tree(node, text, tokens)))
        args: list[Term] = []
        for inner, group in groupby(sorted(items), key=lambda item: item[1] and item):
            if inner and inner[1]:
                args.append(inner[1])
            else:
                indices = [index for index, _ in group]
                surface = text[tokens[indices[0]].start : tokens[indices[-1]].end]
                args += map(Term, surface.replace("[", "(").replace("]", ")").split())
        term = Term(innermost.head, tuple(args))
        for bracket in reversed(outer):
            term = Term(bracket.head, (term,))
        return term

    def canonicalize_term(self, term: Term, tokenizer: Tokenizer) -> Term:
        """The form with its words normalized, so that their case and spacing don't count."""
        args: list[Term] = []
        for is_text, group in groupby(term.args or (), key=lambda arg: arg.args is None):
            if is_text:
                args.append(Term(_join_atoms(group, tokenizer)))
            else:
                args += (self.canonicalize_term(arg, tokenizer) for arg in group)
        return Term(term.head, tuple(args if self.has_all_tokens else sorted(args, key=repr)))


def _is_innermost(term: Term) -> bool:
    """Whether `term` is a bracket of words alone."""
    return bool(term.args) and all(arg.args is None for arg in term.args or ())


def _list_chain(term: Term) -> list[Term]:
    """`term`, and each bracket that is the whole content of the one before."""
    chain = [term]
    while (args := chain[-1].args) and len(args) == 1 and args[0].args is not None:
        chain.append(args[0])
    return chain


def _format_value(bracket: Term) -> str:
    return " ".join([atom.head for atom in bracket.args or ()])


def _join_atoms(atoms: Iterable[Term], tokenizer: Tokenizer) -> str:
    return "".join([word for atom in atoms for word in tokenizer.split_atom(atom.head)])


def _order_brackets(term: Term, spans: Iterator[range]) -> list[_Alignment]:
    """The orders that the `spans` of its innermost brackets allow: one, if none is empty."""
    if _is_innermost(term):
        return [_Alignment(term, [tuple(next(spans))])]
    inner = [_order_brackets(arg, spans) for arg in term.args or () if arg.args is not None]
    positions = [max(options[0].words) for options in inner]
    anchored = sorted((i for i, x in enumerate(positions) if x), key=positions.__getitem__)
    floating, results = [i for i, x in enumerate(positions) if not x], []
    for targets in islice(permutations(range(len(inner)), len(floating)), MAX_ORDERS):
        order = list(anchored)
        for target, index in sorted(zip(targets, floating, strict=True)):
            order.insert(target, index)
        for parts in islice(product(*[inner[index] for index in order]), MAX_TYPINGS):
            words = [(), *[own for part in parts for own in part.words]]
            results.append(_Alignment(Term(term.head, tuple([x.term for x in parts])), words))
        if len(results) >= MAX_TYPINGS:
            break
    return results


def _attach_words(
    tree: Tree, brackets: Iterator[tuple[int, ...]], unassigned: Sequence[int] = ()
) -> Tree | None:
    """Give each bracket's words to its node, but those between two items of a list to the list.

    None, if an outer bracket of a collapsed chain has words.
    """
    if tree.unit.template and not tree.unit.is_intermediate:
        *outer, unassigned = islice(brackets, len(_list_chain(tree.unit.template)))
        if any(outer):
            return None
    children = []
    for child in tree.children:
        aligned = _attach_words(child, brackets, unassigned if child.unit.is_intermediate else ())
        if aligned is None:
            return None
        children.append(aligned)
    descendants = {word for child in children for node in child.walk() for word in node.words}
    if tree.unit.is_intermediate:
        first, last = min(descendants, default=0), max(descendants, default=0)
        unassigned = [word for word in unassigned if first < word < last]
    words = tuple([word for word in unassigned if word not in descendants])
    return Tree(tree.unit, tuple(children), None, words)
