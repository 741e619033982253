"""`xlsp bench`."""

import json

from helpers import run_command

from xlsp.cli.main import COMMANDS


def test_bench_reports_time_and_memory(require_data):
    require_data("geoquery")
    results = json.loads(run_command("bench", "--only", "start", "--json").stdout)
    expected = [*(f"{name} --help" for name in COMMANDS), "execute"]
    assert [result["operation"] for result in results] == expected
    for result in results:
        assert set(result) == {"operation", "value", "unit", "peak_mb", "baseline"}
        assert result["unit"] == "s"
        assert 0.005 < result["value"] < 60
        assert 5 < result["peak_mb"] < 2000
