"""Never green by accident."""

import numpy as np
import pytest

from psi_jobs.config.load import load_project
from psi_jobs.demo.mailbox import free_port
from psi_jobs.jobs.night.model_run import TryAgain
from psi_jobs.jobs.night.run import finish_night, run_one_model
from tests.support.bank import CRITICAL, WARNING, day, psi_jobs


def assert_reported(bank, done, kind, feature=None):
    """In the JSON, in history and in the email."""
    assert (kind, feature) in done.problems
    assert (kind, feature) in bank.history("SELECT kind, feature FROM psi_problem_history")
    (mail,) = bank.postbox.take()
    assert "Stable" not in mail.subject
    assert done.message(kind).split("\n")[0] in mail.text
    return mail


def test_no_rows(running_bank):
    done = running_bank.run(2, exits=1)
    assert done.status == 1
    assert "Not checked" in assert_reported(running_bank, done, "no_data").subject
    running_bank.run(3, exits=1)
    assert running_bank.subjects() == []


def test_no_rows_is_tried_again_before_it_is_stored(running_bank):
    project, stored = load_project(running_bank.config), running_bank.row_counts()
    with pytest.raises(TryAgain, match="no rows"):
        run_one_model(project, "txn", day(2), quiet=False, can_retry=True)
    assert running_bank.row_counts() == stored
    assert not run_one_model(
        project, "txn", day(2), quiet=False, can_retry=False
    ).tonight.is_complete


def test_a_full_window_does_not_hide_an_empty_day(bank):
    bank.model |= {"window_days": 3, "baseline": {"start": str(day(-13)), "end": str(day(0))}}
    bank.load([1, 2])
    done = bank.run(3, exits=1)
    assert (done.status, done.statuses["amount"]) == (1, "stable")
    assert_reported(bank, done, "no_data")


def test_a_lag(bank):
    bank.model["lag_days"] = 2
    bank.load(1)
    done = bank.run(3)
    assert (done.status, done.results["amount"]["period_end"]) == (0, str(day(1)))


def test_days_without_scoring(running_bank):
    bank = running_bank
    bank.model["idle_days"] = ["Mon", str(day(3))]
    for number, subjects in {2: ["Monitoring changed: checked nothing"], 3: []}.items():
        done = bank.run(number)
        assert (done.results, done.problems, bank.subjects()) == ({}, set(), subjects)
    assert bank.night(4) == []
    bank.model["idle_days"].append("thursday")
    assert bank.night(5, **CRITICAL) == ["Critical: 1 new, monitoring changed"]


@pytest.mark.parametrize(
    ("rows", "is_problem"), [(1_600, True), (1_800, False), (2_200, False), (2_400, True)]
)
def test_volume(running_bank, rows, is_problem):
    running_bank.load(2, rows)
    done = running_bank.run(2)
    assert (done.status, bool(done.problems)) == (0, is_problem)
    if is_problem:
        assert_reported(running_bank, done, "volume")


def test_quiet_weekends_are_usual_and_a_new_level_becomes_so(empty):
    def size(number):
        return (400 if day(number).weekday() >= 5 else 1_500) * (3 if number > 7 else 1)

    for number in range(-13, 37):
        empty.load(number, size(number))
    flagged = [number for number in range(1, 37) if ("volume", None) in empty.run(number).problems]
    assert flagged[0] == 8
    assert flagged[-1] < 29
    assert empty.history("SELECT state FROM psi_alerts") == [("resolved",)]


def test_problems_stand_above_the_drift_they_may_explain(running_bank):
    running_bank.load(2, rows=600, **CRITICAL)
    running_bank.run(2)
    (mail,) = running_bank.postbox.take()
    for body in (mail.text, mail.html):
        assert body.index("COULD NOT BE CHECKED") < body.index("NEW AND ESCALATED")


@pytest.mark.parametrize(
    ("change", "kind"),
    [("DROP amount", "column_dropped"), ("ALTER amount TYPE VARCHAR", "column_retyped")],
)
def test_a_column_dropped_or_retyped_is_an_error_for_it_alone(running_bank, change, kind):
    running_bank.load(2)
    running_bank.sql(f"ALTER TABLE {{table}} {change}")
    done = running_bank.run(2, exits=1)
    assert (done.status, done.statuses) == (
        1,
        {"score": "stable", "amount": "error", "country": "stable"},
    )
    assert "checked 2 of 3" in assert_reported(running_bank, done, kind, "amount").subject


def test_a_column_restored_is_measured_for_the_days_it_missed(running_bank):
    bank = running_bank
    bank.load([2, 3], **CRITICAL)
    bank.sql("ALTER TABLE {table} RENAME amount TO other")
    bank.run(2, exits=1)
    bank.sql("ALTER TABLE {table} RENAME other TO amount")
    bank.run(3)
    assert bank.history(
        "SELECT status FROM psi_history WHERE feature = 'amount' ORDER BY period_end"
    ) == [
        ("stable",),
        ("critical",),
        ("critical",),
    ]


