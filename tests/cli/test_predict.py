"""`xlsp predict`."""

import json
import os
import pty

from helpers import run_command, start_command

FORM = "answer(capital(loc_2(stateid('tasmania'))))"


def test_predict_prints_one_object_for_each_line(sample_run):
    lines = (
        b"\xef\xbb\xbfCapital of Tasmania?\r\n\n\xff\xfe\x00\n"
        + b"a" * 300_000
        + b"\nName all the rivers"
    )
    records = [
        json.loads(x)
        for x in run_command(
            "predict", sample_run, "--json", "-k", 2, stdin=lines
        ).stdout.splitlines()
    ]
    assert [record["form"] for record in records] == [FORM, None, None, None, "answer(river(all))"]
    assert records[0]["sentence"] == "Capital of Tasmania?"
    assert "not UTF-8" in records[2]["reason"]
    assert records[0]["answer"] == ["cityid('hobart','tas')"]
    assert [link["word"] for link in records[0]["alignment"]] == ["Capital", "of", "Tasmania"]
    assert [len(record["candidates"]) for record in records] == [2, 0, 0, 0, 2]


def test_predict_takes_any_sentence_as_an_argument_and_draws(sample_run, tmp_path):
    options = "--min-confidence", "0", "--svg", tmp_path / "a.svg"
    result = run_command("predict", sample_run, "--draw", "What's groß, 河流?", *options)
    assert "unknown: s groß 河流" in result.stdout
    assert "┌answer" in result.stdout
    assert (tmp_path / "a.svg").read_text().startswith("<svg")


def test_predict_answers_before_its_input_ends_and_survives_a_closed_pipe(sample_run):
    with start_command("predict", sample_run) as process:
        process.stdin.write(b"capital of Tasmania\n")
        process.stdin.flush()
        assert process.stdout.readline().startswith(FORM.encode())
        process.stdout.close()
        process.stdin.write(b"capital of Victoria\n")
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_predict_prompts_on_a_terminal(sample_run):
    controller, terminal = pty.openpty()
    with start_command("predict", sample_run, stdin=terminal) as process:
        os.write(controller, b"capital of Tasmania\n\x04")
        assert process.stdout.read().decode().startswith(f"> {FORM}")
        assert process.wait() == 0
