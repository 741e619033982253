"""`model=multilingual`, trained on English alone. The sentences are model-written."""

import shutil
from itertools import product

import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge

import xlsp
from xlsp.confidence.analysis import Analyzer
from xlsp.confidence.estimator import MIN_CONFIDENCE
from xlsp.lexicon.lexicon import Entry
from xlsp.scorers import kernel
from xlsp.scorers.code_switching import find_translations, switch_code
from xlsp.scorers.quantization import ATTENTION_NAME
from xlsp.scorers.vocabulary import Sentence
from xlsp.text.tokenizer import Tokenizer

NAMES = ["Anna", "Boris", "Carla", "Dmitri", "Edith", "Farid", "Greta", "Hugo"]
SWITCHES = list(product(["light", "fan"], ["on", "off"]))
TEMPLATES = "turn {1} the {0}", "turn the {0} {1}", "{0} {1}", "please turn {1} the {0}"
CALLS = [(x.format(*y), "switch({}, {})".format(*y)) for x in TEMPLATES for y in SWITCHES]
CALLS += [(f"heat to {x} degrees", f"heat({x})") for x in range(15, 23)]
CALLS += [(f"call {name}", f"call('{name}')") for name in NAMES]
CALLS += [(text, "lock(door)") for text in ("lock the door", "lock door", "please lock the door")]
BRACKETS = [(f"call {name}", f"[IN:CALL [SL:NAME {name} ] ]") for name in NAMES]
BRACKETS += [
    (x.format(*y), f"[IN:{y[1].upper()} [SL:DEVICE {y[0]} ] ]") for x in TEMPLATES for y in SWITCHES
]


def fit_parser(pairs, encoder_directory, **model):
    model |= {"name": "multilingual", "encoder": str(encoder_directory), "width": 32, "hidden": 8}
    optim = {"min_steps": 100, "lr": 0.01}
    return xlsp.fit(pairs, model=model, optim=optim, progress=False)


@pytest.fixture(scope="module")
def calls_parser(encoder_directory, tmp_path_factory):
    """Loaded from a directory, after its encoder's has been deleted."""
    directory = tmp_path_factory.mktemp("multilingual")
    shutil.copytree(encoder_directory, directory / "encoder")
    fit_parser(CALLS, directory / "encoder").save(directory / "model")
    shutil.rmtree(directory / "encoder")
    return xlsp.Parser.load(directory / "model")


def test_constants_numbers_and_names_are_parsed_in_unseen_languages(calls_parser):
    cases = [
        ("schalte das Licht aus", None, "switch(light, off)"),
        ("SCHALTE DAS LUEFTER AUS", "de", "switch(fan, off)"),
        ("enciende el ventilador", None, "switch(fan, on)"),
        ("关闭电灯", None, "switch(light, off)"),
        ("heize auf dreiundzwanzig Grad", "de", "heat(23)"),
        ("calienta hasta veinte grados", None, "heat(20)"),
        ("rufe Ingrid", "de", "call('Ingrid')"),
        ("turn off the fan", None, "switch(fan, off)"),
    ]
    texts, languages, expected = zip(*cases, strict=True)
    parses = calls_parser.parse(texts, min_confidence=0, lang=languages)
    assert tuple(parse.form for parse in parses) == expected
    assert not any(parse.unknown for parse in parses)


def test_a_sentence_is_refused_for_its_meaning_and_not_for_its_language(calls_parser):
    assert calls_parser.parse("verriegle das Tür").form == "lock(door)"
    assert calls_parser.parse("qqq jjj").reason == "out of scope"
    for lang in ("de", None):
        parse = calls_parser.parse("verriegle das Tür nicht", lang=lang)
        assert parse.reason == "the best form lacks a negation or reversal: nicht"


@pytest.mark.parametrize(
    ("text", "lang", "word"), [("abre el puerta", "es", "abre"), ("unlock door", None, "unlock")]
)
def test_a_sentence_that_says_the_opposite_of_its_form_is_refused(calls_parser, text, lang, word):
    parse = calls_parser.parse(text, lang=lang)
    assert parse.best.form == calls_parser.parse("cierra el puerta", lang="es").form == "lock(door)"
    assert parse.reason == f"the best form lacks a negation or reversal: {word}"


@pytest.mark.parametrize(("change", "is_accepted"), [(-0.1, True), (0, False), (0.1, False)])
def test_a_negator_is_accepted_only_if_it_brings_the_sentence_nearer_to_training(
    calls_parser, monkeypatch, change, is_accepted
):
    def add_similarities(sentences):
        return [x._replace(similarity=0.8 + change * ("n't" not in x.text)) for x in sentences]

    monkeypatch.setattr(calls_parser.model.scorer.landmarks, "add_similarities", add_similarities)
    parse = calls_parser.parse("please don't lock the door")
    assert ("negation" in (parse.reason or "")) != is_accepted


def test_added_names_and_synonyms_apply_to_a_foreign_sentence(calls_parser):
    names = [Entry("Mutti", "Greta", lang="de"), Entry("xyzzy", "lock")]
    texts = ["rufe Mutti", "xyzzy das Tür"]
    parses = calls_parser.parse(texts, lang="de-AT", names=names)
    assert [parse.form for parse in parses] == ["call('Greta')", "lock(door)"]


