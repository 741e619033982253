"""A Hugging Face encoder as a source of word vectors. A saved model holds all of it."""

import json
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, batched, pairwise
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from xlsp.errors import XlspError, require_extra
from xlsp.scorers.batch import Batch
from xlsp.settings import PretrainedSettings

type Words = tuple[str, ...]
BATCH_SIZE = 64
WORD_MARK = "▁"  # begins a word in a SentencePiece vocabulary
MAX_WINDOW = 512  # subwords in one pass, if the encoder allows more or states no limit
# Settings by which a configuration could name code to fetch or import.
_UNSAFE = ("_", "auto_map", "attn_implementation", "experts_implementation", "quantization_config")


class FetchedEncoder(NamedTuple):
    description: dict[str, Any]  # as `PretrainedEncoder` takes it
    weights: dict[str, Tensor]

    def list_subwords(self) -> list[str]:
        """Its vocabulary, without the marks of word boundaries."""
        entries = json.loads(self.description["tokenizer"])["model"]["vocab"]
        return [(x if isinstance(x, str) else x[0]).lstrip(f"{WORD_MARK}#") for x in entries]


def fetch_encoder(name: str) -> FetchedEncoder:
    require_extra("encoder", "transformers", purpose="model.encoder")
    from transformers import AutoModel, AutoTokenizer

    try:
        model = AutoModel.from_pretrained(name, trust_remote_code=False, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        description: dict[str, Any] = {"tokenizer": tokenizer.backend_tokenizer.to_str()}
    except (OSError, ValueError, AttributeError) as error:
        raise XlspError(f"model.encoder={name}: {str(error).splitlines()[0]}") from None
    if model.config.is_encoder_decoder:
        model = model.get_encoder()
    model.config.name_or_path = ""  # it may be a private path
    config = model.config.to_json_string(use_diff=False)
    max_length = int(min(tokenizer.model_max_length, MAX_WINDOW))
    description |= {"config": config, "max_length": max_length}
    return FetchedEncoder(description, model.state_dict())


class _Subwords(NamedTuple):
    """A tokenized sentence. Every window of its `ids` is put between `prefix` and `suffix`."""

    prefix: list[int]
    ids: list[int]
    suffix: list[int]
    word_indices: list[list[int]]  # for each word, its indices in `ids`: at least one


class PretrainedEncoder(nn.Module):
    """A word's vector is the mean of its subwords'. Frozen, it reads a training sentence once."""

    separator = " "  # between the words that it is given

    def __init__(self, description: dict[str, Any], settings: PretrainedSettings) -> None:
        super().__init__()
        require_extra("encoder", "transformers", purpose="this model's encoder")
        from tokenizers import Tokenizer
        from transformers import AutoConfig, AutoModel
        from transformers.initialization import no_init_weights

        options = json.loads(description["config"], object_hook=_drop_unsafe_options)
        config = AutoConfig.for_model(**options)
        with no_init_weights():  # they are loaded
            model = AutoModel.from_config(config, trust_remote_code=False, dtype=torch.float32)
        model.tie_weights()
        self.model = model.get_encoder() if config.is_encoder_decoder else model
        self.model.requires_grad_(settings.finetune)
        self.tokenizer = Tokenizer.from_str(description["tokenizer"])
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.pad_id: int = getattr(config, "pad_token_id", None) or 0
        self.unknown_id = _find_unknown_id(self.tokenizer, description["tokenizer"], self.pad_id)
        max_length = min(description.get("max_length", MAX_WINDOW), _count_positions(self.model))
        self.window_size: int = max_length - self.tokenizer.num_special_tokens_to_add(False)
        if self.window_size < 1:
            raise XlspError(
                f"model.encoder: a length limit of {max_length} leaves room for no word"
            )
        self.width: int = config.hidden_size
        self.settings = settings
        self.cache: dict[Words, Tensor] = {}

    def forward(self, batch: Batch) -> Float[Tensor, "token width"]:
        cased, finetune = self.settings.encoder_cased, self.settings.finetune
        sentences = [
            tuple(x.text[start:end] if cased else word for word, start, end in x.tokens)
            for x in batch.sentences
        ]
        self.model.train(self.training and finetune)
        cache = self.cache if self.training and not finetune else {}
        new = [words for words in dict.fromkeys(sentences) if words not in cache]
        cache.update(zip(new, self.encode_sentences(new), strict=True))
        return torch.cat([cache[words] for words in sentences])

    def encode_sentences(self, sentences: Sequence[Words]) -> list[Float[Tensor, "word width"]]:
        """Each distinct sentence is read once, in a batch of similar lengths."""
        tokenized = {words: self._tokenize_words(words) for words in dict.fromkeys(sentences)}
        ordered = sorted(tokenized, key=lambda words: len(tokenized[words].ids))
        vectors: dict[Words, Tensor] = {}
        for chunk in batched(ordered, BATCH_SIZE, strict=False):
            encoded = self._encode_batch([tokenized[words] for words in chunk])
            vectors.update(zip(chunk, encoded, strict=True))
        return [vectors[words] for words in sentences]

    def mix_layers(self, output: Any) -> Float[Tensor, "window subword width"]:
        states: Tensor = output[0]
        if (count := self.settings.encoder_layers) > 1:
            layers = torch.stack(output.hidden_states[-count:])
            states = nn.functional.layer_norm(layers, layers.shape[-1:]).mean(0)
        return states

    def _encode_batch(self, tokenized: Sequence[_Subwords]) -> list[Tensor]:
        windows: list[list[int]] = []
        selections: list[list[tuple[int, slice]]] = []  # each sentence's parts of windows
        for prefix, ids, suffix, _ in tokenized:
            selections.append([])
            for start, first, last in _split_windows(len(ids), self.window_size):
                shift = len(prefix) - start
                selections[-1].append((len(windows), slice(first + shift, last + shift)))
                windows.append([*prefix, *ids[start : start + self.window_size], *suffix])
        device = self.model.get_input_embeddings().weight.device
        chunks = batched(windows, BATCH_SIZE, strict=False)
        states = [row for chunk in chunks for row in self._encode_windows(chunk, device)]
        vectors = []
        for subwords, selection in zip(tokenized, selections, strict=True):
            pooling = torch.zeros(len(subwords.word_indices), len(subwords.ids))
            rows = [row for row, indices in enumerate(subwords.word_indices) for _ in indices]
            pooling[rows, [index for indices in subwords.word_indices for index in indices]] = 1
            pooling = (pooling / pooling.sum(1, keepdim=True)).to(device)
            means = pooling @ torch.cat([states[window][part] for window, part in selection])
            vectors.append(nn.functional.layer_norm(means, means.shape[-1:]))
        return vectors

    def _tokenize_words(self, words: Words) -> _Subwords:
        """A word that the tokenizer drops is given the unknown token."""
        encoding = self.tokenizer.encode(self.separator.join(words))
        ids, is_text = encoding.ids, [index is not None for index in encoding.sequence_ids]
        # With no text between them, the first special token is taken to be the prefix.
        start = is_text.index(True) if any(is_text) else len(ids) // 2
        stop = start + sum(is_text)
        ends = list(accumulate(len(word) + len(self.separator) for word in words))
        own: list[list[int]] = [[] for _ in words]  # the subwords that end in each word
        shared: list[list[int]] = [[] for _ in words]  # those that run on into a later word
        for index, (left, right) in enumerate(encoding.offsets[start:stop]):
            if right > left:
                own[last := bisect_right(ends, right - 1)].append(index)
                for word in range(bisect_right(ends, left + 1), last):
                    shared[word].append(index)
        text_ids, word_indices, inserted_count = ids[start:stop], [], 0
        for indices in (x or y for x, y in zip(own, shared, strict=True)):
            if indices:
                word_indices.append([index + inserted_count for index in indices])
            else:
                word_indices.append([word_indices[-1][-1] + 1 if word_indices else 0])
                text_ids.insert(word_indices[-1][0], self.unknown_id)
                inserted_count += 1
        return _Subwords(ids[:start], text_ids, ids[stop:], word_indices)

    def _encode_windows(
        self, windows: Sequence[list[int]], device: torch.device
    ) -> Float[Tensor, "window subword width"]:
        length = max(1, *map(len, windows))
        ids = torch.tensor([x + [self.pad_id] * (length - len(x)) for x in windows], device=device)
        mask = ids.new_tensor([[1] * len(x) + [0] * (length - len(x)) for x in windows])
        return self.mix_layers(
            self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        )


def _split_windows(length: int, size: int) -> list[tuple[int, int, int]]:
    """Half-overlapping windows of `size` over `length` subwords, as (start, first, last).

    A subword's vector comes from the window in which it is most central: `first` <= index < `last`.
    """
    starts = [*range(0, length - size, max(1, size // 2)), max(0, length - size)]
    bounds = [0, *((left + right + size) // 2 for left, right in pairwise(starts)), length]
    return list(zip(starts, bounds, bounds[1:], strict=False))


def _count_positions(model: Any) -> int:
    """How many subwords the `model` has position embeddings for, up to `MAX_WINDOW`."""
    count = getattr(model.config, "max_position_embeddings", None) or -1
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    if (padding_index := getattr(table, "padding_idx", None)) is not None:
        count -= padding_index + 1  # RoBERTa's positions start after it
    return min(count, MAX_WINDOW) if count > 0 else MAX_WINDOW


def _find_unknown_id(tokenizer: Any, serialized: str, default: int) -> int:
    if (token := getattr(tokenizer.model, "unk_token", None)) is not None:
        index = tokenizer.token_to_id(token)
    else:  # a unigram model has its id only in the serialized form
        match = re.search(r'"unk_id":\s*(\d+)', serialized)
        index = match and int(match[1])
    return default if index is None else int(index)


def _drop_unsafe_options(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if not key.startswith(_UNSAFE)}
