"""Importing Rasa's training data."""

import pytest

from xlsp.datasets.files import read_corpus
from xlsp.errors import XlspError
from xlsp.lexicon.lexicon import Entry

NLU = """version: "3.1"
nlu:
- intent: no
  examples: |
    - no
    - 007: not #1
- intent: book/flight
  examples: |
    - fly from [Oslo]{"entity": "city", "role": "from"} to [NYC]{"entity": "city", "role": "to"}
    - seats [1A](seat) and [1"B](seat) to [the big apple](city:New York)
    - [two][{"entity": "count", "value": 2}, {"entity": "seat", "group": "1"}] seats
- intent: affirm
  examples:
  - text: |
      yes
    metadata: {sentiment: on}
- synonym: New York
  examples: |
    - nyc
- lookup: city
  examples: |
    - Bern
- regex: seat
  examples: |
    - \\d+[A-F]
"""


def read_file(path, text):
    path.write_text(text)
    return read_corpus({"train": path}, "en")


def test_intents_entities_synonyms_and_lookup_tables_are_read(tmp_path, caplog):
    corpus = read_file(tmp_path / "nlu.yml", NLU)
    assert [(x.sentence, corpus.notation.format_term(x.term)) for x in corpus.train] == [
        ("no", "no"),
        ("007: not #1", "no"),
        ("fly from Oslo to NYC", 'book/flight(city.from="Oslo", city.to="New York")'),
        (
            'seats 1A and 1"B to the big apple',
            'book/flight(city="New York", seat=["1A", "1\\"B"])',
        ),
        ("two seats", 'book/flight(count="2", seat.1="two")'),
        ("yes", "affirm"),
    ]
    assert corpus.train[2].origin.endswith("nlu.yml, line 9")
    assert {Entry("nyc", '"New York"'), Entry("Bern", '"Bern"', "city")} <= set(corpus.lexicon)
    assert "skipped the regex seat" in caplog.text


def test_a_directory_is_read_and_a_test_file_adds_no_names(tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "stories.yml").write_text("stories: []")
    expected = read_file(data / "nlu.yml", NLU)
    (test := tmp_path / "test.yaml").write_text(NLU.replace("Bern", "Rome"))
    corpus = read_corpus({"train": data, "test": test}, "en")
    assert (corpus.train, corpus.lexicon) == (expected.train, expected.lexicon)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"role": "from"}', '"role": from}', "line 9: an annotation cannot be read"),
        ("[1A](seat)", "[1A](seat", "line 10: an annotation is not closed"),
        ("    - no", "    no", "line 5: an example must start with a hyphen"),
        ("- intent: affirm", "- intnet: affirm", "line 12: expected a name after one of"),
        ("- intent: affirm", "  intent: affirm", "line 12: the key intent occurs twice"),
        ("nlu:", "rules:", "has no examples of intents"),
        ("    - nyc", "\t- nyc", "is not valid YAML"),
    ],
)
def test_errors_give_the_line(tmp_path, old, new, message):
    with pytest.raises(XlspError, match=message):
        read_file(tmp_path / "nlu.yml", NLU.replace(old, new))
