"""Accuracy floors on the real GeoQuery data."""

import json
import unicodedata

import pytest
from helpers import run_command

import xlsp
from xlsp.evaluation.metrics import compute_calibration_error, compute_metrics, predict_examples


def retype_question(sentence, lang):
    """A tokenized question as a person would type it."""
    text = sentence.rstrip("?.؟ ").replace(" 's", "’s")
    if lang in ("zh", "th"):
        return text.replace(" ", "") + "？" * (lang == "zh")
    if lang == "fa":
        return text.replace("ی", "ي").replace("ک", "ك").replace(" های ", "\u200cهای ") + "؟"
    if lang == "de":
        text = (
            text.replace("fluesse", "flüsse")
            .replace("groesste", "größte")
            .replace("staedte", "städte")
        )
    return unicodedata.normalize("NFD", text.upper() + ";" if lang == "el" else text.title() + "?")


def test_german_beats_the_paper_with_calibrated_probabilities(geoquery, tmp_path):
    run_command("train", "lang=de", "J=2", "rank=30", f"hydra.run.dir={tmp_path}")
    assert json.loads((tmp_path / "metrics.json").read_text())["test"]["accuracy"] >= 78
    records = [
        json.loads(line) for line in (tmp_path / "predictions.jsonl").read_text().splitlines()
    ]
    assert len(records) == 280
    assert compute_calibration_error(records) < 0.1


def test_the_best_model_reaches_its_english_accuracy(geoquery):
    parser = xlsp.fit(model="best", lang="en", progress=False)
    records = predict_examples(parser, [x for x in geoquery.test if x.lang == "en"])
    assert len(records) == 280
    assert compute_metrics(records)["accuracy"] >= 92


@pytest.mark.parametrize("lang", ["en", "th", "de", "el", "zh", "id", "sv", "fa"])
def test_retyped_questions_score_as_tokenized_ones(geoquery, lang):
    parser = xlsp.fit(lang=lang, model="generative", optim={"iterations": 6}, progress=False)
    test = [x for x in geoquery.test if x.lang == lang]
    typed = [x._replace(sentence=retype_question(x.sentence, lang)) for x in test]
    clean, natural = (
        compute_metrics(predict_examples(parser, x))["accuracy"] for x in (test, typed)
    )
    assert clean > 50
    assert abs(clean - natural) <= 1
