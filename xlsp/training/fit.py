"""Training a parser on a corpus."""

import logging
import math
import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import torch

from xlsp.alignment.matching import list_alignable_functions
from xlsp.alignment.matching_em import fit_matching_model
from xlsp.datasets.corpus import Corpus, Example
from xlsp.datasets.registry import select_scored_examples
from xlsp.devices import select_device
from xlsp.errors import XlspError
from xlsp.evaluation.metrics import Execute
from xlsp.parser import Parser
from xlsp.reranking.features import FeatureExtractor, Features
from xlsp.reranking.reranker import DEFAULT_WEIGHTS, Reranker
from xlsp.scorers.base import MAX_DENSE_UNITS, Scorer
from xlsp.scorers.edge_prior import add_edge_prior
from xlsp.scorers.pretrained import fetch_encoder
from xlsp.scorers.registry import get_scorer_class
from xlsp.serialization.storage import Model
from xlsp.settings import Settings
from xlsp.text.features import stem_words
from xlsp.training.calibration import calibrate_parser
from xlsp.training.callbacks import ProgressCallback
from xlsp.training.early_stopping import EarlyStopping
from xlsp.training.initialization import Preparation, create_scorer
from xlsp.training.objective import limit_threads
from xlsp.training.prepare import EncodedExample, prepare_examples
from xlsp.training.trainers import count_epochs, create_trainer
from xlsp.training.transfer import Transfer

log = logging.getLogger(__name__)
MIN_TUNING_EXAMPLES = 1_000  # with fewer, tuning the reranker's weights gains nothing
TUNING_CANDIDATES = 8


def fit_parser(
    corpus: Corpus,
    settings: Settings,
    callback: ProgressCallback,
    tune: bool = True,
    is_format_7: bool = False,
    *,
    scorer_class: type[Scorer] | None = None,
    execute: Execute | None = None,
) -> Parser:
    """Train on the corpus's training split. Only early stopping reads the development split.

    `scorer_class` replaces that of `model.name`; `execute` scores the development split's forms.
    """
    if settings.model.scorer is not None and scorer_class is None:
        raise XlspError("model.scorer is set, but its class was not supplied")
    scorer_class = scorer_class or get_scorer_class(settings.model.name)
    dev = _select_stopping_examples(corpus, settings)
    device, options, domain = select_device(settings.device), settings.model, corpus.domain
    languages = settings.select_languages(corpus.languages)
    out_of_scope = [x.sentence for x in corpus.train if x.is_out_of_scope and x.lang in languages]
    corpus = replace(corpus, train=[x for x in corpus.train if not x.is_out_of_scope])
    if options.merge_types and not corpus.signatures:
        corpus = corpus.merge_types()
    selected = select_training_examples(corpus, settings)
    encoder = fetch_encoder(options.encoder) if options.encoder else None
    subwords = encoder.list_subwords() if encoder and scorer_class.reads_foreign_text else None
    vocabulary, encoded = prepare_examples(
        corpus, selected, languages, options, is_format_7, bool(settings.data.lexicon), subwords
    )
    examples = [example for example in encoded if not example.sentence.is_foreign]
    trees = [tuple(vocabulary.grammar.units[i] for i in x.forms[0].states) for x in examples]

    reranker, link_rates, sentences = None, {}, [example.sentence for example in examples]
    is_dense = vocabulary.shape.units <= MAX_DENSE_UNITS  # their tables are functions by words
    is_flat = bool(vocabulary.top_codec) or vocabulary.shape.leaves == vocabulary.shape.states
    is_flat &= options.is_extended and not is_format_7
    is_aligned = is_dense and not (is_flat or vocabulary.top_codec)
    target = None if is_format_7 else settings.data.target
    transfer = Transfer.from_examples(selected, encoded, target)
    if (options.rerank or options.alignment_bonus or transfer) and is_aligned:
        stems = [stem_words(sentence.masked_words) for sentence in sentences]
        functions = list(map(list_alignable_functions, trees))
        matching = fit_matching_model(functions, stems, domain.synonym_groups if domain else ())
        link_rates = matching.select_link_rates(vocabulary.words)
        if transfer:
            matching = transfer.align_target(vocabulary, matching, options)
        if options.rerank:
            weights = DEFAULT_WEIGHTS._replace(**domain.reranker_weights if domain else {})
            if transfer:  # tuning would fit the weights to the source languages
                weights = transfer.adapt_weights(weights)
            elif tune and len(examples) >= MIN_TUNING_EXAMPLES:
                weights = _tune_reranker(corpus, settings, scorer_class, callback.progress)
            extractor = FeatureExtractor.from_examples(sentences, trees, matching.model)
            reranker = Reranker(weights, extractor, domain)

    with torch.random.fork_rng(range(torch.cuda.device_count() * (device.type == "cuda"))):
        torch.manual_seed(settings.seed)
        prepared = Preparation(vocabulary, examples, link_rates, encoder, is_flat, is_format_7)
        scorer = create_scorer(scorer_class, corpus, settings, prepared)
        source = {"name": settings.data.name, "split": settings.data.split}
        model = Model(scorer.to(device), languages, corpus.notation, source, domain, reranker)
        embedded = scorer.embed_training_sentences([example.sentence for example in encoded])
        # In place, since `transfer` draws from this list.
        encoded[:] = [x._replace(sentence=y) for x, y in zip(encoded, embedded, strict=True)]
        _train_scorer(model, encoded, dev, execute, settings, callback, transfer)
    # Only after training: with its implausible competitors held back, a model would learn less.
    if is_flat and is_dense:
        add_edge_prior(scorer, (example.forms[0].states for example in examples))
    if domain and options.is_extended:
        seen = {edge for units in trees for edge in pairwise(units)}
        penalties = domain.compute_edge_penalties(vocabulary.grammar.units)
        scorer.penalize_edges({edge: x for edge, x in penalties.items() if edge not in seen})
    return calibrate_parser(Parser(model), encoded, out_of_scope)


