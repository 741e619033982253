"""Listed, misspelled and copied names in a trained parser."""

import pytest

import xlsp

CITIES = ["Rome", "Oslo", "New York", "Lima", "San Juan", "Cairo"]
TRIPS = [
    (a, b, 7 * i + 3)
    for i, (a, b) in enumerate((a, b) for a in CITIES for b in CITIES[::2] if a != b)
]
LONGER = {"min_steps": 100}


@pytest.mark.parametrize(
    "form",
    [
        "trip(from('{a}'), to('{b}'), {n}, euro)",
        '( trip ( from "{a}" ) ( to "{b}" ) {n} euro )',
        "[IN:TRIP fly to [SL:TO {b} ] from [SL:FROM {a} ] for [SL:PRICE {n} ] ]",
        "[IN:TRIP [SL:TO {b} ] [SL:FROM {a} ] [SL:PRICE {n} ] ]",
    ],
)
def test_unseen_names_and_numbers_are_copied_in_the_users_notation(quick_fit, form):
    text = "fly to {b} from {a} for {n}"
    pairs = [(text.format(a=a, b=b, n=n), form.format(a=a, b=b, n=n)) for a, b, n in TRIPS]
    new = {"a": "La Paz", "b": "Turin", "n": 450}
    parse = quick_fit(pairs, optim=LONGER).parse(text.format(**new))
    assert (parse.form, parse.unknown) == (form.format(**new), ())


def test_translated_names_are_learned_and_a_lexicon_adds_more(quick_fit, tmp_path):
    names = {
        "Roma": "rome",
        "Londra": "london",
        "Parigi": "paris",
        "Monaco": "munich",
        "Atene": "athens",
    }
    questions = {"che tempo fa a": "weather", "che ore sono a": "time"}
    pairs = [
        (f"{question} {name}", f"{f}('{x}')")
        for name, x in names.items()
        for question, f in questions.items()
    ]
    (tmp_path / "names.csv").write_text("Il Cairo,cairo\nlondinium,london\n")
    parser = quick_fit(
        pairs, lang="it", data={"lexicon": str(tmp_path / "names.csv")}, optim=LONGER
    )
    texts = ["Che ore sono a Monaco?", "che tempo fa a il Cairo", "che tempo fa a Londinium"]
    assert [x.form for x in parser.parse(texts)] == [
        "time('munich')",
        "weather('cairo')",
        "weather('london')",
    ]


def test_a_misspelled_or_inflected_name_is_found_and_another_word_is_not(quick_fit, tmp_path):
    quick_fit(model="best", optim=LONGER).save(tmp_path)
    parser = xlsp.Parser.load(tmp_path)
    for name in ("Tasmnia", "Tasmanias"):
        parse = parser.parse(f"What is the capital of {name}?")
        assert parse.form == "answer(capital(loc_2(stateid('tasmania'))))"
        assert parse.unknown == (name,)
    assert "tasmania" not in parser.parse("What is the capital of Tanzania?").best.form


def test_a_copied_name_is_unquoted_if_unquoted_training_atoms_have_its_symbols(quick_fit):
    pairs = [(f"jobs in {x}", f"uses({x})") for x in ("c#", "lisp", "perl", "ada", "java")]
    parser = quick_fit(pairs, optim={"min_steps": 30})
    assert [parser.parse(f"jobs in {x}").form for x in ("f#", "r&d")] == ["uses(f#)", "uses('r&d')"]
