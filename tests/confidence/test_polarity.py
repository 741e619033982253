"""Negations and reversals give the right form or none. The corpora are model-written."""

import pytest

import xlsp
from xlsp.confidence.word_lists import load_word_lists

DEVICES = ("window", "blind", "hatch")
ENGLISH = [(f"{x}open the {y}", f"open({y}())") for x in ("", "now ") for y in DEVICES]
ENGLISH += [(f"mute the {x}", f"mute({x}())") for x in ("speaker", "phone", "radio")]
ENGLISH += [
    (f"list {x} except the {y}", f"list(omit({y}()))") for x in ("all", "it") for y in DEVICES
]
ENGLISH += [(f"list the {x}", f"list({x}())") for x in (*DEVICES, "phone")]
ENGLISH += [
    (f"write down {x}", f"note('{x}')") for x in ("buy more green tea", "ring Ann", "pay rent")
]
OTHERS = {
    "de": ("starte den {}", ("Mixer", "Ofen", "Motor"), "starte den Ofen nicht", "nicht"),
    "es": ("enciende la {}", ("luz", "radio", "estufa"), "apaga la luz", "apaga"),
    "tr": ("{} aç", ("kapıyı", "perdeyi", "radyoyu"), "kapıyı açma", "açma"),
    "zh": ("打开{}", ("空调", "电视", "窗户"), "别打开空调", "别"),
}


@pytest.fixture(scope="module", params=["paper", "best", "generative"])
def english(request):
    return xlsp.fit(ENGLISH, model=request.param, optim={"min_steps": 60}, progress=False)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("do not open the window", "not"),
        ("Never open the hatch!", "Never"),
        ("don't mute the phone", "n't"),
        ("unmute the phone", "unmute"),
        ("close the window", "close"),
        ("cancel mute the radio", "cancel"),
        ("list all except the hatch except the blind", "except"),
    ],
)
def test_an_unaccounted_negation_or_reversal_gives_no_form(english, text, words):
    parse = english.parse(text)
    if parse:  # only a form with both negations is right
        assert parse.form.count("omit") == text.count("except") == 2
    else:
        cause, _, named_words = parse.reason.partition(": ")
        assert words in named_words
        if parse.best.term.head in text.lower() and words != "close":  # the opposite command
            assert cause == "the best form lacks a negation or reversal"
        assert parse.best.form == english.parse(text, min_confidence=0).form is not None


@pytest.mark.parametrize(
    "text", ["Could you kindly open the hatch, thanks", "don't forget to open the hatch"]
)
def test_fillers_cost_nothing(english, text):
    plain, polite = english.parse(["open the hatch", text])
    assert polite.form == "open(hatch())"
    assert polite.confidence / polite.probability == pytest.approx(
        plain.confidence / plain.probability, abs=0.02
    )


def test_a_function_that_training_negates_with_accounts_for_any_negator(english):
    assert english.model.estimator.polarity.operators["negators"] == ["omit"]
    assert english.parse("list all except the blind").form == "list(omit(blind()))"
    assert english.parse("list all but not the blind").form in (None, "list(omit(blind()))")


def test_a_negator_in_free_text_is_part_of_the_value(quick_fit):
    parser = quick_fit(ENGLISH, model="best", optim={"min_steps": 60})
    assert parser.parse("write down do not pay rent").form == "note('do not pay rent')"


@pytest.mark.parametrize("lang", OTHERS)
def test_other_languages_have_their_own_lists(quick_fit, lang):
    template, nouns, negated, word = OTHERS[lang]
    pairs = [(template.format(noun), f"run(d{i}())") for i, noun in enumerate(nouns)] * 2
    plain, rejected = quick_fit(pairs, lang=lang, optim={"min_steps": 40}).parse(
        [pairs[0][0], negated]
    )
    assert (plain.form, rejected.form) == ("run(d0())", None)
    assert rejected.reason == f"the best form lacks a negation or reversal: {word}"


@pytest.mark.parametrize(
    ("lang", "words", "expected"),
    [
        ("en", "i do not know if nothing is unknown", [("fillers", 1, 5), ("negators", 5, 6)]),
        ("en-GB", "don ' t stop", [("negators", 0, 3), ("reversers", 3, 4)]),
        ("zh", "能 不 能 不要 取 消", [("fillers", 0, 3), ("negators", 3, 4), ("reversers", 4, 6)]),
        ("de", "keine notiz", [("negators", 0, 1)]),
    ],
)
def test_phrases_are_found_over_their_tokens(lang, words, expected):
    matches = load_word_lists(lang).find_markers(words.split())
    assert [(match.kind, match.start, match.end) for match in matches] == expected
