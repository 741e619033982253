"""The worker's side of a batch, and the suggested inputs."""

import json

from xlsp.service import engine
from xlsp.service.messages import Job, Options
from xlsp.service.suggestions import generate_suggestions


def test_a_failure_affects_one_job_and_logs_no_sentence(parser, monkeypatch, caplog):
    build_record, failing = engine.build_parse_record, "cities of Victoria"

    def fail_on_sentence(parser, parse):
        if parse.sentence == failing:
            raise KeyError(parse.sentence)
        return build_record(parser, parse)

    monkeypatch.setattr(engine, "build_parse_record", fail_on_sentence)
    replies = engine.run_batch(parser, [Job([x]) for x in ("rivers", failing, "states")])
    assert [reply.status for reply in replies] == [200, 500, 200]
    assert json.loads(replies[2].body)["sentence"] == "states"
    assert "KeyError" in caplog.text
    assert "Victoria" not in caplog.text + replies[1].body.decode()


def test_words_are_classified_for_the_page(quick_fit):
    names = "alice", "bob", "carol", "dave", "erin", "frank"
    parser = quick_fit([(f"call {x} now", f"call('{x}')") for x in names], optim={"min_steps": 30})
    sentences, options = ["call Zed now", "call Yan now"], Options(None, 0)
    job = Job(sentences, options._replace(names=(("yan", "", None),)), is_list=True, explain=True)
    [reply] = engine.run_batch(parser, [job])
    roles = [[x["role"] for x in y["drawings"][0]["words"]] for y in json.loads(reply.body)]
    assert roles == [["known", role, "known"] for role in ("copied", "name")]


def test_suggestions_have_no_rare_word_or_name(quick_fit):
    pairs = [(f"call {x} now", f"call('{x}')") for x in ["alice"] * 3 + ["bob", "carol"]]
    pairs += [(f"turn the {x} light on", "switch(on)") for x in ("secret", "big", "big", "big")]
    suggestions = generate_suggestions(quick_fit(pairs, lang="en", optim={"min_steps": 30}))
    assert sorted(suggestions) == ["call alice now", "turn the big light on"]
