import math
from datetime import UTC, datetime, timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from psi_jobs.config.load import load_project
from psi_jobs.history import alerts
from psi_jobs.history.opening import open_history, stored_format
from psi_jobs.history.tables import REVISION, VERSION_TABLE, metadata
from psi_jobs.version import VERSION
from tests.support.bank import CRITICAL, day


def test_the_migrations_build_todays_tables(each_history):
    each_history.write()
    with open_history(load_project(each_history.config)) as history:
        context = MigrationContext.configure(
            history.connection, opts={"version_table": VERSION_TABLE}
        )
        assert compare_metadata(context, metadata) == []
        assert stored_format(history) == REVISION


def test_the_views_hold_what_an_auditor_needs(each_history):
    bank = each_history
    bank.load(1, **CRITICAL)
    result = bank.run().results["amount"]
    ((*row, start, end),) = bank.history(
        "SELECT model, segment, psi, status, baseline_rows, current_rows, baseline_version, "
        "warning_threshold, critical_threshold, empty_bins, significance, product_version, "
        "period_start, period_end FROM psi_history WHERE feature = 'amount'"
    )
    assert row == [
        "txn",
        None,
        result["psi"],
        "critical",
        28_000,
        2_000,
        1,
        0.1,
        0.25,
        "half_count",
        0.001,
        VERSION,
    ]
    assert str(start) == str(end) == str(day(1))
    bins = bank.history(
        "SELECT label, baseline_count, current_count, contribution FROM psi_bin_history "
        "WHERE feature = 'amount' ORDER BY position"
    )
    assert [row[0] for row in bins] == [row["label"] for row in result["bins"]]
    by_hand = sum(
        (m / 2_000 - n / 28_000) * math.log((m / 2_000) / (n / 28_000)) for _, n, m, _ in bins
    )
    assert by_hand == pytest.approx(result["psi"]) == sum(row[3] for row in bins)


def test_a_rerun_adds_nothing_and_mails_nothing(each_history):
    bank = each_history
    assert bank.night(1, **CRITICAL) == ["Critical: 1 new"]
    stored, report = bank.row_counts(), (bank.folder / "reports" / f"psi-{day(1)}.html").read_text()
    assert bank.run(1).status == 0
    assert (bank.row_counts(), bank.subjects()) == (stored, [])
    assert (bank.folder / "reports" / f"psi-{day(1)}.html").read_text() == report


def test_changed_data_supersedes_and_keeps_the_earlier_result(each_history):
    bank = each_history
    bank.night(1)
    bank.sql(f"UPDATE {{table}} SET amount = amount + 10 WHERE day = '{day(1)}'")
    assert bank.run(1).statuses["amount"] == "critical"
    assert bank.history("SELECT status FROM psi_history WHERE feature = 'amount'") == [
        ("critical",)
    ]
    kept = bank.history(
        "SELECT status FROM psi_results WHERE feature = 'amount' ORDER BY measurement_id"
    )
    assert kept == [("stable",), ("critical",)]
    assert bank.subjects() == ["Critical: 1 new"]
    assert bank.cli("verify").out == "6 results recomputed: 0 differences.\n"


def test_a_failed_rerun_does_not_replace_a_result(running_bank):
    running_bank.sql("DROP TABLE {table}")
    assert running_bank.run(1, exits=1).status == 1
    assert running_bank.history("SELECT DISTINCT status FROM psi_history") == [("stable",)]


def test_a_night_commits_whole_or_not_at_all(each_history, monkeypatch):
    bank = each_history
    bank.night(1)
    bank.load([2, 3], **CRITICAL)
    stored = bank.row_counts()
    monkeypatch.setattr(
        alerts, "save", lambda history, *_: history.connection.exec_driver_sql("oops")
    )
    assert bank.run(3, exits=1).problems == {("history_unreachable", None)}
    assert bank.row_counts() == stored


def test_history_from_a_later_release_is_left_alone(running_bank):
    running_bank.history(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    done = running_bank.run(2, exits=1)
    assert (done.status, "Upgrade psi-jobs" in done.err) == (1, True)


def test_the_baseline_outlives_its_rows(running_bank):
    expected = running_bank.run(1).results
    running_bank.sql(f"DELETE FROM {{table}} WHERE day <= '{day(0)}'")
    assert running_bank.run(1).results == expected


def versions(bank):
    return [
        row[0]
        for row in bank.history(
            "SELECT DISTINCT baseline_version FROM psi_history ORDER BY period_end"
        )
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"baseline": {"start": "2026-01-25", "end": "2026-01-31"}},
        {"bins": 5},
        {"overrides": {"amount": {"special_values": [-1]}}},
        {"cutoffs": {"score": [85]}},
        {"segments": ["country"]},
    ],
)
def test_a_change_of_definition_makes_a_new_version(running_bank, change):
    bank = running_bank
    earlier = bank.history("SELECT * FROM psi_history")
    bank.model |= change
    bank.night(2)
    assert versions(bank) == [1, 2]
    assert bank.history("SELECT * FROM psi_history WHERE baseline_version = 1") == earlier


