"""`xlsp evaluate`."""

import json

from helpers import run_command

from xlsp.datasets.geoquery import SAMPLE_DIRECTORY


def test_evaluate_agrees_with_the_run(sample_run):
    expected = json.loads((sample_run / "metrics.json").read_text())["test"]
    for args in ([sample_run], [sample_run / "model", SAMPLE_DIRECTORY / "test.tsv"]):
        scores = json.loads(run_command("evaluate", *args).stdout)
        assert expected.items() <= scores.items()
        assert scores["examples"] == 23
        assert scores["functions"]["answer"]["gold"] == 23
        assert scores["slots"]["stateid.1"]["recall"] > 80
