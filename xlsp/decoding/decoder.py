"""The most probable forms of a batch of sentences, with their probabilities."""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from xlsp.chart.coarsening import CoarseBatch
from xlsp.chart.distribution import HybridTreeCRF
from xlsp.chart.forest import Beam, Derivation
from xlsp.chart.items import FormGrammar
from xlsp.chart.potentials import Potentials
from xlsp.decoding.added_names import add_name_bonuses
from xlsp.decoding.form_builder import DecodedForm, FormBuilder
from xlsp.logical_forms.terms import Term
from xlsp.scorers.base import Scorer
from xlsp.scorers.vocabulary import Sentence

MAX_ALIGNMENTS = 16  # of one form, that a beam holds at a time
DEFAULT_BEAM = Beam(10, 2.5, MAX_ALIGNMENTS)
# A log ratio: a form whose sum in the beam is this far below the best is not summed exactly.
COMPETITOR_MARGIN = 2.0
MAX_BEAM_WORDS = 40  # in a longer sentence, each candidate costs as much as the whole chart
MAX_EXACT_WORDS = 64  # a longer sentence is coarsened to this length
# Coarsening inflates probabilities, so a form that seems likelier than this gets the exact chart.
MAX_COARSE_PROBABILITY = 0.1
MAX_FORM_WORK = 200_000_000  # (words × nodes)², summed over the surface trees of one form
WIDENINGS = 1, 4, 16  # of a sentence's grammar, as long as it has no tree in it


class Candidate(NamedTuple):
    log_probability: float
    form: DecodedForm


type Candidates = dict[Hashable, Candidate]  # of one sentence, by `DecodedForm.key`


