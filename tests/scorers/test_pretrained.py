"""`model.encoder`, with a tiny random BERT in a local directory."""

import json
import shutil
import string

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BertConfig, BertModel, BertTokenizer, RobertaConfig

import xlsp
from xlsp.config import create_settings
from xlsp.scorers.batch import Batch
from xlsp.scorers.pretrained import PretrainedEncoder, fetch_encoder


@pytest.fixture
def bert(tmp_path):
    subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the"]
    subwords += [mark + letter for mark in ("", "##") for letter in string.ascii_lowercase]
    sizes = {
        "hidden_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 8,
    }
    model = BertModel(BertConfig(vocab_size=len(subwords), **sizes)).eval()
    model.save_pretrained(tmp_path / "bert")
    BertTokenizer(vocab={subword: i for i, subword in enumerate(subwords)}).save_pretrained(
        tmp_path / "bert"
    )
    return tmp_path / "bert", model, subwords


@pytest.mark.parametrize("finetune", [False, True])
def test_the_saved_model_holds_its_encoder(quick_fit, bert, tmp_path, finetune):
    directory, original, _ = bert
    parser = quick_fit(model={"name": "best", "encoder": str(directory), "finetune": finetune})
    parser.save(tmp_path / "model")
    shutil.rmtree(directory)
    loaded = xlsp.Parser.load(tmp_path / "model")
    assert loaded.parse("rivers in Victoria") == parser.parse("rivers in Victoria")
    trained = loaded.model.scorer.encoder.pretrained.model.embeddings.word_embeddings.weight
    assert trained.equal(original.embeddings.word_embeddings.weight) != finetune


@pytest.mark.parametrize("layers", [1, 9])
def test_a_word_is_the_mean_of_its_subwords(parser, bert, layers):
    directory, original, subwords = bert
    description, weights = fetch_encoder(str(directory))
    untrusted = {
        "auto_map": {"AutoModel": "untrusted.Model"},
        "attn_implementation": "untrusted/kernel",
    }
    description["config"] = json.dumps(json.loads(description["config"]) | untrusted)
    encoder = PretrainedEncoder(
        description,
        create_settings(model={"encoder_layers": layers, "encoder_cased": layers > 1}).model,
    ).eval()
    encoder.model.load_state_dict(weights)
    sentences = [
        parser.vocabulary.encode_sentence(text) for text in ("The ox", "a much longer one")
    ]
    vectors = encoder(Batch(parser.vocabulary, sentences, torch.device("cpu")))
    ids = torch.tensor([[subwords.index(x) for x in ("[CLS]", "the", "o", "##x", "[SEP]")]])
    states = torch.cat(original(ids, output_hidden_states=True).hidden_states[-layers:]).mean(0)
    expected = torch.stack([states[1], states[2:4].mean(0)])
    torch.testing.assert_close(
        vectors[:2], torch.nn.functional.layer_norm(expected, [8]), atol=1e-4, rtol=1e-4
    )


def create_encoder(directory, **changes):
    description, _ = fetch_encoder(str(directory))
    encoder = PretrainedEncoder(description | changes, create_settings().model).eval()
    for parameter in encoder.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return encoder


def encode_words(encoder, *sentences):
    return encoder.encode_sentences([tuple(x) for x in sentences])


@pytest.mark.parametrize("source", ["bert", "roberta", "tokenizer"])
def test_a_long_sentence_is_read_in_windows_of_the_encoders_limit(bert, source):
    directory, model, _ = bert
    sizes = {key: getattr(model.config, key) for key in ("vocab_size", "hidden_size")}
    sizes |= {"num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    changes = {}
    if source == "tokenizer":
        BertTokenizer.from_pretrained(directory, model_max_length=10).save_pretrained(directory)
    elif source == "bert":
        changes["config"] = BertConfig(max_position_embeddings=10, **sizes).to_json_string()
    else:  # its positions start at 2
        changes["config"] = RobertaConfig(max_position_embeddings=12, **sizes).to_json_string()
    encoder, words = create_encoder(directory, **changes), string.ascii_lowercase
    windows = words[:8], words[8:16], words[-8:]
    whole, long_word, first, middle, last = encode_words(encoder, words, ["a" * 600], *windows)
    assert (len(whole), len(long_word)) == (26, 1)
    torch.testing.assert_close(whole[:6], first[:6])
    torch.testing.assert_close(whole[10:14], middle[2:6])
    torch.testing.assert_close(whole[-5:], last[-5:])


def test_a_word_that_the_tokenizer_drops_is_read_as_unknown(bert):
    sentences = [[x, "ox", x, x, "the", x] for x in ("\u200b", "?")] + [["\ufffd"], ["?"]]
    dropped, unknown, only_dropped, only_unknown = encode_words(create_encoder(bert[0]), *sentences)
    torch.testing.assert_close(dropped, unknown)
    torch.testing.assert_close(only_dropped, only_unknown)


@pytest.mark.parametrize("kind", ["no unknown token", "subwords across words"])
def test_no_word_has_a_zero_vector(bert, kind):
    if kind == "no unknown token":
        tokenizer = Tokenizer(models.BPE({"a": 1, "b": 2}, []))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    else:
        tokenizer = Tokenizer(models.Unigram([("<unk>", 0), ("a b", -1), (" ", -1)], unk_id=0))
    encoder = create_encoder(bert[0], tokenizer=tokenizer.to_str())
    vectors = torch.cat(encode_words(encoder, "ab?ab", "?"))
    assert (vectors.norm(dim=1) > 1).tolist() == [True] * 6
