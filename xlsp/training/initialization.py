"""Creating a scorer, with the weights that are known before training."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from xlsp.datasets.corpus import Corpus, Example
from xlsp.errors import XlspError
from xlsp.grammar.grammar import keep_order
from xlsp.scorers.base import MAX_DENSE_UNITS, InitialWeights, LinkRates, Scorer, ScorerConfig
from xlsp.scorers.embeddings import compute_unit_embeddings, count_cooccurrences, read_word_vectors
from xlsp.scorers.paper import PaperScorer
from xlsp.scorers.pretrained import FetchedEncoder
from xlsp.scorers.pruning import select_budgets
from xlsp.scorers.vocabulary import Vocabulary
from xlsp.settings import Settings, remove_target
from xlsp.text.tokenizer import Tokenizer
from xlsp.training.prepare import EncodedExample

log = logging.getLogger(__name__)
DEFAULT_RANK = 20  # where the corpus has none for the model and language


class Preparation(NamedTuple):
    """What training has learned or fetched before there is a scorer."""

    vocabulary: Vocabulary
    examples: Sequence[EncodedExample]
    link_rates: LinkRates
    encoder: FetchedEncoder | None
    is_flat: bool
    is_format_7: bool


def create_scorer(
    scorer_class: type[Scorer],
    corpus: Corpus,
    settings: Settings,
    prepared: Preparation,
) -> Scorer:
    vocabulary, examples, link_rates, encoder, is_flat, is_format_7 = prepared
    options = settings.model
    if options.scorer is not None:  # the config is saved with the model, which names no code
        options = replace(options, scorer=remove_target(options.scorer))
    rows = _embed_units(corpus, settings, vocabulary) if scorer_class.uses_unit_embeddings else None
    if options.vectors:
        word_ids, vectors = read_word_vectors(Path(options.vectors), vocabulary.word_ids)
        options = replace(options, width=vectors.shape[1], vectors=Path(options.vectors).name)
        log.info("%d of %d words have a pretrained vector", len(word_ids), len(vocabulary.words))
    description, encoder_state = encoder or (None, {})
    if options.encoder and Path(options.encoder).is_dir():  # a saved model has no local path
        options = replace(options, encoder=Path(options.encoder).name)
    J = settings.J if issubclass(scorer_class, PaperScorer) else None
    rank = 0 if rows is None else rows.shape[1]
    allows_exact, budgets = vocabulary.shape.units <= MAX_DENSE_UNITS and not is_flat, None
    if scorer_class.supports_pruning:
        budgets = select_budgets(vocabulary, examples, allows_exact)
    config = ScorerConfig(options, J, rank, description, budgets, is_flat, is_format_7)
    scorer = scorer_class(vocabulary, config, **options.scorer or {})
    with torch.no_grad():
        scorer.initialize_weights(InitialWeights(rows, link_rates, encoder_state))
        if options.vectors:
            if (table := scorer.get_word_vectors()) is None:
                raise XlspError("model.vectors is given, but this model has no word vectors")
            table[word_ids] = vectors
    return scorer


def _embed_units(
    corpus: Corpus, settings: Settings, vocabulary: Vocabulary
) -> Float[Tensor, "unit rank"] | None:
    """The cross-lingual embeddings, from the training examples of the other languages."""
    languages, rank = settings.select_languages(corpus.languages), settings.rank
    others = [example for example in corpus.train if example.lang not in languages]
    if rank == 0 or (rank is None and not others):
        return None
    if not others:
        raise XlspError(f"rank={rank} needs training examples in another language: use rank=0")
    grammar, unit_count, codec = vocabulary.grammar, vocabulary.shape.units, vocabulary.top_codec
    tokenizer = Tokenizer.from_corpus(example.sentence for example in others)
    derive_trees = cache(lambda term: grammar.derive_trees(term, keep_order)[:1])

    def encode_example(example: Example) -> tuple[list[int], list[str]]:
        term = codec.strip_words(example.term) if codec else example.term
        trees = [example.tree] if example.tree else derive_trees(term)
        states = (grammar.state_indices.get(x.unit, unit_count) for y in trees for x in y.walk())
        words = [f"{example.lang}:{word}" for word in tokenizer.split_words(example.sentence)]
        return [state for state in states if state < unit_count], words

    matrix = count_cooccurrences(unit_count, map(encode_example, others))
    if rank is None:
        defaults = corpus.default_ranks if settings.model.name == "paper" else {}
        rank = min(defaults.get(languages[0], DEFAULT_RANK), *matrix.shape)
    elif rank > min(matrix.shape):
        raise XlspError(f"rank={rank} is more than this data allows, which is {min(matrix.shape)}")
    rows = [grammar.state_indices[unit.unraised] for unit in grammar.units[:unit_count]]
    return compute_unit_embeddings(matrix, rank)[rows]
