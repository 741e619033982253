"""The Python API."""

import pytest

from xlsp.errors import XlspError

QUESTION = "What is the capital of Tasmania?"
FORM = "answer(capital(loc_2(stateid('tasmania'))))"


def test_a_parse_has_a_form_a_tree_an_alignment_and_an_answer(parser):
    parse = parser.parse(QUESTION)
    assert parse.form == FORM
    assert [node.unit.label for node in parse.tree.walk()] == [
        "answer",
        "capital",
        "loc_2",
        "stateid",
        "StateName",
    ]
    assert [QUESTION[link.start : link.end] for link in parse.alignment] == QUESTION[:-1].split()
    assert parse.alignment[-1].unit == "StateName -> 'tasmania'"
    assert parser.answer(parse) == ["cityid('hobart','tas')"]


def test_a_batch_survives_sentences_without_a_parse(parser):
    texts = [QUESTION, "", "?!", "word " * 201, "x" * 10**6, "How long is the Murray river?"]
    parses = parser.parse(texts)
    assert [bool(parse) for parse in parses] == [True, False, False, False, False, True]
    assert [parse.reason for parse in parses[2:4]] == ["it has no words", "it has over 200 words"]
    for parse, alone in zip(parses, map(parser.parse, texts), strict=True):
        assert (parse.form, parse.probability) == (
            alone.form,
            pytest.approx(alone.probability, rel=1e-4),
        )
    assert parser.parse([]) == []


def test_a_sentence_that_the_grammar_cannot_cover_says_so(quick_fit):
    parses = quick_fit([("add 1 and 2", "add(1,2)"), ("3 plus 4", "add(3,4)")]).parse(
        ["add some", "8 plus 9"]
    )
    assert "no form of the grammar" in parses[0].reason
    assert parses[1].form == "add(8,9)"


def test_unknown_names_are_reported_and_database_names_are_known(parser):
    assert parser.parse("What is the capital of Narnia?").unknown == ("Narnia",)
    parse = parser.parse("How many people live in Alice Springs?")
    assert (parser.answer(parse), parse.unknown) == ([26000], ())


def test_lang_is_one_code_or_one_for_each_sentence(quick_fit):
    pairs = [(f"wait {n} seconds", f"wait({n})") for n in (2, 3.5, 40, 15, 7)]
    parser, text = quick_fit(pairs * 2, lang="en"), "wait 1,250 seconds"
    assert parser.parse(text, None, 0, lang="DE_de").form == "wait(1.25)"
    parses = parser.parse([text] * 3, None, 0, lang=["en-US", "de", None])
    assert [parse.form for parse in parses] == ["wait(1250)", "wait(1.25)", "wait(1250)"]


@pytest.mark.parametrize("lang", ["English", "", "zzz", 7, ["en", "de"], [["en"]]])
def test_invalid_lang_is_refused(parser, lang):
    with pytest.raises(XlspError, match=r"^lang "):
        parser.parse(["what is the capital of texas"], lang=lang)