def select_training_examples(corpus: Corpus, settings: Settings) -> list[Example]:
    languages, target = settings.select_languages(corpus.languages), settings.data.target
    examples = [x for x in corpus.train if x.lang in languages and x.lang != target]
    own = [example for example in corpus.train if example.lang == target]
    examples += random.Random(settings.seed).sample(own, min(settings.data.shots, len(own)))
    if not examples:
        raise XlspError("no training examples are left: give data.shots, or more languages")
    return examples


def _select_stopping_examples(corpus: Corpus, settings: Settings) -> list[Example]:
    dev = [x for x in select_scored_examples(settings, corpus, "dev") if not x.is_out_of_scope]
    if settings.optim.early_stopping_epochs and not dev:
        raise XlspError(
            "optim.early_stopping_epochs needs a development set: give data.dev=FILE, "
            "or hold out training examples with fold=0"
        )
    return dev


def _train_scorer(
    model: Model,
    examples: Sequence[EncodedExample],
    dev: Sequence[Example],
    execute: Execute | None,
    settings: Settings,
    callback: ProgressCallback,
    transfer: Transfer | None,
) -> None:
    trainer = create_trainer(model.scorer, examples, settings.optim, transfer)
    stopping = None
    if max_stale_epochs := settings.optim.early_stopping_epochs:
        stopping = EarlyStopping(model, dev, execute, max_stale_epochs)
        trainer.state |= stopping.state
    threads = settings.threads or torch.get_num_threads()
    with limit_threads(threads), callback.track_training(model, trainer) as first_iteration:
        for iteration in range(first_iteration, trainer.iteration_count):
            if stopping and stopping.should_stop(iteration):
                break
            # With a seed of its own, an iteration is the same after a resumption.
            torch.manual_seed(random.Random(f"{settings.seed}/{iteration}").getrandbits(32))
            trainer.run_iteration(iteration, callback.record_step)
            if stopping:
                stopping.evaluate_epoch(iteration + 1)
            callback.finish_iteration(iteration)
    if stopping:
        stopping.restore_best_weights()


def _tune_reranker(
    corpus: Corpus, settings: Settings, scorer_class: type[Scorer], progress: bool
) -> Features:
    """The more examples a scorer has, the less it needs reranking: a trial run says how much."""
    log.info("Training briefly on four fifths of the examples, to tune the reranker")
    corpus = corpus.hold_out_fold(0, 5)
    epochs = count_epochs(settings.optim, len(corpus.train))
    brief = replace(settings.optim, epochs=math.ceil(epochs / 3), early_stopping_epochs=None)
    settings, callback = replace(settings, optim=brief), ProgressCallback(progress)
    trial = fit_parser(corpus, settings, callback, tune=False, scorer_class=scorer_class)
    languages = set(trial.model.languages)
    if not settings.data.shots:  # a zero-shot run reads no label of its target
        languages.discard(settings.data.target or "")
    held_out = [x for x in corpus.dev if x.lang in languages][:MIN_TUNING_EXAMPLES]
    sentences = [trial.vocabulary.encode_sentence(example.sentence) for example in held_out]
    plain = Parser(replace(trial.model, reranker=None))
    found = plain.find_candidates(sentences, TUNING_CANDIDATES)
    canonicalize, lists = trial.vocabulary.canonicalize_term, []
    for example, sentence, candidates in zip(held_out, sentences, found, strict=True):
        terms = [canonicalize(candidate.form.term) for candidate in candidates]
        if (gold := canonicalize(example.term)) in terms:
            lists.append((sentence, candidates, terms.index(gold)))
    assert trial.model.reranker
    return trial.model.reranker.tune_weights(lists)
