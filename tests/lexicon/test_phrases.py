"""Common nouns and inflections in a lexicon's phrases."""

from xlsp.lexicon.lexicon import Lexicon
from xlsp.lexicon.phrases import add_inflections, find_common_nouns


def test_a_word_of_a_name_is_a_common_noun_if_it_also_occurs_alone():
    phrases = ["ohio", "ohio river", "new york", "york", "red river"]
    lexicon = Lexicon({tuple(x.split()): {"Name": x} for x in phrases})
    sentences = [("red", "river", "in", "new", "york"), ("a", "river", "that", "is", "red")]
    assert find_common_nouns(lexicon, sentences) == ("river",)


def test_a_suffix_of_two_names_is_added_to_all():
    atoms = {"sun": "sun", "suns": "sun", "pc": "pc", "pcs": "pc", "sunny": "sun", "mac": "mac"}
    lexicon = Lexicon({(x,): {"Name": atom} for x, atom in (atoms | {"a": "a"}).items()})
    entries = add_inflections(lexicon, known_words={"as"}).entries
    assert entries["macs",] == {"Name": "mac"}
    assert not {("macny",), ("as",)} & entries.keys()
