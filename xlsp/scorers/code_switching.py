"""Imitating foreign text with an encoder's own vocabulary, so that no dictionary is needed.

In a multilingual encoder's embedding table, the neighbours of a word are mostly its translations.
"""

import random
from collections.abc import Collection, Mapping, Sequence
from itertools import batched
from typing import NamedTuple

import regex
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import normalize

from xlsp.scorers.pretrained import WORD_MARK, Words
from xlsp.text.tokenizer import Token, normalize_word

NEIGHBOR_COUNT, MIN_COSINE = 24, 0.33
SWITCH_RATE = 0.7  # of the words
ROTATION_RATE = 0.5  # of the sentences, whose first words move to the end
CHUNK_SIZE = 256  # words
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")


class SwitchedSentence(NamedTuple):
    words: Words
    positions: list[int]  # of each original word, in `words`


def find_translations(
    words: Collection[str], subword_ids: Mapping[str, int], table: Float[Tensor, "subword width"]
) -> dict[str, list[str]]:
    """For each of `words` that is one subword, its neighbours in `table` that are not `words`."""
    subwords = {index: subword.lstrip(f"{WORD_MARK}#") for subword, index in subword_ids.items()}
    ids = {x: subword_ids.get(WORD_MARK + x, subword_ids.get(x)) for x in words if x.isalpha()}
    known = [(word, index) for word, index in ids.items() if index is not None]
    table, translations = normalize(table - table.mean(0)), {}
    for chunk in batched(known, CHUNK_SIZE, strict=False):
        cosines = table[torch.tensor([index for _, index in chunk])] @ table.T
        nearest = cosines.topk(min(NEIGHBOR_COUNT, len(table)))
        for (word, _), values, indices in zip(chunk, *nearest, strict=True):
            found = (subwords.get(index, "") for index in indices[values > MIN_COSINE].tolist())
            translations[word] = [
                x for x in found if _LETTERS.fullmatch(x) and normalize_word(x) not in words
            ]
    return translations


def switch_code(
    words: Words, tokens: Sequence[Token], translations: Mapping[str, list[str]]
) -> SwitchedSentence:
    """The result depends on the sentence alone, so that a resumed run has the same."""
    rng, switched = random.Random("".join(words)), []
    for word, token in zip(words, tokens, strict=True):
        options = translations.get(token.word)
        switched.append(
            f"{rng.choice(options)} " if options and rng.random() < SWITCH_RATE else word
        )
    count = len(words)
    shift = rng.randrange(count) if rng.random() < ROTATION_RATE else 0
    if shift:
        switched = [*switched[shift:-1], f"{switched[-1].rstrip()} ", *switched[:shift]]
    return SwitchedSentence(tuple(switched), [(i - shift) % count for i in range(count)])
