"""Words and labels that training never has apart."""

from xlsp.confidence.analysis import Analysis, Word
from xlsp.confidence.cues import CueModel


def build_analysis(text, *labels):
    words = [Word(word, word[:5], i, "", False, False) for i, word in enumerate(text.split())]
    return Analysis(words, list(labels), [], [])


DRINKS = ("tea", "milk", "soda", "rum", "cola")
MODEL = CueModel.from_examples(
    [build_analysis(f"a {x}", "order", x) for x in DRINKS * 2]
    + [build_analysis(f"a {x} with ice", "order", "cold", x) for x in DRINKS]
)


def test_a_label_needs_one_of_the_words_that_it_always_has():
    assert MODEL.find_unsupported_labels(build_analysis("a tea", "order", "cold", "tea")) == [
        "cold"
    ]
    assert not MODEL.find_unsupported_labels(build_analysis("a tea on ice", "order", "cold", "tea"))


def test_a_word_needs_the_label_that_it_always_has():
    assert MODEL.find_ignored_words(build_analysis("a tea on ice", "order", "tea")) == [3]
    assert not MODEL.find_ignored_words(build_analysis("a tea on ice", "order", "cold", "tea"))
