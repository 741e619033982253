"""The frozen encoder of `model=multilingual`, which reads a sentence as it was typed."""

from collections.abc import Collection, Sequence
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import regex
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import layer_norm

from xlsp.scorers.batch import Batch
from xlsp.scorers.code_switching import find_translations, switch_code
from xlsp.scorers.pretrained import WORD_MARK, PretrainedEncoder, Words
from xlsp.scorers.quantization import quantize_modules
from xlsp.scorers.vocabulary import Sentence
from xlsp.settings import PretrainedSettings
from xlsp.text.locales import UNSPACED, compile_pattern
from xlsp.text.respelling import Respeller

CENTERING = 0.8  # the share of its sentence's mean, which holds the language, that a word loses
_SPACE = regex.compile(r"[\s\u200b]+")
_SEGMENTATION = compile_pattern(rf"(?<={UNSPACED})[\s\u200b]+(?={UNSPACED})")

type Vectors = Float[Tensor, "token width"]


class SentenceEncoder(PretrainedEncoder):
    """A word's vector has two halves: the mean of the lower two thirds of the layers in use, which
    tell words apart, and that of the top third, in which translations are closest."""

    separator = ""

    def __init__(self, description: dict[str, Any], settings: PretrainedSettings) -> None:
        super().__init__(description, settings)
        self.width *= 2
        quantize_modules(self.model)

    def forward(self, batch: Batch) -> Vectors:
        lower, upper = torch.cat([x.get_vectors() for x in batch.sentences]).chunk(2, 1)
        sentence = batch.spans.token_sentence
        means = torch.stack([x.mean(0) for x in lower.split(batch.spans.lengths.tolist())])
        centered = layer_norm(lower - CENTERING * means[sentence], lower.shape[1:])
        return torch.cat([centered, upper], 1)

    def embed_words(self, sentences: Sequence[Sentence]) -> list[Vectors]:
        return self.eval().encode_sentences(list(map(self._split_text, sentences)))

    def embed_switched_words(
        self, sentences: Sequence[Sentence], known_words: Collection[str]
    ) -> list[Vectors]:
        """For training: each token's vector in a version of its sentence in other languages."""
        table = self.model.get_input_embeddings()
        vectors = table(torch.arange(len(table.weight), device=table.weight.device))
        translations = find_translations(known_words, self.tokenizer.get_vocab(), vectors)
        switched = [switch_code(self._split_text(x), x.tokens, translations) for x in sentences]
        encoded = self.eval().encode_sentences([x.words for x in switched])
        return [x[y.positions] for x, y in zip(encoded, switched, strict=True)]

    def mix_layers(self, output: Any) -> Tensor:
        layers = output.hidden_states[-self.settings.encoder_layers :]
        split = 2 * len(layers) // 3
        shape = layers[0].shape[-1:]
        halves = layers[: max(split, 1)], layers[split:]
        means = [reduce(Tensor.add_, [layer_norm(x, shape) for x in half]) for half in halves]
        return torch.cat([layer_norm(mean, shape) for mean in means], -1)

    def _split_text(self, sentence: Sentence) -> Words:
        """Each token with what follows it, but without the spaces of a segmented script."""
        text, starts = sentence.text.rstrip(), [token.start for token in sentence.tokens[1:]]
        joined = {match.end() for match in _SEGMENTATION.finditer(text)}
        pieces = [
            _SPACE.sub("" if end in joined else " ", text[start:end])
            for start, end in pairwise([0, *starts, len(text)])
        ]
        cues = {name.start: name.word for name in sentence.added_names if not name.atoms}
        for index, token in enumerate(sentence.tokens if cues else ()):
            if token.start in cues:  # the synonym of a function is read as its training word
                pieces[index] = f"{cues[token.start]} "
        convert = self._respeller.respell_text if self.settings.encoder_cased else str.lower
        return tuple(map(convert, pieces))

    @cached_property
    def _respeller(self) -> Respeller:
        ids = self.tokenizer.get_vocab()
        ordered = sorted(ids, key=ids.__getitem__)
        initial = [x[1:] for x in ordered if x.startswith(WORD_MARK)] or ordered
        return Respeller(initial, lambda word: len(self.tokenizer.encode(word)))
