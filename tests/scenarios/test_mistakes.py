"""Mistakes in the configuration or the call that show only against a real project."""

import time

import pytest

from tests.support.bank import day, psi_jobs


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"score": "scor"}, "models[0].score: there is no feature 'scor'. Did you mean 'score'?"),
        ({"segments": ["contry"]}, "models[0].segments: there is no column 'contry'"),
        ({"exclude": ["contry"]}, "models[0].exclude[0]: there is no column 'contry'"),
        ({"time_column": "days"}, "models[0].time_column: there is no column 'days'"),
        ({"cutoffs": {"country": [1]}}, "models[0].cutoffs.country: 'country' is categorical"),
        (
            {"exclude": ["amount", "country", "score"], "score": None},
            "0 columns would be monitored",
        ),
    ],
)
def test_a_mistake_that_only_the_warehouse_shows(bank, settings, expected):
    bank.model |= settings
    done = bank.run(exits=2)
    assert (done.status, expected in done.err) == (2, True)


def test_names_match_in_another_letter_case(bank):
    bank.load(1)
    bank.model |= {
        "time_column": "DAY",
        "exclude": ["Country"],
        "overrides": {"AMOUNT": {"bins": 3}},
    }
    assert {name: len(r["bins"]) for name, r in bank.run().results.items()} == {
        "score": 10,
        "amount": 3,
    }


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["run", "--date", "02/01/2026"], "YYYY-MM-DD"),
        (["run", "--date", f"{time.gmtime().tm_year + 1}-06-01"], "has not ended"),
        (["run", "--model", "txm"], "Did you mean 'txn'?"),
        (["backfill", "--start", "2026-03-01", "--end", "2026-02-01"], "before the start"),
        (["backfill", "--start", "1990-03-01", "--end", "2026-02-01"], "at most 3,660 days"),
        (["report", "--month", "2026-13"], "YYYY-MM"),
        (["verify"], "no history yet"),
    ],
)
def test_a_wrong_call_exits_2(bank, arguments, expected):
    done = bank.cli(*arguments, exits=2)
    assert (done.status, expected in done.err) == (2, True)
    assert not (bank.folder / "history.db").exists()


def test_a_relative_path_to_the_configuration_is_no_mistake(bank, monkeypatch):
    bank.load(1)
    bank.sql(
        f"COPY (SELECT * FROM {{table}} WHERE day <= '{day(0)}') TO '{bank.folder}/dev.parquet'"
    )
    bank.model["baseline"] = {"file": "dev.parquet"}
    bank.write()
    monkeypatch.chdir(bank.folder.parent)
    done = psi_jobs("run", "--json", "--date", day(1), "--config", f"{bank.folder.name}/psi.yml")
    assert set(done.statuses.values()) == {"stable"}


def test_a_password_in_a_query_is_not_logged_stored_or_explained(bank):
    bank.load(1)
    bank.model["query"] = f"SELECT * FROM {bank.model.pop('table')} WHERE 'password=hunter2' <> ''"
    shown = bank.cli("-v", "run", "--date", day(1)), bank.cli("explain", "txn", "score", "--sql")
    assert all("password=***" in done.out + done.err for done in shown)
    assert "hunter2" not in f"{shown} {bank.everything_stored()}"
