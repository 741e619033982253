"""The spellings of a language in a `lang` column."""

import logging

import pytest

from xlsp.config import create_settings
from xlsp.datasets.registry import load_corpus, select_scored_examples

CODES = ["EN", "en-US", "en", "en_us", "pt-BR", "pt-PT"]


@pytest.fixture
def data(tmp_path):
    rows = "".join(f"{code},sentence {i},f(a)\n" for i, code in enumerate(CODES))
    (tmp_path / "a.csv").write_text(f"lang,sentence,form\n{rows}")
    return {"name": "files", "train": str(tmp_path / "a.csv")}


@pytest.mark.parametrize(
    ("lang", "expected"),
    [
        ("en", ["en"] * 4),
        ("EN", ["EN"] * 4),
        ("en-US", ["en-US"] * 4),
        ("pt", ["pt"] * 2),
        ("pt-br", ["pt-br"]),
        (["en", "en-US"], ["en", "en-US", "en", "en-US"]),
        ("all", ["en"] * 4 + ["pt-BR", "pt-PT"]),
    ],
)
def test_lang_selects_every_spelling_of_its_language(data, lang, expected):
    settings = create_settings(data=data, lang=lang)
    examples = select_scored_examples(settings, load_corpus(settings), "train")
    assert [example.lang for example in examples] == expected


def test_the_lexicon_takes_the_spelling_of_the_corpus(data, tmp_path):
    (tmp_path / "b.csv").write_text("phrase,constant,lang\nx,a,En-GB\ny,a,\nz,a,de\n")
    corpus = load_corpus(create_settings(data=data | {"lexicon": str(tmp_path / "b.csv")}))
    assert [entry.lang for entry in corpus.lexicon] == ["en", None, "de"]


def test_the_log_counts_the_examples_of_each_language(data, caplog):
    caplog.set_level(logging.INFO)
    load_corpus(create_settings(data=data))
    assert "The train split has 6 examples: 4 in en, 1 in pt-BR, 1 in pt-PT" in caplog.messages
