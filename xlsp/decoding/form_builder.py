"""From a hybrid tree to its form, and to all the other trees of that form."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from xlsp.chart.items import FormGrammar
from xlsp.decoding.added_names import bind_codec
from xlsp.lexicon.mentions import EntityMention
from xlsp.logical_forms.macros import expand_macros
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import HOLE, Unit, fill_template
from xlsp.scorers.vocabulary import Nodes, Sentence, Vocabulary

CACHE_SIZE = 1 << 13
_ANY_NAME = "\0"


class DecodedForm(NamedTuple):
    nodes: Nodes
    key: Hashable  # the same for all the hybrid trees of one form
    units: tuple[Unit, ...]  # of the logical tree, in pre-order
    template: Term  # the form, with a hole for each of the `mentions`
    mentions: Sequence[EntityMention] = ()
    has_macros: bool = False  # which `template` leaves unexpanded

    @property
    def term(self) -> Term:
        terms = fill_template(self.template, ([Term(x.value)] for x in self.mentions))
        return (expand_macros(*terms) if self.has_macros else terms)[0]


class _Skeleton(NamedTuple):
    """What is common to the forms that differ only in their names."""

    units: tuple[Unit, ...]
    template: Term
    is_ordered: bool  # it has no unordered function, and no macro can write it


class FormBuilder:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.grammar = vocabulary, vocabulary.grammar
        self._get_skeleton = lru_cache(CACHE_SIZE)(self._build_skeleton)
        self._get_surface_trees = lru_cache(CACHE_SIZE)(self._derive_surface_trees)

    def build_form(self, nodes: Nodes, sentence: Sentence) -> DecodedForm:
        vocabulary, units = self.vocabulary, self.grammar.units
        if vocabulary.top_codec:
            tree = vocabulary.decode_tree(nodes, sentence)
            codec = bind_codec(vocabulary.top_codec, sentence)
            term = codec.decode_tree(tree, sentence.text, sentence.tokens)
            key = vocabulary.canonicalize_term(term)
            return DecodedForm(nodes, key, tuple([node.unit for node in tree.walk()]), term)

        skeleton, first = self._get_skeleton(tuple([x[0] for x in nodes])), vocabulary.shape.units
        mentions = [sentence.get_mention(units[s].type, i, j) for s, i, j in nodes if s >= first]
        values = [mention.value for mention in mentions]
        form = DecodedForm(
            nodes, (skeleton.template, *values), *skeleton[:2], mentions, self.grammar.has_macros
        )
        if self._ignores_names(skeleton, sentence):
            return form
        return form._replace(key=vocabulary.canonicalize_term(form.term))

    def encode_form(self, form: DecodedForm, sentence: Sentence) -> list[FormGrammar]:
        """All the surface trees of `form`, whose hybrid trees sum to its probability."""
        vocabulary, codec = self.vocabulary, self.vocabulary.top_codec
        states, values = tuple([x[0] for x in form.nodes]), [x.value for x in form.mentions]
        if not codec and self._ignores_names(self._get_skeleton(states), sentence):
            trees = self._get_surface_trees(form.template)
            return list(vocabulary.locate_names(trees, values, sentence))
        if forms := vocabulary.encode_term(form.term, sentence):
            return forms
        return vocabulary.encode_tree(vocabulary.decode_tree(form.nodes, sentence), sentence)

    def _ignores_names(self, skeleton: _Skeleton, sentence: Sentence) -> bool:
        """Whether a form's typings are those of its skeleton, and so can be cached. They are not if
        a name is also a constant, or if the names' positions restrict the order of arguments."""
        values = [mention.value for mention in sentence.mentions]
        return skeleton.is_ordered and self.grammar.constants.isdisjoint(values)

    def _build_skeleton(self, states: tuple[int, ...]) -> _Skeleton:
        order = self.grammar.raising.raise_nodes(states)
        units = tuple([self.grammar.units[states[i]].unraised for i in order])
        stack: list[list[Term]] = []
        for _, template, slots, *_ in reversed(units):
            children = iter([stack.pop() for _ in slots])
            stack.append(fill_template(template, children) if template else [HOLE])
        heads = (unit.template.head for unit in units if unit.template)
        is_ordered = set(self.grammar.unordered).isdisjoint(heads) and not self.grammar.has_macros
        return _Skeleton(units, stack[0][0], is_ordered)

    def _derive_surface_trees(self, template: Term) -> list[list[int]]:
        trees = self.grammar.derive_trees(fill_template(template, repeat([Term(_ANY_NAME)]))[0])
        return [
            surface
            for nodes in (list(tree.walk()) for tree in trees)
            if all(node.value in (None, _ANY_NAME) for node in nodes)
            for surface in self.vocabulary.list_surface_trees(nodes)
        ]