def test_a_wider_number_type_is_not_a_retype(running_bank):
    running_bank.load(2)
    running_bank.sql("ALTER TABLE {table} ALTER amount TYPE DECIMAL(20, 8)")
    assert running_bank.run(2).status == 0


def test_a_new_column(running_bank):
    running_bank.load(2)
    running_bank.sql("ALTER TABLE {table} ADD velocity INTEGER DEFAULT 1")
    done = running_bank.run(2)
    assert (done.status, "velocity" in done.results) == (0, False)
    assert_reported(running_bank, done, "new_column", "velocity")
    running_bank.cli("baseline", "refit", "txn", "--reason", "Add velocity")
    assert running_bank.run(2).statuses["velocity"] == "stable"


def test_one_model_failing_stops_no_other(running_bank):
    bank = running_bank
    bank.load(2)
    bank.add_model("healthy")
    bank.model["warehouse"] = f"postgresql://psi:hunter2@127.0.0.1:{free_port()}/aml"
    done = bank.run(2, exits=1)
    assert done.status == 1
    assert {(r["model"], r["status"]) for r in done.json["results"]} == {
        ("txn", "error"),
        ("healthy", "stable"),
    }
    mail = assert_reported(bank, done, "warehouse_unreachable")
    assert "hunter2" not in f"{done} {mail.text} {bank.everything_stored()}"


def test_a_wrong_password_reaches_nothing(bank, postgres, monkeypatch):
    monkeypatch.setenv("DWH_PASSWORD", "s3cr3t/p@ss")
    bank.settings["warehouse"] = (
        f"postgresql://psi:${{DWH_PASSWORD}}@127.0.0.1:{postgres.port}/postgres"
    )
    done = bank.run(exits=1)
    assert "password authentication failed" in done.message("warehouse_unreachable")
    assert "s3cr3t" not in f"{done} {bank.postbox.take()[0].text} {bank.everything_stored()}"


@pytest.mark.parametrize("step", ["evaluate.evaluate_period", "commit.store_measured"])
def test_a_fault_of_our_own_is_still_reported(running_bank, monkeypatch, step):
    monkeypatch.setattr(f"psi_jobs.jobs.night.{step}", lambda *_: 1 / 0)
    assert_reported(running_bank, running_bank.run(2, exits=1), "job_failed")


def test_a_task_that_died_is_reported(running_bank):
    finish_night(load_project(running_bank.config), day(2), quiet=False)
    assert "ended without a result" in running_bank.postbox.take()[0].text


def test_history_out_of_reach(running_bank):
    bank = running_bank
    bank.load(2, **CRITICAL)
    bank.settings["history"] = f"postgresql://psi:hunter2@127.0.0.1:{free_port()}/psi"
    for expected in (["Not checked: 1 new, checked nothing"], []):
        done = bank.run(2, exits=1)
        assert (done.status, done.problems, bank.subjects()) == (
            1,
            {("history_unreachable", None)},
            expected,
        )
    del bank.settings["history"]
    assert bank.night(3, **CRITICAL) == ["Critical: 2 new"]
    assert bank.history("SELECT kind, period_end FROM psi_problem_history") == [
        ("history_unreachable", str(day(2)))
    ]
    assert "hunter2" not in bank.everything_stored()


@pytest.mark.parametrize("damage", ["  treshold: 1\n", "\t[not yaml\n"])
def test_a_broken_configuration_is_mailed_once(running_bank, damage):
    bank = running_bank
    bank.config.write_text(
        bank.config.read_text().replace("  time_column", f"{damage}  time_column")
    )
    done = psi_jobs("run", "--json", "--date", day(2), "--config", bank.config, exits=2)
    assert done.status == 2
    assert_reported(bank, done, "configuration")
    psi_jobs("run", "--date", day(3), "--config", bank.config, exits=2)
    assert bank.subjects() == []
    bank.load([2, 3])
    assert [bank.night(4), bank.night(5)] == [[], ["Resolved: 1 resolved"]]


def test_a_broken_configuration_reaches_a_models_own_readers_and_spares_the_report(bank):
    bank.model["email"], bank.settings["email"]["to"] = {"to": ["own@bank.example"]}, []
    bank.night(1)
    report = (bank.folder / f"reports/psi-{day(1)}.html").read_text()
    bank.model["treshold"] = 1
    assert bank.run(1, exits=2).status == 2
    assert [mail.to for mail in bank.postbox.take()] == [["own@bank.example"]]
    assert (bank.folder / f"reports/psi-{day(1)}.html").read_text() == report


