"""Everything that is learned before any weight: words, lexicon, grammar, and each gold tree."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

from xlsp.alignment.triggers import TriggerTable, find_compounds, learn_triggers
from xlsp.chart.items import FormGrammar
from xlsp.datasets.corpus import Corpus, Example
from xlsp.errors import XlspError
from xlsp.grammar.grammar import MAX_CHAIN, Grammar
from xlsp.grammar.keyword_spans import KeywordCodec
from xlsp.grammar.raising import Positions, generate_raised_units
from xlsp.grammar.top import TopCodec
from xlsp.lexicon.builder import LexiconBuilder
from xlsp.lexicon.lexicon import Entry, Lexicon
from xlsp.lexicon.linking import EntityLinker
from xlsp.lexicon.migration import add_value_formats
from xlsp.lexicon.open_classes import OpenClasses
from xlsp.lexicon.phrases import add_inflections, find_common_nouns
from xlsp.logical_forms.terms import Term, unquote_atom
from xlsp.scorers.derivability import check_derivability
from xlsp.scorers.vocabulary import MAX_CHARACTERS, Sentence, Vocabulary
from xlsp.settings import ModelSettings
from xlsp.text.features import stem_function
from xlsp.text.tokenizer import Tokenizer
from xlsp.training.enumerations import add_enumerations, has_enumerated_key
from xlsp.training.gapping import add_gapping
from xlsp.training.grammars import collect_typed_grammar, induce_grammar, learn_open_classes

log = logging.getLogger(__name__)
MAX_TREES = 24  # that are summed for one training form
MIN_CHAIN = 3
MAX_OMITTED_SHARE = 0.2  # of the training examples
_OVERLAP_ERROR = "its words cannot be shared among its form's parts without overlap"
_TOP_ENTRY_ERROR = "forms in the top notation have the sentence's own words, and no names"
_MISSING_ERROR = "a name or word of its form is not in the sentence"


class EncodedExample(NamedTuple):
    sentence: Sentence
    forms: list[FormGrammar]  # the surface trees of its gold form


def prepare_examples(
    corpus: Corpus,
    examples: Sequence[Example],
    languages: Sequence[str],
    settings: ModelSettings,
    is_format_7: bool = False,
    reports_entries: bool = True,
    subwords: Collection[str] | None = None,
) -> tuple[Vocabulary, list[EncodedExample]]:
    """Learn a vocabulary from training `examples`, and encode those that have a hybrid tree.

    With `is_format_7`, the words and the grammar are those that a checkpoint of that format fits.
    With `reports_entries`, each lexicon entry that can't be used is logged. With an encoder's
    `subwords`, the vocabulary is for foreign text too, and each example comes again as foreign.
    """
    examples = [x._replace(sentence=x.sentence[: MAX_CHARACTERS + 1]) for x in examples]
    entries = [entry for entry in corpus.lexicon if entry.lang in (None, *languages)]
    selected, extended = replace(corpus, lexicon=entries), settings.is_extended
    gapped: list[Example] = []
    if corpus.notation.contains_words:
        vocabulary = _learn_top_vocabulary(selected, examples, extended, is_format_7)
        unused = [(entry, _TOP_ENTRY_ERROR) for entry in entries]
    elif extended and (codec := _fit_keyword_codec(selected, examples, subwords is not None)):
        log.info("The forms' values are copies, so they are parsed as labelled spans")
        vocabulary, unused = _learn_top_vocabulary(selected, examples, True, False, codec), []
    else:
        vocabulary, examples, unused = _learn_vocabulary(
            selected, examples, languages, extended, is_format_7
        )
        if extended:
            vocabulary = _add_raised_units(_add_learned_triggers(vocabulary, examples), examples)
        if extended and not is_format_7:
            vocabulary, gapped = add_gapping(vocabulary, examples)
    if reports_entries:
        _report_entries(corpus, unused)
    if subwords is not None:
        tokenizer = vocabulary.tokenizer.add_subwords(subwords, bool(vocabulary.top_codec))
        known = tuple(dict.fromkeys(example.lang for example in examples))
        vocabulary = replace(vocabulary, tokenizer=tokenizer, languages=known)
        vocabulary = add_enumerations(vocabulary, (example.term for example in examples))
    vocabulary = _set_max_chain(vocabulary, MAX_CHAIN)

    candidates = [_encode_example(vocabulary, example) for example in examples]
    single = [EncodedExample(x.sentence, [form]) for x in candidates for form in x.forms]
    is_derivable, encoded, errors = iter(check_derivability(vocabulary, settings, single)), [], []
    for example, (sentence, forms) in zip(examples, candidates, strict=True):
        if derivable := [form for form in forms if next(is_derivable)]:
            encoded.append(EncodedExample(sentence, derivable[:MAX_TREES]))
        else:
            errors.append((example, _OVERLAP_ERROR if forms else sentence.error or _MISSING_ERROR))
    _report_omissions(errors, len(examples))
    generated = [_encode_example(vocabulary, example) for example in gapped]
    generated += [_encode_example(vocabulary, x, True) for x in examples if vocabulary.languages]
    generated = [x._replace(forms=x.forms[:MAX_TREES]) for x in generated if x.forms]
    encoded += compress(generated, check_derivability(vocabulary, settings, generated))
    return _set_max_chain(vocabulary, _select_max_chain(vocabulary, settings, encoded)), encoded


def _report_omissions(errors: Sequence[tuple[Example, str]], example_count: int) -> None:
    for example, reason in errors:
        log.warning("No hybrid tree for id %s (%s): %s", example.id, example.origin, reason)
    log.info("%d examples used, %d left out", example_count - len(errors), len(errors))
    if len(errors) > MAX_OMITTED_SHARE * example_count:
        [(reason, count)] = Counter(reason for _, reason in errors).most_common(1)
        origin = next(example.origin for example, cause in errors if cause == reason)
        raise XlspError(
            f"{len(errors)} of {example_count} training examples have no hybrid tree, and the "
            f"limit is {MAX_OMITTED_SHARE:.0%}. The commonest cause, in {count} such as {origin}: "
            f"{reason}"
        )


def _report_entries(corpus: Corpus, unused: Sequence[tuple[Entry, str]]) -> None:
    """An entry for another language of the corpus belongs to another run, and is not reported."""
    known = {None, *corpus.languages}
    foreign = [(x, f"no example has lang={x.lang}") for x in corpus.lexicon if x.lang not in known]
    for entry, reason in (*foreign, *unused):
        log.warning("Lexicon entry %r for %s is not used: %s", entry.phrase, entry.value, reason)


def _fit_keyword_codec(
    corpus: Corpus, examples: Sequence[Example], reads_foreign_text: bool
) -> KeywordCodec | None:
    """Spans have no types and no listed names, but a copied synonym is replaced by its value."""
    synonyms = {x.phrase: unquote_atom(x.value) for x in corpus.lexicon}
    has_names = any(
        x.value == synonyms[x.phrase] or x.phrase == synonyms[x.phrase] for x in corpus.lexicon
    )
    if has_names or corpus.signatures or corpus.unordered:
        return None
    if reads_foreign_text and has_enumerated_key([example.term for example in examples]):
        return None
    return KeywordCodec.from_calls([(x.sentence, x.term) for x in examples], synonyms)


def _learn_top_vocabulary(
    corpus: Corpus,
    examples: Sequence[Example],
    extended: bool,
    is_format_7: bool,
    codec: TopCodec | None = None,
) -> Vocabulary:
    texts, phrases = [x.sentence for x in examples], (x.phrase for x in corpus.lexicon)
    tokenizer = Tokenizer.from_corpus(texts, phrases, punctuation=True, spaces=not is_format_7)
    codec = codec or TopCodec.from_examples(((x.sentence, x.term) for x in examples), tokenizer)
    terms = [example.term for example in examples]
    grammar = codec.induce_grammar(terms, extended, extended and not is_format_7)
    words = tuple(sorted({word for text in texts for word in tokenizer.split_words(text)}))
    triggers = TriggerTable.from_grammar(grammar)
    return Vocabulary(grammar, tokenizer, Lexicon({}), words, triggers, codec)


def _learn_vocabulary(
    corpus: Corpus,
    examples: Sequence[Example],
    languages: Sequence[str],
    extended: bool,
    is_format_7: bool,
) -> tuple[Vocabulary, Sequence[Example], list[tuple[Entry, str]]]:
    """Also return the examples to train on, and each unusable lexicon entry with the reason."""
    texts, copy = [example.sentence for example in examples], not corpus.lists_all_names
    atoms = (x.head for example in examples for x in example.term.walk() if x.args is None)
    has_values = copy and not is_format_7 and any(map(str.isdecimal, "".join(atoms)))
    tokenizer = Tokenizer.from_corpus(
        texts,
        (entry.phrase for entry in corpus.lexicon),
        contractions=extended,
        symbols=not is_format_7,
        languages=languages if has_values else (),
    )
    is_typed = bool(corpus.signatures) or all(example.tree for example in examples)
    classes = OpenClasses()
    if not is_typed and not is_format_7:
        classes, examples = learn_open_classes(examples, tokenizer)
        texts = [example.sentence for example in examples]
    linker = EntityLinker(texts, tokenizer, corpus.lexicon, ambiguous=extended)
    if is_typed:
        grammar, links = collect_typed_grammar(corpus, examples, linker, extended)
    else:
        grammar, links, classes = induce_grammar(
            corpus, examples, linker, classes, extended, is_format_7
        )
    name_types = [unit.type for unit in grammar.units if unit.is_name]
    heads = [{term.head for term in example.term.walk()} for example in examples]
    builder = LexiconBuilder(linker, links, name_types, copy)
    lexicon = builder.build_lexicon(corpus.notation.quote_mark, languages, heads, is_typed)
    lexicon = replace(
        lexicon, open_classes=classes, common_nouns=find_common_nouns(lexicon, linker.words)
    )
    if extended and (lexicon.copy_formats or lexicon.value_formats):
        lexicon = add_inflections(lexicon, tokenizer.counts)
    if extended and not lexicon.copy_formats:  # else an unknown word is likelier a name than a typo
        lexicon = replace(lexicon, fuzzy=True)

    words = {word for sentence in linker.words for word in sentence}
    if is_format_7:
        lexicon, tokenizer = add_value_formats(lexicon, tokenizer, languages)
    vocabulary = Vocabulary(
        grammar, tokenizer, lexicon, (*words,), TriggerTable.from_grammar(grammar)
    )
    if not is_format_7:
        words = {token.word for text in texts for token in vocabulary.encode_sentence(text).tokens}
    return replace(vocabulary, words=tuple(sorted(words))), examples, builder.unused_entries


def _add_learned_triggers(vocabulary: Vocabulary, examples: Sequence[Example]) -> Vocabulary:
    table, grammar = vocabulary.triggers, vocabulary.grammar
    masked = [(vocabulary.encode_sentence(x.sentence).masked_words, x.term) for x in examples]
    table = replace(table, learned=learn_triggers(table, grammar, masked))
    table = replace(table, compounds=find_compounds(table, grammar, masked))
    return replace(vocabulary, triggers=table)


def _add_raised_units(vocabulary: Vocabulary, examples: Sequence[Example]) -> Vocabulary:
    def locate_heads(example: Example) -> tuple[Term, Positions]:
        sentence = vocabulary.encode_sentence(example.sentence)
        return example.term, {
            head: {i for i, stems in enumerate(sentence.triggers) if stems & stem_function(head)}
            | {x.start for x in sentence.mentions if x.listed and x.value == head}
            for head, _ in example.term.walk()
        }

    grammar = vocabulary.grammar
    units = {*grammar.units, *generate_raised_units(grammar.units, map(locate_heads, examples))}
    return replace(vocabulary, grammar=Grammar.from_units(units, grammar.roots, grammar.unordered))


def _encode_example(
    vocabulary: Vocabulary, example: Example, is_foreign: bool = False
) -> EncodedExample:
    """An example whose names break the rules that the others follow is encoded without them."""
    lang = example.lang if is_foreign else None
    for prune in (True, False):
        sentence = vocabulary.encode_sentence(example.sentence, lang, prune, is_foreign=is_foreign)
        if is_foreign:
            sentence = _unlist_names(vocabulary, sentence)
        forms = _encode_gold(vocabulary, example, sentence)
        if not is_foreign:
            forms = [x for x in forms if vocabulary.enumerated_states.isdisjoint(x.states)]
        if forms:
            break
    return EncodedExample(sentence, forms)


def _unlist_names(vocabulary: Vocabulary, sentence: Sentence) -> Sentence:
    """A real foreign sentence seldom has the names that training's lexicon lists."""
    copied = vocabulary.lexicon.text_formats
    mentions = [
        x._replace(listed=x.listed and x.type not in copied)
        for x in sentence.mentions
        if x.type not in vocabulary.enumerations
    ]
    return sentence._replace(mentions=mentions)


def _encode_gold(vocabulary: Vocabulary, example: Example, sentence: Sentence) -> list[FormGrammar]:
    if sentence.error:
        return []
    if example.tree and all(
        x.unit in vocabulary.grammar.state_indices for x in example.tree.walk()
    ):
        return vocabulary.encode_tree(example.tree, sentence)
    return vocabulary.encode_term(example.term, sentence)


def _select_max_chain(
    vocabulary: Vocabulary, settings: ModelSettings, examples: Sequence[EncodedExample]
) -> int:
    """One more wordless node in a row than any example needs, for terser sentences."""
    for length in range(MAX_CHAIN):
        results = check_derivability(_set_max_chain(vocabulary, length), settings, examples)
        if not (examples := [x for x, result in zip(examples, results, strict=True) if not result]):
            return max(length + 1, MIN_CHAIN)
    return MAX_CHAIN


def _set_max_chain(vocabulary: Vocabulary, length: int) -> Vocabulary:
    return replace(vocabulary, grammar=replace(vocabulary.grammar, max_chain=length))
