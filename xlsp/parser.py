"""`Parser`: load, save, parse."""

import gc
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import batched, islice, repeat
from pathlib import Path
from typing import TypedDict, Unpack, overload

import torch

from xlsp.confidence.analysis import Analysis, Analyzer
from xlsp.confidence.counterfactuals import compare_counterfactuals
from xlsp.confidence.estimator import MIN_CONFIDENCE
from xlsp.datasets.languages import require_language
from xlsp.decoding.added_names import list_readings, score_reading
from xlsp.decoding.decoder import Candidate, Candidates, Decoder, create_decoders
from xlsp.decoding.form_builder import FormBuilder
from xlsp.decoding.parse import Link, Parse
from xlsp.devices import select_device
from xlsp.domains.base import Answer, Domain
from xlsp.errors import XlspError
from xlsp.grammar.keyword_spans import KeywordCodec
from xlsp.lexicon.index import NameIndex, find_added_names, split_segments, validate_entries
from xlsp.lexicon.lexicon import Entry
from xlsp.lexicon.mentions import AddedName, index_added_names
from xlsp.lexicon.resolution import NameResolver
from xlsp.scorers.base import Scorer
from xlsp.scorers.unit_embeddings import UnitEmbeddings
from xlsp.scorers.vocabulary import MAX_CHARACTERS, Sentence, Vocabulary
from xlsp.serialization.storage import Model, load_model, save_model

__all__ = ["MAX_K", "Entry", "Link", "Parse", "Parser"]

MAX_K = 100
CHUNK_SIZE = 4_096  # sentences whose vectors and candidates are held at a time
SPARE_CANDIDATES = 16  # that are searched for, if one of the best is not well formed
MAX_NAMED_WORDS = 8  # in a `reason`
type Texts = Iterable[str]
type Threshold = float | None  # None is the default, `MIN_CONFIDENCE`
type Languages = str | Sequence[str | None] | None  # one code, or one for each sentence
type Names = Iterable[Entry | str]  # a string is a phrase that names itself


class ParseOptions(TypedDict, total=False):
    lang: Languages
    names: Names | None


