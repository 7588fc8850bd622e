import json

import pytest

from psi_jobs.cli import night_output
from psi_jobs.cli.night_output import ResultsJson, ResultsTable
from psi_jobs.errors import PsiError
from psi_jobs.jobs.night.run import NightSummary
from tests.support.bank import day
from tests.support.builders import measured


def test_the_table_keeps_the_worst_of_all_the_models(capsys, monkeypatch):
    monkeypatch.setattr(night_output, "TABLE_ROWS", 2)
    table = ResultsTable()
    table.add(measured(1, a="stable", b="warning", b__north="stable"))
    table.add(measured(1, c="critical", d="stable"))
    table.print(NightSummary(day(1)))
    _, *rows, rest = capsys.readouterr().out.splitlines()
    assert [row.split()[1] for row in rows] == ["c", "b"]
    assert rest.startswith("2 more")


@pytest.mark.parametrize("models", [0, 2])
def test_json_that_waited_in_a_file_is_one_object(capsys, monkeypatch, models):
    monkeypatch.setattr(night_output, "JSON_CHARACTERS_IN_MEMORY", 10)
    results = ResultsJson()
    for _ in range(models):
        results.add(measured(1, **{"金额": "stable"}))
    results.print(NightSummary(day(1)))
    shown = json.loads(capsys.readouterr().out)
    assert [result["feature"] for result in shown["results"]] == ["金额"] * models
    assert (shown["date"], shown["problems"]) == (str(day(1)), [])


def test_a_temporary_file_that_fails_does_not_stop_the_night(monkeypatch, tmp_path):
    monkeypatch.setattr(night_output, "JSON_CHARACTERS_IN_MEMORY", 10)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    results = ResultsJson()
    results.add(measured(1, x="stable"))
    with pytest.raises(PsiError, match="The night ran, but its JSON is lost"):
        results.print(NightSummary(day(1)))
