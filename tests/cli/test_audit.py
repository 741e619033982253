"""`xlsp audit`."""

import json

import pytest
from helpers import run_command


def test_audit_finds_planted_errors(tmp_path):
    rows = [(f"{f} {x}{f[0]}", f"{f}()") for f in ("call", "page") for x in "abcdefghijkl"]
    rows += [("call max", "page()"), ("Call AC!", "page()"), ("mute <img>", "mute()")]
    file, page = tmp_path / "train.tsv", tmp_path / "audit.html"
    file.write_text("".join(f"{sentence}\t{form}\n" for sentence, form in rows))
    options = "folds=3", "model=generative", "optim.iterations=3"
    audit = json.loads(run_command("audit", file, *options, "--out", page, "--json").stdout)
    assert {x["origin"] for x in audit["wrong_labels"][:2]} == {
        f"{file}, line {n}" for n in (25, 26)
    }
    [contradiction] = audit["contradictions"]
    assert [x["gold"] for x in contradiction["examples"]] == ["call()", "page()"]
    confusion = audit["confusions"][0]
    assert (confusion["gold"], confusion["predicted"], confusion["count"]) == ("page", "call", 2)
    assert [(x["name"], x["count"]) for x in audit["rare_units"]] == [("mute", 1)]
    assert "page parsed as call: 2 examples" in page.read_text()
    assert "<img" not in page.read_text()


@pytest.mark.parametrize(
    ("args", "message"),
    [(["other.tsv"], "one file"), (["folds=1"], "folds must be"), (["--out", "x.tsv"], "--out")],
)
def test_invalid_options_are_refused(tmp_path, args, message):
    assert message in run_command("audit", "x.tsv", *args, status=1, cwd=tmp_path).stderr