class Parser:
    """A trained model that turns sentences into forms."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._set_vocabulary(model.scorer.vocabulary)
        self._names = NameIndex(self._resolver).insert_entries(
            self.vocabulary.lexicon.added_entries
        )
        model.scorer.eval()

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        device: str = "cpu",
        *,
        scorer: type[Scorer] | None = None,
        domain: Domain | type[Domain] | None = None,
        database: str | os.PathLike[str] | None = None,
    ) -> Parser:
        """Load a run directory or its `model/`. Nothing in it is run as code.

        A custom `scorer` or `domain` is therefore passed again. `database` is an SQL model's file.
        """
        model = load_model(Path(path).expanduser(), scorer, domain, database)
        model.scorer.to(select_device(device))
        return cls(model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save to a directory. A model that is already there is replaced atomically."""
        save_model(self.model, Path(path).expanduser())

    def __reduce__(self) -> tuple[object, ...]:
        return Parser, (self.model,)

    @property
    def unit_embeddings(self) -> UnitEmbeddings:
        """The semantic units' vectors: cross-lingual for `model=paper`, and else learned."""
        return UnitEmbeddings(self.model.scorer)

    @property
    def name_types(self) -> list[str]:
        """The types that an added name can have."""
        return self._resolver.types

    @property
    def added_names(self) -> list[Entry]:
        return list(self._names)

    def add_names(self, names: Names) -> None:
        """Add names and synonyms for all later calls, and for `save`: all of them, or none."""
        self._store_names(self._names.insert_entries(self._validate_names(names)))

    def remove_names(self, phrases: Iterable[str]) -> None:
        """Remove the names and synonyms with these phrases, whether added or from training."""
        phrases = [phrases] if isinstance(phrases, str) else list(phrases)
        keys, lexicon = set(map(split_segments, phrases)), self.vocabulary.lexicon
        codec = self.vocabulary.top_codec
        synonyms = codec.synonyms if isinstance(codec, KeywordCodec) else {}
        trained = {*lexicon.entries, *lexicon.synonyms, *lexicon.masked_names}
        words = [self.vocabulary.tokenizer.split_words(phrase) for phrase in phrases]
        known = {*map(split_segments, [*synonyms, *(entry.phrase for entry in self._names)])}
        for phrase, own in zip(phrases, words, strict=True):
            if own not in trained and split_segments(phrase) not in known:
                raise XlspError(f"{phrase!r} is no name or synonym of this model")
        if isinstance(codec, KeywordCodec):
            kept = {x: value for x, value in synonyms.items() if split_segments(x) not in keys}
            codec = replace(codec, synonyms=kept)
        lexicon = lexicon.remove_phrases(trained.intersection(words))
        self._set_vocabulary(replace(self.vocabulary, lexicon=lexicon, top_codec=codec))
        self._store_names(self._names.delete_phrases(keys, self._resolver))

    def compile_names(self, names: Names) -> NameIndex:
        """Validate and index `names` once, for several calls of `parse`."""
        if isinstance(names, NameIndex) and names.resolver is self._resolver:
            return names
        return NameIndex(self._resolver).insert_entries(self._validate_names(names))

    @overload
    def parse(  # type: ignore[overload-overlap]
        self, text: str, k: None = None, min_confidence: Threshold = None, **_: Unpack[ParseOptions]
    ) -> Parse: ...
    @overload
    def parse(  # type: ignore[overload-overlap]
        self, text: str, k: int, min_confidence: Threshold = None, **_: Unpack[ParseOptions]
    ) -> list[Parse]: ...
    @overload
    def parse(
        self,
        text: Texts,
        k: None = None,
        min_confidence: Threshold = None,
        **_: Unpack[ParseOptions],
    ) -> list[Parse]: ...
    @overload
    def parse(
        self, text: Texts, k: int, min_confidence: Threshold = None, **_: Unpack[ParseOptions]
    ) -> list[list[Parse]]: ...
    def parse(
        self,
        text: str | Texts,
        k: int | None = None,
        min_confidence: Threshold = None,
        *,
        lang: Languages = None,
        names: Names | None = None,
    ) -> Parse | list[Parse] | list[list[Parse]]:
        """Parse a sentence, or many. With `k`, each gets up to `k` distinct forms, best first.

        A sentence whose best form has less than `min_confidence` gets one result, with no form.
        `lang` is one language code, or a code or None for each sentence. `names` are lexicon
        entries for this call alone.
        """
        if k is not None and not 1 <= k <= MAX_K:
            raise XlspError(f"k must be from 1 to {MAX_K}, not {k}")
        min_confidence = MIN_CONFIDENCE if min_confidence is None else min_confidence
        if not 0 <= min_confidence <= 1:
            raise XlspError(f"min_confidence must be from 0 to 1, not {min_confidence}")
        texts = [text] if isinstance(text, str) else list(text)
        languages = self._resolve_languages(lang, len(texts))
        indexes = [self._names] if names is None else [self._names, self.compile_names(names)]
        with torch.inference_mode(), _pause_garbage_collection():
            added = list(map(partial(_find_names, indexes), texts, languages, strict=True))
            results = self._parse_readings(texts, languages, added, k, min_confidence)
        if k is None:
            return results[0][0] if isinstance(text, str) else [parses[0] for parses in results]
        return results[0] if isinstance(text, str) else results

    def score(self, text: str, form: str) -> float:
        """log P(form | text), summed over alignments: -inf if the model cannot give the form."""
        term, canonicalize = self.model.notation.parse_form(form), self.vocabulary.canonicalize_term
        with torch.inference_mode():
            if _find_names([self._names], text, None):  # the reading depends on the parse
                parses = self.parse(text, MAX_K, 0)
                found = (x for x in parses if x.term and canonicalize(x.term) == canonicalize(term))
                return max(
                    (math.log(x.probability) for x in found if x.probability), default=-math.inf
                )
            sentences = [self._encode_sentence(text)]
            for _, decoder in create_decoders(self.model.scorer, self._builder, sentences):
                reranked = self._decode_batch(decoder)[0] if self.model.reranker else {}
                for candidate in reranked.values():
                    if canonicalize(candidate.form.term) == canonicalize(term):
                        return candidate.log_probability
                return decoder.score_term(0, term)
        return -math.inf

    def answer(self, parse: Parse, dialect: str | None = None) -> Answer | None:
        """The result of executing `parse`, or None if it has no form or the model no domain."""
        if parse.term is None or self.model.domain is None:
            return None
        return self.model.domain.execute_term(parse.term, dialect)

    @torch.inference_mode()
    def find_candidates(
        self, sentences: Sequence[Sentence], k: int | None
    ) -> list[list[Candidate]]:
        """Up to `k` well-formed forms for each sentence, best first."""

        def is_well_formed(candidate: Candidate) -> bool:
            form = candidate.form
            return self.model.notation.is_well_formed(form.term)

        results = self._rank_candidates(sentences, k)
        indices = [i for i, found in enumerate(results) if not all(map(is_well_formed, found))]
        if not indices:
            return results
        wider = self._rank_candidates([sentences[i] for i in indices], (k or 1) + SPARE_CANDIDATES)
        for index, found in zip(indices, wider, strict=True):
            results[index] = list(islice(filter(is_well_formed, found), k or 1))
        return results

    def _rank_candidates(
        self, sentences: Sequence[Sentence], k: int | None
    ) -> list[list[Candidate]]:
        results: list[list[Candidate]] = [[] for _ in sentences]
        use_viterbi = k is None and self.model.scorer.config.settings.decoding == "viterbi"
        for indices, decoder in create_decoders(self.model.scorer, self._builder, sentences):
            found = decoder.decode_viterbi() if use_viterbi else self._decode_batch(decoder)
            for index, candidates in zip(indices, decoder.select_top_k(found, k or 1), strict=True):
                results[index] = candidates
        return results

    def analyze_candidate(self, sentence: Sentence, candidate: Candidate) -> Analysis:
        nodes, owners = candidate.form.nodes, list[tuple[int, int]]()
        if self.vocabulary.top_codec:  # a later node's span overrides its ancestors'
            owners = [
                (i, token) for i, (_, start, end) in enumerate(nodes) for token in range(start, end)
            ]
        states = [node[0] for node in nodes]
        analysis = self._analyzer.analyze_parse(sentence, states, candidate.form.mentions, owners)
        if not (added := index_added_names(sentence.tokens, sentence.added_names)):
            return analysis
        # The words of an added name are neither new nor negators.
        words = [
            x._replace(is_listed=True) if x.token_index in added and x.slot else x
            for x in analysis.words
        ]
        markers = [x for x in analysis.markers if x.word.token_index not in added]
        return analysis._replace(words=words, markers=markers)

    def _set_vocabulary(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = self.model.scorer.vocabulary = vocabulary
        self._builder = FormBuilder(vocabulary)
        self._analyzer = Analyzer(vocabulary, self.model.languages)
        scope = self.model.estimator.scope if self.model.estimator else None
        self._resolver = NameResolver(
            vocabulary.grammar,
            vocabulary.lexicon,
            vocabulary.tokenizer,
            vocabulary.words,
            vocabulary.top_codec,
            self.model.notation.quote_mark,
            *(
                (scope.stem_counts, scope.label_counts, scope.slot_counts)
                if scope
                else ({}, {}, {})
            ),
        )

    def _store_names(self, names: NameIndex) -> None:
        lexicon = replace(self.vocabulary.lexicon, added_entries=tuple(names))
        self.vocabulary = self.model.scorer.vocabulary = replace(self.vocabulary, lexicon=lexicon)
        self._names = names

    def _validate_names(self, names: Names) -> list[Entry]:
        languages = self.model.languages
        return [
            x._replace(lang=require_language(x.lang, languages)) if x.lang else x
            for x in validate_entries(names, self._resolver)
        ]

    def _parse_readings(
        self,
        texts: Sequence[str],
        languages: Sequence[str | None],
        added: Sequence[Sequence[AddedName]],
        k: int | None,
        min_confidence: float,
    ) -> list[list[Parse]]:
        """A sentence is parsed without its ambiguous names, and then, if in doubt, with them."""

        def parse_sentences(sentences: Sequence[Sentence]) -> list[list[Parse]]:
            results: list[list[Parse]] = []
            for chunk in batched(sentences, CHUNK_SIZE, strict=False):
                embedded = self.model.scorer.embed_sentences(chunk)
                found = self.find_candidates(embedded, k)
                search = partial(self.find_candidates, k=None)
                marked = compare_counterfactuals(
                    self.model.scorer, self._analyzer, embedded, found, search
                )
                results += map(self._build_results, marked, found, repeat(min_confidence))
            return results

        definite = [[x for x in names if not x.is_ambiguous] for names in added]
        results = parse_sentences(
            list(map(self._encode_sentence, texts, languages, definite, strict=True))
        )
        readings = [
            (index, self._encode_sentence(texts[index], languages[index], reading))
            for index, names in enumerate(added)
            if names
            for reading in list_readings(
                self.vocabulary, results[index][0].best, names, MIN_CONFIDENCE
            )
        ]
        scores = {index: results[index][0].confidence for index, _ in readings}
        found = parse_sentences([sentence for _, sentence in readings]) if readings else []
        for (index, sentence), parses in zip(readings, found, strict=True):
            if (score := score_reading(self.vocabulary, sentence, parses[0].best)) > scores[index]:
                scores[index], results[index] = score, parses
        return results

    def _resolve_languages(self, lang: Languages, sentence_count: int) -> list[str | None]:
        if isinstance(lang, str) or not isinstance(lang, Iterable):
            return [require_language(lang, self.model.languages)] * sentence_count
        codes = [require_language(code, self.model.languages) for code in lang]
        if len(codes) != sentence_count:
            raise XlspError(f"lang has {len(codes)} codes for {sentence_count} sentences")
        return codes

    def _encode_sentence(
        self, text: str, lang: str | None = None, added: Sequence[AddedName] = ()
    ) -> Sentence:
        sentence = self.vocabulary.encode_sentence(text, lang, added=added)
        if self.model.estimator and self.vocabulary.lexicon.text_formats:
            free_text_slots = self.model.estimator.polarity.free_text_slots
            return self._analyzer.exclude_fillers(sentence, free_text_slots)
        return sentence

    def _decode_batch(self, decoder: Decoder) -> list[Candidates]:
        reranker = self.model.reranker
        return reranker.rerank_candidates(decoder) if reranker else decoder.decode_most_probable()

    def _build_results(
        self, sentence: Sentence, candidates: list[Candidate], min_confidence: float
    ) -> list[Parse]:
        if not candidates:
            reason = sentence.error or "no form of the grammar fits its words and known names"
            unknown = self.vocabulary.find_unknown_words(sentence, None)
            return [Parse(sentence.text, None, 0.0, unknown, reason, spans=_list_spans(sentence))]
        parses = [self._build_parse(sentence, candidate) for candidate in candidates]
        if parses[0].confidence >= min_confidence:
            return parses
        reason = self._explain_rejection(sentence, candidates[0], parses[0])
        return [
            replace(parses[0], form=None, term=None, tree=None, reason=reason, rejected=(*parses,))
        ]

    def _build_parse(self, sentence: Sentence, candidate: Candidate) -> Parse:
        tree = self.vocabulary.decode_tree(candidate.form.nodes, sentence)
        unknown = self.vocabulary.find_unknown_words(sentence, tree)
        unknown += tuple(
            [sentence.text[x[0] : x[1]] for x in sentence.added_names if x.is_respelled]
        )
        term, probability = candidate.form.term, math.exp(candidate.log_probability)
        confidence, form = probability, self.model.notation.format_term(term)
        if estimator := self.model.estimator:
            analysis = self.analyze_candidate(sentence, candidate)
            confidence = estimator.estimate_confidence(analysis, probability)
        spans = _list_spans(sentence)
        return Parse(sentence.text, form, probability, unknown, None, term, tree, spans, confidence)

    def _explain_rejection(self, sentence: Sentence, candidate: Candidate, parse: Parse) -> str:
        if not (estimator := self.model.estimator):
            return "several forms are likely"
        analysis = self.analyze_candidate(sentence, candidate)
        _, cause, indices = estimator.explain_doubt(analysis, parse.probability)
        words = ", ".join(parse.words[index] for index in sorted(set(indices))[:MAX_NAMED_WORDS])
        return f"{cause}: {words}" if words else cause


def _find_names(indexes: Sequence[NameIndex], text: str, lang: str | None) -> list[AddedName]:
    used = list(filter(None, indexes))
    return find_added_names(used, text, lang) if used and len(text) <= MAX_CHARACTERS else []


def _list_spans(sentence: Sentence) -> tuple[tuple[int, int], ...]:
    return tuple([token[1:] for token in sentence.tokens])


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Results are many small tuples, and searching them for cycles takes a fifth of the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
