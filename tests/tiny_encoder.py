"""A tiny multilingual encoder, in which a word and its model-written translations have nearly the
same embedding."""

import string

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

TRANSLATIONS = [
    "turn schalte pon", "on ein enciende 打开", "off aus apaga 关闭", "light Licht luz 电灯",
    "fan Lüfter ventilador 风扇", "the das el", "heat heize calienta 加热", "to auf hasta",
    "degrees Grad grados", "call rufe llama 呼叫", "lock verriegle cierra", "open abre",
    "door Tür puerta",
]  # fmt: skip
WIDTH = 32


def save_encoder(directory):
    generator = torch.Generator().manual_seed(0)
    rows = {x: torch.randn(WIDTH, generator=generator) for x in ["<unk>", "▁", *string.printable]}
    for group in TRANSLATIONS:
        center = torch.randn(WIDTH, generator=generator)
        for word in group.split():
            subword = word if word >= "\u3000" else f"▁{word}"
            rows[subword] = center + 0.1 * torch.randn(WIDTH, generator=generator)
    tokenizer = Tokenizer(models.Unigram([(subword, -1.0) for subword in rows], unk_id=0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(directory)
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 1, "intermediate_size": WIDTH}
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        model = BertModel(BertConfig(vocab_size=len(rows), hidden_size=WIDTH, **sizes))
    model.embeddings.word_embeddings.weight.data = torch.stack(list(rows.values()))
    model.save_pretrained(directory)
