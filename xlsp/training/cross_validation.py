"""A prediction for each training example, by a parser that was trained without it."""

import math
from dataclasses import replace

from xlsp.confidence.analysis import PUNCTUATION
from xlsp.datasets.corpus import Corpus
from xlsp.evaluation.audit import Prediction
from xlsp.evaluation.metrics import predict_examples
from xlsp.evaluation.units import count_record_items
from xlsp.settings import Settings
from xlsp.training.callbacks import ProgressCallback
from xlsp.training.extensions import resolve_extensions
from xlsp.training.fit import fit_parser


def cross_validate(corpus: Corpus, settings: Settings, progress: bool = True) -> list[Prediction]:
    """For the examples in the languages of `settings`, in the corpus's order."""
    settings, extensions = resolve_extensions(settings)
    corpus = replace(corpus, domain=extensions.domain or corpus.domain)
    languages, predictions = settings.select_languages(corpus.languages), {}
    for fold in range(settings.folds):
        split = corpus.hold_out_fold(fold, settings.folds, languages)
        examples = [example for example in split.dev if example.lang in languages]
        parser = fit_parser(
            replace(split, dev=[]),
            settings,
            ProgressCallback(progress),
            tune=False,
            scorer_class=extensions.scorer,
        )
        for example, record in zip(examples, predict_examples(parser, examples), strict=True):
            gold_probability = record["probability"]
            if example.is_out_of_scope:
                gold_probability = 1 - record["confidence"]
            elif not record["exact"]:
                gold_probability = math.exp(parser.score(example.sentence, record["gold"]))
            words = parser.vocabulary.tokenizer.split_words(example.sentence)
            term = parser.vocabulary.canonicalize_term(example.term)
            predictions[id(example)] = Prediction(
                record | {"origin": example.origin},
                *count_record_items(parser, record),
                gold_probability,
                tuple(word for word in words if word not in PUNCTUATION),
                None if corpus.notation.contains_words else term,
            )
    return [predictions[id(x)] for x in corpus.train if id(x) in predictions]
