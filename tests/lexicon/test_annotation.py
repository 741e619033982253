"""Typed values, copied names and lexicon entries in trained parsers, on model-written data."""

import logging
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import xlsp
from xlsp.logical_forms.terms import unquote_atom

ROWS = Path(__file__).with_name("assistant.tsv").read_text("utf-8").splitlines()[1:]
PAIRS = [tuple(row.split("\t")) for row in ROWS]
LEXICON = """phrase,constant,type
steam room,'sauna',Place
root cellar,'cellar 2',Place
destroy,shred,
boiling,100,
print,shred,
...,'oven',
"""
OPTIONS = {
    "best": {"optim": {"min_steps": 80, "batch": 16, "epochs": 1}},
    "paper": {"optim": {"min_steps": 60, "epochs": 1}},
    "generative": {"optim": {"iterations": 10}},
}
CASES = {
    "number_sign": {
        "set the cellar to −7 degrees": "heat('cellar', -7)",
        "set the cellar to minus two degrees": "heat('cellar', -2)",
        "compute .75 * 4": "product(0.75, 4)",
    },
    "number_format": {
        "compute 12,000 - 7": "difference(12000, 7)",
        "set the oven to 200C": "heat('oven', 200)",
        "set the sauna to 45%": "humidify('sauna', 45)",
    },
    "number_words": {"set the oven to one hundred and sixty degrees": "heat('oven', 160)"},
    "time_value": {
        "book a taxi for 7:40 pm": 'taxi("19:40")',
        "get me a taxi at half past nine in the evening": 'taxi("21:30")',
    },
    "unit_conversion": {"wait half an hour": "wait(1800)", "wait 1 minute 5 seconds": "wait(65)"},
    "seen_value": {
        "set the sauna to 80 percent": "humidify('sauna', 80)",
        "set the cellar to 55 degrees": "heat('cellar', 55)",
        "shred menu.pdf": 'shred("menu.pdf")',
        "rent Cold Harbour": 'rent("Cold Harbour")',
    },
    "symbol_token": {"compute 9-8": "difference(9, 8)", "that was 😡": "react(bad)"},
    "copied_name": {
        "print ../Plan.txt.": 'print("../Plan.txt")',
        "watch Iron Tide (Director's Cut)": 'watch("Iron Tide (Director\'s Cut)")',
        "rent Six Days on the Old North Road": 'rent("Six Days on the Old North Road")',
        "watch Red Valley Nights tomorrow": 'watch("Red Valley Nights")',
        "set the wine cellar to 9 degrees": "heat('wine cellar', 9)",
    },
    "free_text": {
        "leave a memo saying shred taxes.doc": 'memo("shred taxes.doc")',
        "jot down please book a taxi for 6 am": 'memo("please book a taxi for 6 am")',
    },
    "string_quotes": {
        "watch Dusk": 'watch("Dusk")',
        'jot down say "hi" to a\\b': 'memo("say \\"hi\\" to a\\\\b")',
    },
    "lexicon": {
        "destroy plan.txt": 'shred("plan.txt")',
        "humidify the steam room to 20": "humidify('sauna', 20)",
        "set the root cellar to 8 degrees": "heat('cellar 2', 8)",
        "heat the oven to boiling": "heat('oven', 100)",
    },
}


@pytest.fixture(scope="module")
def lexicon_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("lexicon") / "lexicon.csv"
    path.write_text(LEXICON)
    return str(path)


@pytest.fixture(scope="module", params=OPTIONS)
def assistant(request, lexicon_path, tmp_path_factory):
    """A parser of each preset, after saving and loading."""
    directory, name = tmp_path_factory.mktemp("model"), request.param
    data = {"lexicon": lexicon_path}
    xlsp.fit(PAIRS, progress=False, model=name, data=data, **OPTIONS[name]).save(directory)
    return xlsp.Parser.load(directory)


@pytest.fixture
def fit_generative(quick_fit):
    return lambda pairs, **options: quick_fit(pairs, model="generative", **options)


def parse_forms(parser, texts):
    """The best candidate of each of `texts`."""
    return [parse.form for parse in parser.parse(list(texts))]