class Decoder:
    """Searches the chart for candidates, and sums each one's alignments in its own grammar."""

    def __init__(
        self, builder: FormBuilder, sentences: Sequence[Sentence], potentials: Potentials
    ) -> None:
        self.builder, self.sentences = builder, sentences
        spans, codec, self._coarse = potentials.spans, builder.vocabulary.top_codec, None
        self._form_is_tree = bool(codec and codec.has_all_tokens)  # it fixes its own alignment
        if spans.max_length > MAX_EXACT_WORDS and not spans.keep:
            self._coarse = CoarseBatch(potentials, MAX_EXACT_WORDS)
            self.crf = HybridTreeCRF.from_potentials(self._coarse.potentials)
            self.greedy_trees = self._expand_trees(self.crf.search())
            self._greedy = self._decode_trees(self.greedy_trees)
            best = [x.log_probability for found in self._greedy for x in found.values()]
            if all(self.greedy_trees) and max(best) < math.log(MAX_COARSE_PROBABILITY):
                return
        self._coarse, self.crf = None, HybridTreeCRF.from_potentials(potentials)
        self.greedy_trees = self.crf.search()
        self._greedy = self._decode_trees(self.greedy_trees)

    def decode_greedy(self) -> list[Candidates]:
        return list(map(dict, self._greedy))

    def decode_viterbi(self) -> list[Candidates]:
        """The form of each sentence's single best hybrid tree (equation 7)."""
        return self._decode_trees(self._expand_trees(self.crf.topk(1)))

    def decode_most_probable(self) -> list[Candidates]:
        """The greedy form and, unless its probability of one half excludes them, competitors."""
        results = self.decode_greedy()
        indices = self.select_uncertain(results, 0.5)
        trees = self._search_trees(indices, DEFAULT_BEAM)
        if self._form_is_tree:
            trees = [found[:1] for found in trees]
        self._add_candidates(results, indices, trees, COMPETITOR_MARGIN)
        return results

    def select_uncertain(self, greedy: list[Candidates], threshold: float) -> list[int]:
        """The sentences to search further: their form's probability is below `threshold`."""
        return [
            index
            for index, candidates in enumerate(greedy)
            for candidate in candidates.values()
            if math.exp(candidate.log_probability) < threshold and self._is_short(index)
        ]

    def search_candidates(self, indices: Sequence[int], beam: Beam) -> list[Candidates]:
        """Probabilities sum only the alignments that `beam` held, which needs no further chart."""
        found = zip(indices, self._search_trees(indices, beam), strict=True)
        return [self._merge_trees(index, trees) for index, trees in found]

    def select_top_k(self, results: list[Candidates], k: int) -> list[list[Candidate]]:
        """Each sentence's `k` best forms, best first, from `results` and a search for more."""
        if k > 1:
            # Brackets are searched as single hybrid trees, of which a form may have several.
            width = (2 * k + 4) * (4 if self.builder.vocabulary.top_codec else 1)
            beams = {True: Beam(width, alignments=MAX_ALIGNMENTS), False: Beam(k, alignments=1)}
            for is_short, beam in beams.items():
                indices = [i for i in range(len(results)) if self._is_short(i) == is_short]
                self._add_candidates(results, indices, self._search_trees(indices, beam))
        return [sorted(x.values(), key=lambda c: -c.log_probability)[:k] for x in results]

    def score_term(self, index: int, term: Term) -> float:
        """log P(`term` | sentence `index`)."""
        forms = self.builder.vocabulary.encode_term(term, self.sentences[index])
        return self._sum_alignments([index], [forms])[0] if forms else -math.inf

    def _is_short(self, index: int) -> bool:
        return len(self.sentences[index].tokens) <= MAX_BEAM_WORDS

    def _decode_trees(self, trees: list[list[Derivation]]) -> list[Candidates]:
        results: list[Candidates] = [{} for _ in self.sentences]
        self._add_candidates(results, range(len(results)), trees)
        return results

    def _search_trees(self, indices: Sequence[int], beam: Beam) -> list[list[Derivation]]:
        if self.builder.vocabulary.top_codec:  # each alignment is a form of its own
            beam = beam._replace(alignments=0)
        return self._expand_trees(self.crf.search(beam, indices), indices) if indices else []

    def _expand_trees(
        self, trees: list[list[Derivation]], indices: Sequence[int] = ()
    ) -> list[list[Derivation]]:
        if not (coarse := self._coarse):
            return trees
        found = zip(indices or range(len(trees)), trees, strict=True)
        return [[coarse.expand_tree(index, tree) for tree in own] for index, own in found]

    def _merge_trees(self, index: int, trees: list[Derivation]) -> Candidates:
        candidates: Candidates = {}
        for nodes, score in trees:
            form = self.builder.build_form(nodes, self.sentences[index])
            if other := candidates.get(form.key):
                score, form = np.logaddexp(score, other.log_probability), other.form
            candidates[form.key] = Candidate(score, form)
        return candidates

    def _add_candidates(
        self,
        results: list[Candidates],
        indices: Sequence[int],
        trees: list[list[Derivation]],
        margin: float = math.inf,
    ) -> None:
        """Add the new forms among `trees` to `results`, with exact probabilities, unless they are
        more than `margin` below the best."""
        new: dict[tuple[int, Hashable], Candidate] = {}
        for index, derivations in zip(indices, trees, strict=True):
            candidates = self._merge_trees(index, derivations)
            best = max([x.log_probability for x in candidates.values()], default=0.0)
            for key, candidate in candidates.items():
                if key not in results[index] and candidate.log_probability >= best - margin:
                    new[index, key] = candidate
        forms = {}
        for (index, key), candidate in new.items():
            results[index][key] = candidate
            if not self._form_is_tree:
                surface_trees = self.builder.encode_form(candidate.form, self.sentences[index])
                # A lone node has one alignment, whose probability the search has given.
                if [len(tree.states) for tree in surface_trees] != [1]:
                    size = len(self.sentences[index].tokens) * len(candidate.form.nodes)
                    forms[index, key] = surface_trees[: max(MAX_FORM_WORK // size**2, 1)]
        scores = self._sum_alignments([index for index, _ in forms], list(forms.values()))
        for (index, key), score in zip(forms, scores, strict=True):
            found, form = results[index][key]  # its own tree may not be among those summed
            results[index][key] = Candidate(max(score, found), form)

    def _sum_alignments(self, indices: list[int], forms: list[list[FormGrammar]]) -> list[float]:
        """Equation 1, for forms given as all their surface trees."""
        if not forms:
            return []
        if coarse := self._coarse:
            forms = list(map(list, map(coarse.contract_trees, indices, forms, strict=True)))
        return self.crf.log_prob(self.crf.encode_forms(forms, indices)).tolist()


def create_decoders(
    scorer: Scorer, builder: FormBuilder, sentences: Sequence[Sentence]
) -> Iterator[tuple[list[int], Decoder]]:
    """A decoder for each batch of `sentences`, with their indices. A sentence that pruning leaves
    with no tree comes again, in a later batch with more units."""
    sentences = scorer.embed_sentences(sentences)
    pruner, pending = scorer.pruner, [i for i, x in enumerate(sentences) if not x.error]
    for widening in WIDENINGS if pruner else WIDENINGS[:1]:
        failed = []
        for chunk, batch in scorer.create_batches([sentences[i] for i in pending], widening):
            indices = [pending[i] for i in chunk]
            scores = add_name_bonuses(builder.vocabulary, batch, scorer.predict_potentials(batch))
            decoder = Decoder(builder, batch.sentences, scores)
            failed += [i for i, x in zip(indices, decoder.greedy_trees, strict=True) if not x]
            if any(decoder.greedy_trees):
                yield indices, decoder
        pending = failed
