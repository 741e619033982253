"""Learning a grammar and linking its names: from typed trees or signatures, or by induction."""

import logging
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

from xlsp.datasets.corpus import Corpus, Example
from xlsp.errors import raise_errors
from xlsp.grammar.fragments import extract_fragments
from xlsp.grammar.generalization import generalize_typed_units
from xlsp.grammar.grammar import ROOT_TYPE, Grammar
from xlsp.grammar.induction import induce_units
from xlsp.grammar.nodes import HEAD, Node, annotate_terms
from xlsp.grammar.signatures import build_declared_grammar
from xlsp.lexicon.class_induction import ClassInducer, group_functions
from xlsp.lexicon.linking import Atom, EntityLinker, Links
from xlsp.lexicon.open_classes import OpenClasses
from xlsp.logical_forms.units import Tree
from xlsp.text.tokenizer import Tokenizer

log = logging.getLogger(__name__)
type NameStarts = dict[tuple[Hashable, str], list[int]]  # see `fragments.Names`


def collect_typed_grammar(
    corpus: Corpus, examples: Sequence[Example], linker: EntityLinker, extended: bool
) -> tuple[Grammar, Links]:
    if corpus.signatures:
        declared = build_declared_grammar(corpus.signatures, corpus.unordered)
        trees, units = _type_examples(corpus, examples, declared), set(declared.units)
    else:
        trees = [example.tree for example in examples if example.tree]
        units = {node.unit for tree in trees for node in tree.walk()}
        units |= generalize_typed_units(trees) if extended else set()
    nodes = ((index, node) for index, tree in enumerate(trees) for node in tree.walk())
    atoms = [Atom(index, node.unit.type, node.value) for index, node in nodes if node.value]
    grammar = Grammar.from_units(units, {tree.unit.type for tree in trees}, corpus.unordered)
    linker.match_values(atoms)
    return grammar, linker.link_atoms(atoms, allow_singletons=True)


def induce_grammar(
    corpus: Corpus,
    examples: Sequence[Example],
    linker: EntityLinker,
    classes: OpenClasses,
    extended: bool,
    is_format_7: bool,
) -> tuple[Grammar, Links, OpenClasses]:
    """The categories of the links are types, and the open `classes` get their types."""
    terms = [example.term for example in examples]
    roots = annotate_terms(terms, corpus.unordered, classes.functions, extended, is_format_7)
    names, slot_classes = _locate_open_words(roots, linker.words, classes)
    atoms = [Atom(i, x.slot, x.term.head) for i, y in enumerate(roots) for x in y.list_atoms()]
    atoms = [atom for atom in atoms if atom[1:] not in names[atom.example_index]]
    linker.match_values(atoms)
    links = linker.link_atoms(linker.select_names(atoms, is_format_7), allow_singletons=False)
    word_counts = [len(words) - len(row) for words, row in zip(linker.words, names, strict=True)]
    for atom, span in links.items():
        word_counts[atom.example_index] -= span.end - span.start
        names[atom.example_index][atom[1:]] = linker.locate_mentions(atom, span)

    fragments = extract_fragments(roots, names, word_counts, is_format_7)
    units, types = induce_units(fragments, corpus.unordered, extended and not is_format_7)
    links = {
        x._replace(category=types[x.category]): y for x, y in links.items() if x.category in types
    }
    classes = replace(classes, types={types[x]: y for x, y in slot_classes.items() if x in types})
    return Grammar.from_units(units, [ROOT_TYPE], corpus.unordered), links, classes


def learn_open_classes(
    examples: Sequence[Example], tokenizer: Tokenizer
) -> tuple[OpenClasses, Sequence[Example]]:
    """Also return the examples that differ in more than their open-class words."""
    terms = [example.term for example in examples]
    if not (groups := group_functions(terms)):
        return OpenClasses(), examples
    tokens = [tokenizer.tokenize_text(example.sentence) for example in examples]
    inducer = ClassInducer([tuple(token.word for token in row) for row in tokens], terms, groups)
    if not inducer.head_classes:
        return OpenClasses(), examples
    pairs = zip(examples, tokens, strict=True)
    classes = inducer.build_classes(
        {y.word for x, row in pairs for y in row if x.sentence[y.start].isupper()}
    )
    indices = inducer.select_examples(classes.masks)
    log.info("%d examples differ in more than their open-class words", len(indices))
    return classes, [examples[index] for index in indices]


def _locate_open_words(
    roots: Sequence[Node], sentences: Sequence[Sequence[str]], classes: OpenClasses
) -> tuple[list[NameStarts], dict[Hashable, str]]:
    """Each form's open-class names, and the class of each of their slots. Their nodes get the
    symbols of their classes."""
    names: list[NameStarts] = [{} for _ in roots]
    counts: Counter[tuple[Hashable, str]] = Counter()
    for root, words, row in zip(roots, sentences, names, strict=True):
        for node in root.list_atoms() if classes.functions else ():
            for word_class, starts in classes.locate_lemma(node.term.head, words).items():
                row[node.slot, node.term.head] = starts
                counts[node.slot, word_class] += 1
    slot_classes = dict(pair for pair, _ in reversed(counts.most_common()))
    for root, row in zip(roots, names, strict=True):
        for node in root.list_atoms() if row else ():
            if (node.slot, node.term.head) in row and node.slot.position != HEAD:
                node.symbol = slot_classes[node.slot]
    return names, slot_classes


def _type_examples(corpus: Corpus, examples: Sequence[Example], grammar: Grammar) -> list[Tree]:
    trees, errors = [], []
    for example in examples:
        if typings := grammar.derive_trees(example.term):
            trees.append(typings[0])
        else:
            subterm, expected = grammar.find_type_error(example.term)
            text = corpus.notation.format_term(subterm)
            errors.append(f"{example.origin}: no signature makes {text} a {' or '.join(expected)}")
    raise_errors(errors, "form(s) don't fit the signatures")
    return trees