@pytest.mark.parametrize("kind", CASES)
def test_every_preset_parses(assistant, kind):
    assert parse_forms(assistant, CASES[kind]) == list(CASES[kind].values())


@pytest.mark.parametrize("assistant", ["generative"], indirect=True)
@given(st.lists(st.sampled_from([*" .,'\"()-/1A三", " watch ", " memo saying ", " 2 pm", "don't"])))
def test_a_copy_is_a_substring_of_its_sentence(assistant, parts):
    sentence = assistant.vocabulary.encode_sentence("".join(parts))
    for start, end, _, atom, listed in sentence.mentions:
        assert 0 <= start < end <= len(sentence.tokens)
        assert (
            listed
            or "''" in sentence.text
            or '""' in sentence.text
            or unquote_atom(atom) in sentence.text
        )


@pytest.mark.parametrize("assistant", ["generative"], indirect=True)
@pytest.mark.parametrize("phrase", ["zork ", "1 ", "the zork ", "Zork zork ", "a.txt ", "Zork, "])
def test_a_long_sentence_has_few_candidates(assistant, phrase):
    sentence = assistant.vocabulary.encode_sentence(phrase * (200 // phrase.count(" ")))
    assert not sentence.error
    assert len(sentence.mentions) < 50_000


def test_an_unusable_entry_is_named_with_the_reason(fit_generative, lexicon_path, caplog):
    with caplog.at_level(logging.WARNING):
        fit_generative(PAIRS, data={"lexicon": lexicon_path})
    assert [x.removeprefix("Lexicon entry ") for x in caplog.messages] == [
        "'print' for shred is not used: most training sentences with that phrase don't have shred",
        "'...' for 'oven' is not used: the phrase has no words",
    ]


def test_a_chinese_name_may_extend_a_known_one_or_hold_a_numeral(fit_generative):
    pairs = [(f"邀请{x}参加", f'invite("{x}")') for x in ("林芳", "赵明", "何小川", "吴桐")]
    pairs += [(f"温度设为{x}", f"heat({y})") for x, y in (("18", 18), ("二十", 20))]
    forms = parse_forms(
        fit_generative(pairs, lang="zh"), ["邀请林芳芳参加", "邀请张三参加", "温度设为二十六"]
    )
    assert forms == ['invite("林芳芳")', 'invite("张三")', "heat(26)"]


def test_text_may_precede_its_delimiter(fit_generative):
    pairs = [(f"{x} diye not al", f'note("{x}")') for x in ("süt bitti", "kira ödendi", "çay yok")]
    pairs += [(f"{x} için bilet al", f"ticket('{x.lower()}')") for x in ("Van", "Muş", "Ağrı")]
    texts = ["Van için bilet al diye not al", "Iğdır için bilet al", "İzmir için bilet al"]
    expected = ['note("Van için bilet al")', "ticket('ığdır')", "ticket('izmir')"]
    assert parse_forms(fit_generative(pairs, lang="tr"), texts) == expected


def test_a_name_still_chooses_the_function_where_nothing_else_does(fit_generative):
    pairs = [(f"play {x}", f"artist('{x}')") for x in ("Mira", "Oleg", "Tamsin")]
    pairs += [(f"play {x}", f"song('{x}')") for x in ("Dawn", "Rust", "Tides")]
    forms = parse_forms(fit_generative(pairs), ["play Oleg", "play Rust"])
    assert forms == ["artist('Oleg')", "song('Rust')"]


def test_quotes_are_escaped_as_in_training(fit_generative):
    pairs = [(f"find {x}", f"find('{x.replace("'", "''")}')") for x in ("O'Hara", "Li", "Ng")]
    assert parse_forms(fit_generative(pairs), ["find D'Arcy"]) == ["find('D''Arcy')"]


def test_values_are_read_in_the_language_of_the_sentence(fit_generative):
    vocabulary = fit_generative([("pay 5", "pay(5)"), ("pay 8", "pay(8)")]).vocabulary
    sentences = [vocabulary.encode_sentence("pay 1.500", lang) for lang in (None, "de")]
    assert [x.value for sentence in sentences for x in sentence.mentions] == ["1.5", "1500"]