def test_small_nights_are_said_once_with_a_window_that_works(empty):
    empty.load(range(-30, 21), rows=40)
    first = empty.run(1)
    assert set(first.statuses.values()) == {"inconclusive"}
    assert_reported(empty, first, "too_small")
    for number in range(2, 7):
        empty.run(number)
    assert empty.subjects() == []
    empty.model["window_days"] = int(first.message("too_small").rstrip(".").rpartition(" ")[2])
    assert set(empty.run(20).statuses.values()) == {"stable"}


def test_small_weekends_are_said_once(running_bank):
    for number in range(2, 24):
        running_bank.load(number, 40 if day(number).weekday() >= 5 else 2_000)
        running_bank.run(number)
    assert running_bank.history("SELECT count(*) FROM psi_alerts WHERE kind = 'too_small'") == [
        (1,)
    ]


def test_missed_nights_are_caught_up_and_their_breach_reported(running_bank):
    bank = running_bank
    bank.load(2, **CRITICAL)
    bank.load([3, 4, 5])
    assert bank.run(5).status == 0
    assert bank.history("SELECT count(DISTINCT period_end) FROM psi_history") == [(5,)]
    (mail,) = bank.postbox.take()
    assert f"Critical from {day(2)} to {day(2)}" in mail.text
    assert "No action needed" not in mail.text


def test_a_backfilled_day_still_reaches_the_alerts(running_bank):
    running_bank.load(2, **CRITICAL)
    running_bank.cli("backfill", "--start", day(2), "--end", day(2))
    assert running_bank.night(3) == ["Critical: 1 new"]


def test_a_failed_night_is_caught_up(running_bank):
    bank = running_bank
    bank.load(2, **CRITICAL)
    bank.sql("ALTER TABLE {table} RENAME TO away")
    assert_reported(bank, bank.run(2, exits=1), "missing_table")
    bank.sql("ALTER TABLE away RENAME TO {table}")
    assert bank.night(3) == ["Critical: 1 new, 1 ongoing"]
    assert bank.night(4) == ["Resolved: 2 resolved"]


def test_catching_up_has_a_limit_and_says_so(running_bank):
    bank = running_bank
    bank.settings["catch_up_days"] = 3
    bank.load(range(2, 10))
    done = bank.run(9)
    assert f"backfill --start {day(2)} --end {day(5)}" in done.message("missed_nights")
    assert_reported(bank, done, "missed_nights")
    stored = bank.row_counts()
    bank.run(9)
    assert bank.row_counts() == stored


@pytest.mark.parametrize("window", [1, 2])
def test_late_rows_are_recounted_and_their_breach_reported(bank, window):
    bank.model["window_days"] = window
    bank.load(1)
    for number in (2, 3, 4):
        bank.night(number)
    bank.load(2, rows=1_900, amount=lambda values: values + 40)
    assert bank.night(5) == ["Critical: 2 new"]
    assert set(bank.alerts()) == {("drift", "amount", ""), ("volume", "", "")}
    statuses = bank.history(
        "SELECT status FROM psi_history WHERE feature = 'amount' ORDER BY period_end"
    )
    assert [status for (status,) in statuses] == ["critical"] * window + ["stable"] * (4 - window)


def test_a_recount_does_not_raise_an_old_alert_again(running_bank):
    for number, change in enumerate([WARNING, {}, {}], 2):
        running_bank.night(number, **change)
    running_bank.load(2, rows=5)
    assert running_bank.night(5) == []


def test_days_that_the_warehouse_purged_keep_their_results(running_bank):
    running_bank.sql("DELETE FROM {table}")
    assert running_bank.night(2) == []
    assert running_bank.history("SELECT DISTINCT status FROM psi_history") == [("stable",)]


def test_customer_names_reach_neither_mail_logs_nor_history(empty):
    random = np.random.default_rng(1)

    def names():
        # Some are regulars, with well over ten rows each.
        return [
            f"Zelda Quux {n}"
            for n in np.concatenate(
                [random.integers(9_000, size=8_000), random.integers(100, size=2_000)]
            )
        ]

    empty.load_sides({"customer": (names(), ["ACME"] * 4_000 + names()[4_000:])})
    empty.write()
    done = psi_jobs("--verbose", "run", "--json", "--date", day(1), "--config", empty.config)
    assert done.statuses == {"customer": "critical"}
    empty.model["query"] = (
        f"SELECT day, CAST(customer AS INTEGER) n FROM {empty.model.pop('table')}"
    )
    failed = empty.run(exits=1)
    assert "may be personal data" in failed.message("query_failed")
    mail = [(one.text, one.html, one.attachment) for one in empty.postbox.take()]
    assert "Quux" not in f"{done} {failed} {mail} {empty.everything_stored()}"
