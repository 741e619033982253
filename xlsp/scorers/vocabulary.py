"""Converting between strings and the chart's indices, for sentences and for trees."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from jaxtyping import Float
from torch import Tensor

from xlsp.alignment.ibm1 import index_items
from xlsp.alignment.triggers import TriggerTable
from xlsp.chart.items import FormGrammar
from xlsp.chart.potentials import Shape
from xlsp.grammar.grammar import MAX_TYPINGS, Grammar, Terms
from xlsp.grammar.top import TopCodec
from xlsp.lexicon.annotation import annotate_sentence
from xlsp.lexicon.foreign import is_foreign_text
from xlsp.lexicon.lexicon import Lexicon
from xlsp.lexicon.mentions import NUMBER_MASK, VALUE_MASKS, AddedName, EntityMention
from xlsp.lexicon.merging import merge_names
from xlsp.logical_forms.keywords import sort_keywords
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import Tree, Unit
from xlsp.text.features import NAME_MASK
from xlsp.text.locales import identify_language
from xlsp.text.tokenizer import Token, Tokenizer

UNKNOWN = 0  # the id of every word that training didn't see
MAX_WORDS = 200
MAX_CHARACTERS = 5_000
type Nodes = Sequence[Sequence[int]]  # a hybrid tree's (state, start, end), in pre-order


class Sentence(NamedTuple):
    text: str
    tokens: Sequence[Token] = ()  # with one of `VALUE_MASKS` for each word of a value
    word_ids: Sequence[int] = ()
    mentions: Sequence[EntityMention] = ()
    masked_words: Sequence[str] = ()  # with `NAME_MASK` for those of listed names
    triggers: Sequence[frozenset[str]] = ()  # for each token, the stems of some functions
    error: str | None = None  # why it cannot be parsed
    added_names: Sequence[AddedName] = ()  # each is one token
    lang: str | None = None  # if it was given
    is_foreign: bool = False  # its words are of a language that training lacks, so all unknown
    vectors: Float[Tensor, "token width"] | None = None  # see `Scorer.embed_sentences`
    similarity: float | None = None  # the cosine of the nearest training sentence
    reversed_tokens: Sequence[int] = ()  # the best form is that of their opposites
    idiomatic_tokens: Sequence[int] = ()  # they begin a negation that training's sentences share

    def get_vectors(self) -> Float[Tensor, "token width"]:
        assert self.vectors is not None
        return self.vectors

    def get_mention(self, type_name: str, start: int, end: int) -> EntityMention:
        return next(x for x in self.mentions if x[:3] == (start, end, type_name))


@dataclass(frozen=True)
class Vocabulary:
    """All that a model learns from its examples, except for weights."""

    grammar: Grammar
    tokenizer: Tokenizer
    lexicon: Lexicon
    words: tuple[str, ...]  # their ids count from 1
    triggers: TriggerTable
    top_codec: TopCodec | None = None
    languages: tuple[str, ...] = ()  # of training, if the scorer also reads foreign text
    enumerations: dict[str, list[str]] = field(default_factory=dict)  # constants in foreign text

    @cached_property
    def shape(self) -> Shape:
        return Shape(*self.grammar.arity_counts)

    @cached_property
    def word_ids(self) -> dict[str, int]:
        return index_items(self.words, 1)

    @cached_property
    def name_types(self) -> dict[str, int]:
        return index_items(unit.type for unit in self.grammar.units if unit.is_name)

    @cached_property
    def enumerated_states(self) -> frozenset[int]:
        units = (Unit(name, Term(x)) for name, row in self.enumerations.items() for x in row)
        return frozenset(self.grammar.state_indices[unit] for unit in units)

    def encode_sentence(
        self,
        text: str,
        lang: str | None = None,
        prune: bool = True,
        added: Sequence[AddedName] = (),
        is_foreign: bool | None = None,
    ) -> Sentence:
        """Values are read in `lang`, by default in the model's language that fits `text` best.

        With `prune`, a span is a candidate for copying only if it can be a whole name. By default,
        `is_foreign` follows from `lang` and from the words.
        """
        if len(text) > MAX_CHARACTERS:
            return Sentence(text, error=f"it has over {MAX_CHARACTERS:,} characters")
        if re.search("[\0\ud800-\udfff]", text):  # a surrogate is a byte that wasn't decoded
            return Sentence(text, error="it is not UTF-8 text: convert the input to UTF-8")
        value_lang = self.tokenizer.choose_language(text, lang)
        tokens, merged = merge_names(self.lexicon, self.tokenizer, text, value_lang, added)
        if is_foreign is None:
            is_foreign = (
                bool(self.languages)
                and lang not in self.languages
                and is_foreign_text(self.lexicon, text, tokens, self.word_ids, bool(lang))
            )
        if is_foreign and value_lang and not lang:
            value_lang = identify_language(text)
            tokens, merged = merge_names(self.lexicon, self.tokenizer, text, value_lang, added)
        if not 0 < len(tokens) <= MAX_WORDS:
            error = f"it has over {MAX_WORDS} words" if tokens else "it has no words"
            return Sentence(text, error=error)
        lexicon = self.lexicon
        tokens, mentions = annotate_sentence(
            lexicon, text, tokens, self.word_ids, value_lang, prune, merged, is_foreign
        )
        known = self._value_mask_ids if is_foreign else self.word_ids
        word_ids = [known.get(token.word, UNKNOWN) for token in tokens]
        words = [NAME_MASK if word in VALUE_MASKS else word for word, _, _ in tokens]
        # A typed value is masked already, unless its word is mostly something else: German "ein".
        typed = lexicon.value_formats.keys() - lexicon.copy_formats.keys()
        names = (x for x in mentions if x.listed and x.type not in typed)
        for index in (i for name in names for i in range(name.start, name.end)):
            if words[index] not in lexicon.common_nouns:
                words[index] = NAME_MASK
        if is_foreign:
            mentions = [x for x in mentions if x.listed or x.type not in self.enumerations]
            for index, (word, start, end) in enumerate(tokens):
                if word == NUMBER_MASK and text[start:end].isalpha():  # "ein" is mostly no number
                    words[index] = NUMBER_MASK
            masked, triggers = words, [frozenset[str]()] * len(words)
        else:
            masked, triggers = self.triggers.match_sentence(words)
        return Sentence(
            text, tokens, word_ids, mentions, masked, triggers, None, merged, lang, is_foreign
        )

    @cached_property
    def _value_mask_ids(self) -> dict[str, int]:
        return {mask: self.word_ids[mask] for mask in VALUE_MASKS & self.word_ids.keys()}

    def encode_term(self, term: Term, sentence: Sentence) -> list[FormGrammar]:
        """All the surface trees of all the typings of `term`."""
        if self.top_codec:
            trees = self.top_codec.encode_term(term, sentence.tokens, self.tokenizer, self.grammar)
        else:
            trees = self.grammar.derive_trees(term, lambda x: _permute_arguments(x, sentence, 0))
        return [form for tree in trees for form in self.encode_tree(tree, sentence)]

    def encode_tree(self, tree: Tree, sentence: Sentence) -> list[FormGrammar]:
        """The surface trees of a logical `tree`: none, if `sentence` lacks one of its names."""
        nodes = list(tree.walk())
        values = [node.value for node in nodes if node.value is not None]
        owners = self.top_codec.list_word_owners(nodes) if self.top_codec else ()
        forms = self.locate_names(self.list_surface_trees(nodes), values, sentence)
        return [form._replace(owners=owners) for form in forms]

    def locate_names(
        self, trees: Iterable[list[int]], values: Sequence[str], sentence: Sentence
    ) -> Iterator[FormGrammar]:
        """Each tree with the spans of its names, whose `values` are in pre-order, if all occur."""
        units, first_name = self.grammar.units, self.shape.units
        for states in trees:
            names = [(node, units[x].type) for node, x in enumerate(states) if x >= first_name]
            spans = [
                [(node, x.start, x.end) for x in sentence.mentions if x[2:4] == (type_name, value)]
                for (node, type_name), value in zip(names, values, strict=True)
            ]
            if all(spans):
                yield FormGrammar(states, [span for options in spans for span in options])

    def list_surface_trees(self, nodes: Sequence[Tree]) -> list[list[int]]:
        states = [self.grammar.state_indices[node.unit] for node in nodes]
        return list(islice(self.grammar.raising.enumerate_surface_trees(states), MAX_TYPINGS))

    def decode_tree(self, nodes: Nodes, sentence: Sentence) -> Tree:
        """The logical tree of a hybrid tree, each node with its own words."""
        owners = [0] * len(sentence.tokens)
        for index, (_, start, end) in enumerate(nodes):
            owners[start:end] = [index] * (end - start)
        words: list[list[int]] = [[] for _ in nodes]
        for token_index, index in enumerate(owners):
            words[index].append(token_index)
        stack: list[Tree] = []
        for index in reversed(self.grammar.raising.raise_nodes([node[0] for node in nodes])):
            state, start, end = nodes[index]
            unit = self.grammar.units[state].unraised
            value = sentence.get_mention(unit.type, start, end).value if unit.is_name else None
            children = tuple([stack.pop() for _ in unit.slots])
            stack.append(Tree(unit, children, value, tuple(words[index])))
        return stack[0]

    def find_unknown_words(self, sentence: Sentence, tree: Tree | None) -> tuple[str, ...]:
        """The words, as typed, that training never saw and that `tree` doesn't name or copy.

        A word that was read as a misspelled name counts too, since that is only a guess.
        So does a masked value that `tree` leaves out.
        """
        words = [token.word for token in sentence.tokens]
        if sentence.is_foreign or (
            UNKNOWN not in sentence.word_ids and VALUE_MASKS.isdisjoint(words)
        ):
            return ()
        nodes = tree.walk() if tree else ()
        used = {i for x in nodes if x.value or (self.top_codec and not x.children) for i in x.words}
        return tuple(
            sentence.text[start:end]
            for index, (word, start, end) in enumerate(sentence.tokens)
            if (sentence.word_ids[index] == UNKNOWN or word in VALUE_MASKS)
            and (index not in used or self.lexicon.correct_spelling(word) != word)
        )

    def canonicalize_term(self, term: Term) -> Term:
        """A term that is the same for all the ways of writing one form."""
        if self.top_codec:
            return self.top_codec.canonicalize_term(term, self.tokenizer)
        return sort_keywords(term).sort_arguments(self.grammar.commutative)


def _permute_arguments(args: Terms, sentence: Sentence, min_start: int) -> Iterator[Terms]:
    """The orders of unordered `args` that the positions of their names allow."""
    if not args:
        yield ()
    values, ends = {mention.value for mention in sentence.mentions}, {}
    for arg in args:
        ends[arg] = min_start + 1
        for atom in values & {term.head for term in arg.walk() if term.args is None}:
            options = [x.end for x in sentence.mentions if x.value == atom and x.start >= min_start]
            if not options:
                return
            ends[arg] = max(ends[arg], min(options))
    for arg, end in ends.items():
        index = args.index(arg)
        for rest in _permute_arguments(args[:index] + args[index + 1 :], sentence, end):
            yield (arg, *rest)
