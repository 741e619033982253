"""Rejecting sentences that are out of scope, or whose form leaves a value out."""

import json
import pickle

import pytest
from helpers import ROOT, run_command

import xlsp
from xlsp.errors import XlspError

HOME = {"name": "files", "train": str(ROOT / "docs" / "examples" / "home.tsv")}
IN_SCOPE = {
    "switch on the light in the cellar": "switch(light, 'cellar', on)",
    "could you please lock the door for me": "lock(door)",
    "Heat the attic to 23 degrees": "heat('attic', 23)",
}


@pytest.fixture(scope="module", params=["paper", "best"])
def home(request):
    return xlsp.fit(data=HOME, model=request.param, progress=False)


def test_most_of_clincs_out_of_scope_development_queries_are_rejected(home, require_data):
    data = json.loads(require_data("clinc/data_full.json").read_text())
    parses = home.parse([text for text, _ in data["oos_val"] + data["oos_train"]])
    assert sum(not parse for parse in parses) >= 0.9 * len(parses)
    assert [parse.form for parse in home.parse(IN_SCOPE)] == list(IN_SCOPE.values())


def test_an_unknown_verb_is_not_taken_for_the_only_function_of_its_object(home):
    assert not any(home.parse(["paint the door", "please repair the door"]))


def test_a_filler_clause_is_not_copied(home):
    parse = home.parse("how warm is the attic, thanks a lot")
    assert parse.form == "temperature('attic')"


def test_a_rejection_names_its_words_and_keeps_the_candidates(home):
    [parse] = home.parse("who painted the ceiling", k=3)
    assert (parse.form, parse.term, parse.tree, home.answer(parse)) == (None,) * 4
    assert parse.reason == "out of scope: who, painted, ceiling"
    assert list(parse.rejected) == home.parse(parse.sentence, k=3, min_confidence=0)
    assert 0 <= parse.confidence == parse.best.confidence < 0.05


def test_the_threshold_is_the_callers(home):
    parse = home.parse("lock the door")
    assert 0.5 < parse.confidence <= parse.probability
    assert home.parse(parse.sentence, min_confidence=parse.confidence).form == "lock(door)"
    assert home.parse(parse.sentence, min_confidence=1).form is None
    with pytest.raises(XlspError, match="min_confidence must be from 0 to 1, not 50"):
        home.parse(parse.sentence, min_confidence=50)


def test_a_form_that_leaves_out_a_number_is_rejected(quick_fit):
    pairs = [(f"add {x} and {x + 3}", f"add({x},{x + 3})") for x in range(10, 30)]
    parse = quick_fit(pairs, optim={"min_steps": 40}).parse("add 4 and 5 and 6")
    assert parse.form is None
    [unused] = {"4", "5", "6"} - {arg.head for arg in parse.best.term.args}
    assert parse.reason == f"the best form leaves out a value: {unused}"


def test_reserved_rows_teach_what_is_out_of_scope_and_are_scored(tmp_path):
    towns = ("Rome", "Oslo", "Lima", "Bern", "Riga")
    rows = [
        f"{x} the time in {y}\t[TIME {x} the time in [CITY {y} ] ]\n"
        for x in ("say", "show")
        for y in towns
    ]
    others = [
        f"show the {x}time in {y}\tOUT_OF_SCOPE\n" for x in ("cooking ", "baking ") for y in towns
    ]
    (tmp_path / "test.tsv").write_text(rows[0] + "say the cooking time in Oslo\tOUT_OF_SCOPE\n")
    recalls = []
    for name, lines in (("without", rows), ("with", rows + others + others)):
        (tmp_path / "train.tsv").write_text("".join(lines))
        data = {"name": "files", **{x: str(tmp_path / f"{x}.tsv") for x in ("train", "test")}}
        scores = xlsp.run(tmp_path / name, data=data, optim={"min_steps": 40})["test"]
        assert (scores["accuracy"], scores["coverage"]) == (100, 100)
        recalls.append((scores["out_of_scope_recall"], scores["answered_accuracy"]))
    assert recalls == [(0, 50), (100, 100)]


def test_confidence_survives_saving_and_pickling(home, tmp_path):
    texts = [*IN_SCOPE, "do not lock the door", "what do geese eat"]
    home.save(tmp_path)
    assert xlsp.Parser.load(tmp_path).parse(texts) == home.parse(texts)
    assert pickle.loads(pickle.dumps(home)).parse(texts) == home.parse(texts)


def test_a_model_of_format_7_rejects_negations_and_nonsense():
    parser = xlsp.Parser.load(ROOT / "tests" / "formats" / "7" / "copying")
    texts = ["lock the door", "do not lock the door", "unlock the door", "why do geese migrate"]
    assert [parse.form for parse in parser.parse(texts)] == ["lock(door)", None, None, None]


@pytest.mark.parametrize("flags", [(), ("--min-confidence", 0)])
def test_predict_takes_the_threshold(sample_run, flags):
    done = run_command("predict", sample_run, "--json", *flags, "why do geese migrate")
    record = json.loads(done.stdout)
    assert (record["form"] is None, record["confidence"] < 0.2) == (not flags, True)
    assert record["form"] or record["candidates"][0]["form"].startswith("answer(")
