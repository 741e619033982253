"""Fitting a trained parser's confidence estimator."""

from collections.abc import Sequence
from dataclasses import replace

from xlsp.confidence.analysis import Analysis, Analyzer
from xlsp.confidence.estimator import ConfidenceEstimator
from xlsp.confidence.polarity import PolarityModel
from xlsp.parser import Parser
from xlsp.training.prepare import EncodedExample


def calibrate_parser(
    parser: Parser, examples: Sequence[EncodedExample], out_of_scope: Sequence[str]
) -> Parser:
    model, analyzer = parser.model, Analyzer(parser.vocabulary, parser.model.languages)
    analyses = [_analyze_example(analyzer, x) for x in examples if not x.sentence.is_foreign]
    sentences = model.scorer.embed_sentences(
        list(map(parser.vocabulary.encode_sentence, out_of_scope))
    )
    found = zip(sentences, parser.find_candidates(sentences, None), strict=True)
    rejected = [parser.analyze_candidate(sentence, best[0]) for sentence, best in found if best]
    labels = sorted({label for group in analyzer.labels for label in group})
    polarity = PolarityModel.from_examples(analyses, labels, model.languages)
    estimator = ConfidenceEstimator.from_examples(analyses, rejected, polarity)
    return Parser(replace(model, estimator=estimator))


def _analyze_example(analyzer: Analyzer, example: EncodedExample) -> Analysis:
    """A name takes its longest span. One that can be copied counts as unlisted, since its entry in
    the lexicon may come from this example alone."""
    (sentence, forms), vocabulary = example, analyzer.vocabulary
    states, name_spans, owners = forms[0]
    spans = {node: span for node, *span in sorted(name_spans, key=lambda x: x[2] - x[1])}
    mentions = []
    for node, (start, end) in spans.items():
        type_name = vocabulary.grammar.units[states[node]].type
        is_listed = type_name not in vocabulary.lexicon.copy_formats
        mentions.append(sentence.get_mention(type_name, start, end)._replace(listed=is_listed))
    return analyzer.analyze_parse(sentence, states, mentions, owners)
