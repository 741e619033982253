"""The scorer of `model=multilingual`: that of `model=best`, over a frozen multilingual encoder.

Every example trains twice: with its words, and as a *foreign* sentence, of which the model has
only the encoder's vectors. So the network uses words where it knows them, and does without.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor

from xlsp.chart.potentials import Potentials
from xlsp.errors import XlspError, require_extra
from xlsp.scorers.base import ScorerConfig
from xlsp.scorers.batch import Batch
from xlsp.scorers.bilstm import BiLstmScorer
from xlsp.scorers.kernel import KernelClassifier, Landmarks
from xlsp.scorers.sentence_encoder import SentenceEncoder, Vectors
from xlsp.scorers.vocabulary import Sentence, Vocabulary
from xlsp.text.locales import identify_language

EXCLUSION_PENALTY = 30.0
ROOT_WEIGHT = 20.0  # of the first pass, which is more reliable than that of `model=best`


class MultilingualScorer(BiLstmScorer):
    reads_foreign_text = True

    def __init__(self, vocabulary: Vocabulary, config: ScorerConfig) -> None:
        if not config.encoder or config.settings.finetune:
            raise XlspError("model=multilingual needs model.encoder, and model.finetune=false")
        require_extra("encoder", "py3langid", purpose="model=multilingual")
        identify_language("")  # loads its model, which would delay some later sentence by a second
        super().__init__(vocabulary, config, SentenceEncoder(config.encoder, config.settings))
        self.landmarks = Landmarks()
        if self.pruner:
            classifier = KernelClassifier(vocabulary, self.landmarks, self.embed_sentences)
            self.pruner.classifier, self.pruner.root_weight = classifier, ROOT_WEIGHT

    def forward(self, batch: Batch) -> Potentials:
        """Only a foreign sentence can have an enumeration's value as a constant."""
        potentials, states = super().forward(batch), self.vocabulary.enumerated_states
        if not states:
            return potentials
        units = np.arange(self.shape.units) if batch.states is None else batch.states
        is_native = np.array([[not sentence.is_foreign] for sentence in batch.sentences])
        is_excluded = is_native & np.isin(units[..., : batch.shape.units], list(states))
        penalties = EXCLUSION_PENALTY * batch.spans.to_tensor(is_excluded)
        emission = potentials.emission - penalties[batch.spans.token_sentence]
        return potentials._replace(emission=emission)

    @torch.no_grad()
    def embed_sentences(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        indices = [i for i, x in enumerate(sentences) if x.vectors is None and not x.error]
        embedded, new = list(sentences), [sentences[index] for index in indices]
        new = _add_vectors(new, self.sentence_encoder.embed_words(new))
        for index, sentence in zip(indices, self.landmarks.add_similarities(new), strict=True):
            embedded[index] = sentence
        return embedded

    @torch.no_grad()
    def embed_training_sentences(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        native, foreign = ([x for x in sentences if x.is_foreign == y] for y in (False, True))
        native = _add_vectors(native, self.sentence_encoder.embed_words(native))
        self.landmarks.select_sentences(native)
        native = self.landmarks.add_similarities(native, is_held_out=True)
        vectors = self.sentence_encoder.embed_switched_words(foreign, self.vocabulary.word_ids)
        embedded = iter(native), iter(_add_vectors(foreign, vectors))
        return [next(embedded[sentence.is_foreign]) for sentence in sentences]

    def get_trained_tensors(self) -> dict[str, Tensor]:
        """Without the frozen encoder, whose weights are buffers."""
        tensors = super().get_trained_tensors()
        return {name: x for name, x in tensors.items() if ".encoder.pretrained." not in name}

    @property
    def sentence_encoder(self) -> SentenceEncoder:
        return cast(SentenceEncoder, self.encoder.pretrained)


def _add_vectors(sentences: Sequence[Sentence], vectors: Sequence[Vectors]) -> list[Sentence]:
    return [x._replace(vectors=y) for x, y in zip(sentences, vectors, strict=True)]
