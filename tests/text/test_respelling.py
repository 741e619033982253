import pytest

from xlsp.text.respelling import Respeller

SUBWORDS = ["Städte", "light", "Bevölkerung", "πόλεις"]


def count_subwords(word):
    """One for the longest known prefix, and one for each other character."""
    return min([len(word), *(1 + len(word) - len(x) for x in SUBWORDS if word.startswith(x))])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("staedte, STÄDTE?", "Städte, Städte?"),
        ("bevoelkerungszahl", "Bevölkerungszahl"),
        ("LIGHT in Zoe's 房间", "light in Zoe's 房间"),
        ("πολεις", "πόλεις"),
    ],
)
def test_a_word_gets_the_spelling_with_the_fewest_subwords(text, expected):
    assert Respeller(SUBWORDS, count_subwords).respell_text(text) == expected