def test_a_listed_value_counts_as_used_where_the_form_has_it_as_a_constant(calls_parser):
    assert calls_parser.parse("schalte das Licht off", lang="de").form == "switch(light, off)"


def test_a_checkpoint_leaves_out_the_frozen_encoder(calls_parser):
    scorer = calls_parser.model.scorer
    assert any("pretrained" in name for name in scorer.state_dict())
    assert not any("pretrained" in name for name in scorer.get_trained_tensors())


def test_a_foreign_sentence_may_leave_out_a_listed_name_but_not_a_number(calls_parser):
    def estimate_confidence(text):
        sentence = calls_parser.model.scorer.embed_sentences(
            [vocabulary.encode_sentence(text, "de")]
        )
        lock = [x for x, unit in enumerate(vocabulary.grammar.units) if "lock" in unit.heads][:1]
        analysis = Analyzer(vocabulary, ["en"]).analyze_parse(*sentence, lock, [])
        return estimator.estimate_confidence(analysis._replace(similarity=1.0), 1.0)

    vocabulary, estimator = calls_parser.vocabulary, calls_parser.model.estimator
    texts = "verriegle das Tür", "verriegle das Tür fan", "verriegle das Tür 20"
    plain, with_name, with_number = map(estimate_confidence, texts)
    assert plain > with_name > MIN_CONFIDENCE > with_number


def test_a_new_value_of_an_enumeration_is_copied_in_the_language_of_training(calls_parser):
    assert sorted(calls_parser.vocabulary.enumerations.values()) == [
        ["fan", "light"],
        ["off", "on"],
    ]
    assert calls_parser.parse("turn on the oven", min_confidence=0).form == "switch(oven, on)"


def test_brackets_hold_the_foreign_words(encoder_directory):
    parser = fit_parser(BRACKETS, encoder_directory)
    forms = [x.form for x in parser.parse(["apaga el luz", "打开风扇", "打开 风扇", "llama Ines"])]
    expected = ["[IN:OFF [SL:DEVICE luz ] ]", *["[IN:ON [SL:DEVICE 风扇 ] ]"] * 2]
    assert forms == [*expected, "[IN:CALL [SL:NAME Ines ] ]"]


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        ("call Zoe Quist", None, False),
        ("turn the oven off", "fr", True),
        ("turn the fan off", "fr", False),
        ("schalte das Licht on", None, True),
        ("schalte das Licht aus", "en", False),
    ],
)
def test_a_sentence_is_foreign_by_its_lang_and_its_words(calls_parser, text, lang, expected):
    assert calls_parser.vocabulary.encode_sentence(text, lang).is_foreign == expected


def test_a_sentences_vectors_are_the_same_beside_a_longer_sentence(calls_parser):
    encoder = calls_parser.model.scorer.sentence_encoder
    sentences = [("turn ", "the ", "fan ", "off ") * count for count in range(1, 9)]
    assert encoder.model.config._attn_implementation == ATTENTION_NAME
    for words, vectors in zip(sentences, encoder.encode_sentences(sentences), strict=True):
        torch.testing.assert_close(encoder.encode_sentences([words])[0], vectors)


def test_fine_tuning_is_refused(encoder_directory):
    with pytest.raises(xlsp.XlspError, match="finetune=false"):
        fit_parser(BRACKETS, encoder_directory, finetune=True)


def test_kernel_regression_equals_scikit_learns():
    generator = torch.Generator().manual_seed(0)
    sentences = [Sentence("", vectors=x) for x in torch.randn(30, 3, 16, generator=generator)]
    targets = (torch.rand(20, 4, generator=generator) < 0.3).float()
    landmarks, regression = kernel.Landmarks(), kernel.KernelRegression()
    landmarks.select_sentences(sentences[:20])
    regression.fit_weights(landmarks, sentences[:20], targets.to_sparse())
    cosines = landmarks.compute_cosines(sentences)
    gram = np.exp(kernel.GAMMA * (cosines.double().numpy() - 1))
    reference = KernelRidge(alpha=kernel.RIDGE, kernel="precomputed").fit(gram[:20], targets)
    np.testing.assert_allclose(regression(cosines[20:]), reference.predict(gram[20:]), atol=1e-3)


def test_translations_are_the_neighbors_that_training_lacks():
    ids = {"▁cat": 0, "▁Katze": 1, "▁Cat": 2, "▁dog": 3, "▁Hund": 4, "▁42": 5}
    table = torch.tensor([[1.0, 0], [1, 0], [1, 0], [0, 1], [0, 1], [0, 1]])
    expected = {"cat": ["Katze"], "dog": ["Hund"]}
    assert find_translations({"cat", "dog", "emu"}, ids, table) == expected


def test_a_switched_sentence_locates_each_original_word():
    versions = set()
    for count in range(1, 20):
        words = tuple(f"w{index} " for index in range(count))
        tokens = Tokenizer({}).tokenize_text("".join(words))
        switched, positions = switch_code(words, tokens, {x.word: [x.word.upper()] for x in tokens})
        assert tuple(switched[position].lower() for position in positions) == words
        versions.add((positions[0] > 0, switched[0].isupper()))
    assert len(versions) == 4