@pytest.mark.parametrize(
    "change",
    [
        {"thresholds": {"warning": 0.05}},
        {"empty_bins": "floor"},
        {"exclude": ["country"]},
        {"window_days": 2},
    ],
)
def test_other_changes_do_not(running_bank, change):
    running_bank.model |= change
    running_bank.night(2)
    assert versions(running_bank) == [1]


def test_a_change_undone_gets_its_old_bins_back(running_bank):
    bank = running_bank
    expected = bank.run(1).results
    bank.model["bins"] = 5
    bank.run(1)
    bank.sql(f"DELETE FROM {{table}} WHERE day <= '{day(0)}'")
    del bank.model["bins"]
    assert bank.run(1).results == expected
    assert versions(bank) == [3]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            {"baseline": {"start": "2025-01-01", "end": "2025-01-31"}},
            "has no rows for 2025-01-01 to",
        ),
        ({"baseline": {"start": "2026-01-01", "end": "2026-02-01"}}, "overlaps the baseline"),
        ({"window_days": 2}, "overlaps the baseline"),
        (
            {
                "baseline": {
                    "start": str(datetime.now(UTC).date()),
                    "end": str(datetime.now(UTC).date() + timedelta(days=2)),
                }
            },
            "has not ended",
        ),
    ],
)
def test_an_unusable_baseline_is_a_clear_error(bank, change, expected):
    bank.load(1)
    bank.model |= change
    done = bank.run(exits=1)
    assert (done.status, expected in done.message("baseline")) == (1, True)
    assert bank.row_counts()["psi_baselines"] == 0
    assert bank.subjects() == ["Not checked: 1 new, checked nothing"]


def test_a_baseline_from_another_table_query_or_warehouse(bank, sqlite):
    bank.load(1, **CRITICAL)

    def results():
        """Only a baseline with dates has days, and so limits for the signal's reason to give."""
        return {name: found | {"signal_reason": None} for name, found in bank.run().results.items()}

    expected = results()
    rows = (
        f"SELECT score AS SCORE, amount, country FROM {bank.model['table']} WHERE day <= '{day(0)}'"
    )
    bank.sql(f"CREATE TABLE sample AS {rows}; COPY sample TO '{bank.folder}/dev.parquet'")
    sqlite.create(
        dict(zip(("score", "amount", "country"), zip(*bank.sql(rows), strict=True), strict=True)),
        table="dev",
    )
    for baseline in (
        {"table": "sample"},
        {"query": rows},
        {"file": "dev.parquet"},
        {"warehouse": "duckdb:///:memory:", "query": "SELECT * FROM read_parquet('dev.parquet')"},
        {"warehouse": "sqlite:///warehouse.db", "table": "dev"},
    ):
        bank.model["baseline"] = baseline
        assert results() == expected
    assert versions(bank) == [6]


def test_a_refit_is_recorded_and_supersedes_alerts(running_bank):
    bank = running_bank
    bank.night(2, **CRITICAL)
    bank.model["baseline"] = {"start": str(day(2)), "end": str(day(2))}
    assert bank.cli("baseline", "refit", "txn", exits=2).status == 2
    assert bank.cli("baseline", "refit", "txn", "--reason", " ", exits=2).status == 2
    assert (
        bank.cli("baseline", "refit", "txn", "--reason", "Revalidated <now>", "--by", "ana").status
        == 0
    )
    assert bank.alerts() == {}
    assert bank.history("SELECT state FROM psi_alerts") == [("superseded",)]
    assert "Revalidated <now>" in bank.cli("baseline", "list").out.splitlines()[2]
    assert "equal_frequency" in bank.cli("baseline", "show", "txn", "--version", 1).out
    bank.model["thresholds"] = {"warning": 0.15}
    bank.load(3, **CRITICAL)
    bank.run(3)
    (mail,) = bank.postbox.take()
    for expected in (
        "version 2",
        "Revalidated <now> By ana",
        "warning from 0.1 to 0.15",
        "superseded",
    ):
        assert expected in mail.text
    assert "RESOLVED" not in mail.text
    bank.settings["email"]["every_night"] = True
    bank.load(4, **CRITICAL)
    bank.run(4)
    assert "Revalidated" not in bank.postbox.take()[0].text
