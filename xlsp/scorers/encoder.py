"""The BiLSTM of `model=best`: a vector for each word in its sentence."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain

import numpy as np
import torch
from jaxtyping import Float, Int
from numpy import ndarray
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag

from xlsp.alignment.ibm1 import index_items
from xlsp.chart.spans import Spans
from xlsp.scorers.base import ScorerConfig
from xlsp.scorers.batch import Batch
from xlsp.scorers.dropout import ByteDropout
from xlsp.scorers.pretrained import PretrainedEncoder
from xlsp.scorers.vocabulary import UNKNOWN, Sentence, Vocabulary
from xlsp.text.features import WordShape, classify_shape, list_word_ngrams

NAME_DROPOUT = 0.5  # how often a name is represented by its types alone, as a new one would be
SPELLING_DROPOUT = 0.5  # how often a dropped word loses its n-grams too
CASE_DROPOUT = 0.1  # how often a sentence is read in lower case
_NO_NGRAMS = np.zeros(0, np.int64)


class Encoder(nn.Module):
    """Its inputs are each word, its n-grams, the types of its names, and any pretrained vector.

    In a flat model no lexicon looks at capitals, so each word's shape is an input too.
    """

    def __init__(
        self, vocabulary: Vocabulary, config: ScorerConfig, pretrained: PretrainedEncoder | None
    ) -> None:
        super().__init__()
        settings, self.min_ngram_size = config.settings, 2 if config.is_flat else 3
        ngrams = {
            x for word in vocabulary.words for x in list_word_ngrams(word, self.min_ngram_size)
        }
        self.ngram_ids = index_items(sorted(ngrams))
        self._encode_word = lru_cache(1 << 14)(self._look_up_ngrams)
        self.words = nn.Embedding(len(vocabulary.words) + 1, settings.width)
        self.ngrams = nn.EmbeddingBag(len(ngrams), settings.width)
        self.names = nn.Parameter(0.5 * torch.randn(2 * vocabulary.shape.names, settings.width))
        nn.init.normal_(self.words.weight, std=0.3)
        nn.init.normal_(self.ngrams.weight, std=0.3)
        # At zero, so that a model of lower-case text ignores capitals.
        shapes = torch.zeros(len(WordShape), settings.width)
        self.shapes = nn.Parameter(shapes) if config.is_flat else None
        self.pretrained = pretrained
        if config.encoder and not pretrained:
            self.pretrained = PretrainedEncoder(config.encoder, settings)
        if self.pretrained:
            self.projection = nn.Linear(self.pretrained.width, settings.width)
        self.dropout = ByteDropout(settings.dropout)
        # One bidirectional LSTM needs packed sequences, which make CPU training a third slower.
        self.forward_lstm = nn.LSTM(settings.width, settings.hidden, batch_first=True)
        self.backward_lstm = nn.LSTM(settings.width, settings.hidden, batch_first=True)
        self.width = 2 * settings.hidden + settings.width

    def forward(self, batch: Batch) -> Float[Tensor, "token width"]:
        spans, inputs = batch.spans, self._embed_tokens(batch)
        if spans.batch_size == 1 and inputs.is_cpu:  # one call for both takes half the time
            weights = *self.forward_lstm.all_weights[0], *self.backward_lstm.all_weights[0]
            start = [inputs.new_zeros(2, 1, self.forward_lstm.hidden_size)] * 2
            both = torch.lstm(inputs[None], start, weights, True, 1, 0.0, self.training, True, True)
            outputs = [both[0][0]]
        else:
            # Each direction starts at a sentence's own end, so padding changes nothing.
            sentence, position = spans.token_sentence, spans.token_position
            mirrored = spans.to_tensor(spans.lengths)[sentence] - 1 - position
            directions = (self.forward_lstm, position), (self.backward_lstm, mirrored)
            outputs = [self._run_lstm(lstm, inputs, spans, order) for lstm, order in directions]
        return torch.cat([self.dropout(torch.cat(outputs, 1)), inputs], 1)

    def _run_lstm(
        self, lstm: nn.LSTM, inputs: Tensor, spans: Spans, order: Int[Tensor, " token"]
    ) -> Float[Tensor, "token hidden"]:
        rows = spans.token_sentence * spans.max_length + order
        padded = inputs.new_zeros(spans.batch_size * spans.max_length, inputs.shape[1])
        padded = padded.index_copy_(0, rows, inputs).view(spans.batch_size, spans.max_length, -1)
        states: Tensor = lstm(padded)[0]
        return states.flatten(0, 1).index_select(0, rows)

    def _embed_tokens(self, batch: Batch) -> Float[Tensor, "token width"]:
        spans, is_sparse = batch.spans, batch.has_sparse_gradients
        words = embedding(batch.words, self.words.weight, sparse=is_sparse)
        bags = [
            _NO_NGRAMS if sentence.is_foreign else self._encode_word(token.word)
            for sentence in batch.sentences
            for token in sentence.tokens
        ]
        starts = np.array([0, *accumulate(map(len, bags[:-1]))])
        ngrams, offsets = spans.to_tensor(np.concatenate(bags)), spans.to_tensor(starts)
        spelling = embedding_bag(ngrams, self.ngrams.weight, offsets, sparse=is_sparse)
        ends = spans.to_tensor(batch.name_boundaries).to(words.dtype) if len(self.names) else None

        if self.training:
            draws = torch.rand(2, len(words), 1, device=spans.device)
            drop_spelling = spans.to_tensor(batch.dropped)[:, None] & (draws[0] < SPELLING_DROPOUT)
            if ends is not None:
                drop_name = ends.any(1, keepdim=True) & (draws[1] < NAME_DROPOUT)
                unknown = embedding(
                    torch.full_like(batch.words[:1], UNKNOWN), self.words.weight, sparse=is_sparse
                )
                words = torch.where(drop_name, unknown, words)
                drop_spelling |= drop_name
            spelling = spelling * ~drop_spelling
        inputs = words + spelling if ends is None else (words + spelling).addmm(ends, self.names)
        if self.shapes is not None:
            is_lowered = [False] * spans.batch_size
            if self.training:
                is_lowered = (torch.rand(spans.batch_size) < CASE_DROPOUT).tolist()
            rows = map(self._classify_shapes, batch.sentences, is_lowered, strict=True)
            shapes = spans.to_tensor(np.fromiter(chain.from_iterable(rows), np.int64))
            inputs = inputs + embedding(shapes, self.shapes, WordShape.LOWER)
        if self.pretrained:
            inputs = inputs + self.projection(self.dropout(self.pretrained(batch)))
        dropped: Tensor = self.dropout(inputs)
        return dropped

    def _classify_shapes(self, sentence: Sentence, is_lowered: bool) -> Sequence[int]:
        text, tokens = sentence[:2]
        shapes = [classify_shape(text[x.start : x.end], not i) for i, x in enumerate(tokens)]
        is_caseless = is_lowered or sentence.is_foreign or text.isupper()
        return [x * (x < WordShape.INITIAL) for x in shapes] if is_caseless else shapes

    def _look_up_ngrams(self, word: str) -> Int[ndarray, " ngram"]:
        ids, ngrams = self.ngram_ids, list_word_ngrams(word, self.min_ngram_size)
        return np.array([ids[x] for x in ngrams if x in ids], np.int64)
