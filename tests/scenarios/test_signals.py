"""Months of nights on days that differ, through the command."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest

from tests.support.bank import CRITICAL, WARNING, day, shifted
from tests.support.real_days import simulated_bank


def load_weeks(bank, numbers, shift=0.0):
    """`amount` is a warning every weekend."""
    for number in numbers:
        bank.load(number, amount=shifted(0.6 * (day(number).weekday() >= 5) + shift))


@pytest.fixture
def weekly(empty):
    """Its baseline has five weeks. Day 1 is a Sunday."""
    empty.model |= {"score": "score", "baseline": {"start": str(day(-34)), "end": str(day(0))}}
    load_weeks(empty, range(-34, 1))
    return empty


def report(bank, number, edition=""):
    return (bank.folder / f"reports/psi-{day(number)}{edition}.txt").read_text()


def test_a_usual_breach_is_counted_and_listed_and_never_called_stable(weekly):
    load_weeks(weekly, [1])
    amount = weekly.run(1).results["amount"]
    assert (amount["status"], amount["signal"]) == ("warning", None)
    (mail,) = weekly.postbox.take()
    assert mail.subject == f"[PSI] No alerts: txn, checked 3 of 3 ({day(1)})"
    assert "1 over the threshold but usual" in mail.text
    assert "Stable" not in mail.html
    for shown in (report(weekly, 1), weekly.cli("explain", "txn", "amount").out):
        assert amount["signal_reason"] in shown
    assert weekly.alerts() == {}


def test_a_signal_is_in_the_json_the_csv_history_the_email_and_explain(weekly, request):
    weekly.settings["history"] = request.getfixturevalue("postgres").new_database().url
    load_weeks(weekly, [1], shift=1)
    amount = weekly.run(1).results["amount"]
    (mail,) = weekly.postbox.take()
    assert re.fullmatch(
        r"PSI \d\.\d\d tonight; ordinary days reach 0\.\d\d\.", amount["signal_reason"]
    )
    expected = {"amount": "critical", "score": None, "country": None}
    rows = csv.DictReader(io.StringIO(mail.attachment.decode("utf-8-sig")))
    assert {r["feature"]: r["signal"] or None for r in rows if r["kind"] == "drift"} == expected
    assert dict(weekly.history("SELECT feature, signal FROM psi_history")) == expected
    shown = weekly.cli("explain", "txn", "amount").out
    assert f"Signal: critical. {amount['signal_reason']}" in shown
    assert "learnt from 35 days of the baseline" in shown
    assert amount["signal_reason"] in mail.text
    assert amount["signal_reason"] in mail.html


def test_a_pooled_signal_shows_its_week_and_is_verified(weekly):
    weekly.load(range(1, 11), amount=shifted(0.6))  # every day is now like a weekend
    weekly.run(1)
    weekly.postbox.take()
    assert weekly.run(10).results["amount"]["signal"] == "warning"
    (mail,) = weekly.postbox.take()
    for expected in (
        "over 7 days",
        "Over the last 7 days: The share",
        "ordinary weeks reach",
        "7 days\r\n",
    ):
        assert expected in mail.text
    weekly.load(6, rows=5)  # a late row changes a day that later nights pooled
    weekly.run(10)
    assert "0 differences" in weekly.cli("verify").out


@pytest.mark.parametrize(
    ("tampering", "expected"),
    [
        ("UPDATE psi_results SET signal = NULL", "amount: signal is none, recomputed critical"),
        (
            "UPDATE psi_results SET signal_working = replace(signal_working, '0.', '1.')",
            "working differs",
        ),
        (
            "UPDATE psi_limits SET limits = replace(limits, '[35,0.', '[35,9.')",
            "differ from those that their days",
        ),
        ("UPDATE psi_days SET counts = replace(counts, '[0,', '[1,') WHERE id = 3", "were altered"),
        ("DELETE FROM psi_days WHERE is_baseline", "differ from those that their days"),
    ],
)
def test_verify_recomputes_signals_and_limits(weekly, tampering, expected):
    load_weeks(weekly, [1], shift=1)
    weekly.run(1)
    weekly.model |= {"alert_on": "breach", "holidays": [str(day(1))]}  # it uses those of that night
    weekly.cli("verify")
    weekly.history(tampering)
    assert expected in weekly.cli("verify", exits=1).out


def test_an_early_signal_causes_no_email_and_is_listed_in_the_next(empty):
    empty.model["baseline"] = {"start": str(day(-27)), "end": str(day(0))}
    empty.load(range(-27, 1))
    for number in range(1, 9):
        empty.night(number, amount=shifted(0.17 * (number > 1)))
    assert empty.history("SELECT period_end FROM psi_history WHERE signal = 'early'")[-1] == (
        str(day(8)),
    )
    assert [empty.night(number) for number in range(9, 15)] == [[]] * 6
    assert empty.alerts() == {}
    assert "EARLY SIGNS" in report(empty, 8)
    assert re.search(
        r"amount \[txn\]: Last seen on \S+ PSI 0.02 over the last 7", report(empty, 14)
    )
    assert not report(empty, 8).startswith("STABLE")


def test_a_baseline_with_no_dates_learns_after_28_nights(weekly):
    weekly.sql(f"CREATE TABLE sample AS SELECT * FROM {{table}} WHERE day <= '{day(0)}'")
    weekly.model["baseline"] = {"table": "sample"}
    load_weeks(weekly, range(1, 30))
    assert "cannot be tried" in weekly.cli("check").out
    weekly.cli("backfill", "--start", day(1), "--end", day(27))
    signals = [weekly.run(number).results["amount"]["signal"] for number in (28, 29)]
    assert signals == ["warning", None]
    assert "learnt from 28 earlier nights" in weekly.cli("explain", "txn", "amount").out
    weekly.cli("verify")


def test_a_new_window_and_an_undone_edit_need_no_baseline_rows(weekly):
    load_weeks(weekly, range(1, 9))
    weekly.run(1)
    weekly.model["bins"] = 5
    weekly.run(2)
    weekly.sql(f"DELETE FROM {{table}} WHERE day <= '{day(0)}'")
    weekly.model |= {"bins": 10, "window_days": 2}
    amount = weekly.run(8).results["amount"]
    assert (amount["status"], amount["signal"]) == ("warning", None)
    assert "ordinary 2-day runs reach" in amount["signal_reason"]
    weekly.cli("verify")


def test_the_baselines_days_name_no_level(weekly):
    weekly.load(-3, rows=30, country=lambda values: np.full(len(values), "A. Customer"))
    load_weeks(weekly, [1])
    weekly.run(1)
    assert "A. Customer" not in weekly.everything_stored()
    assert weekly.row_counts()["psi_baseline_day_counts"] == 35


def test_replay_tries_any_setting_and_for_one_feature(weekly):
    load_weeks(weekly, range(1, 16))
    weekly.cli("backfill", "--start", day(1), "--end", day(15))
    before = (weekly.folder / "history.db").read_bytes()

    def raised(*arguments):
        shown = weekly.cli("replay", *arguments).out
        assert re.search(r"Alerts new +0 ", shown)
        return re.findall(r"^\S+-(\d\d) +(new|recurring) +txn +(\w+)", shown, re.MULTILINE)

    every_weekend = [("01", "new", "amount"), ("07", "recurring", "amount")]
    assert raised("--set", "alert_on=breach") == every_weekend
    assert raised("--set", "alert_on=breach", "--feature", "AMOUNT") == every_weekend
    assert raised("--set", "alert_on=breach", "--feature", "score") == []
    assert raised("--set", "alert_on=breach", "--set", "window_days=7") == []
    # Other bins need the warehouse. With one edge far out, the weekend is no breach.
    assert raised("--set", "alert_on=breach", "--set", "edges=[130]", "--feature", "amount") == []
    assert raised("--set", "alert_on=breach", "--set", "bins=20") == every_weekend
    assert (
        "Did you mean 'amount'"
        in weekly.cli("replay", "--warning", 1, "--feature", "amont", exits=2).err
    )
    assert (weekly.folder / "history.db").read_bytes() == before


def test_an_alert_returns_under_its_number_and_its_acknowledgement(each_history):
    bank = each_history
    bank.night(1, **WARNING)
    bank.cli("acknowledge", 1, "--until", day(20), "--reason", "A campaign")
    sent = [bank.night(n, **change) for n, change in enumerate([{}, {}, {}, WARNING, CRITICAL], 2)]
    assert sent == [[], [], [], [], ["Critical: 1 escalated"]]
    assert "A campaign" in report(bank, 5)
    assert bank.history("SELECT id FROM psi_alerts") == [(1,)]
    bank.cli("report", "--start", day(4), "--end", day(4), "--output", bank.folder / "pack.html")
    assert (
        "warning"
        not in re.search(r"<table.*?</table>", (bank.folder / "pack.html").read_text(), re.DOTALL)[
            0
        ]
    )


def test_a_warnings_resolution_rides_in_the_next_email(running_bank):
    sent = [running_bank.night(n, **(WARNING if n == 2 else {})) for n in range(2, 10)]
    assert sent == [["Warning: 1 new"], *[[]] * 6, ["Stable: 1 resolved"]]


@pytest.fixture
def real_days(empty):
    rows = simulated_bank(seed=1, days=91 + 61, rows_a_day=4_000)
    rows.loc[rows.day == "2025-02-11", "hour"] = 0
    rows.to_parquet(empty.folder / "payments.parquet")
    empty.sql(f"CREATE TABLE payments AS FROM '{empty.folder}/payments.parquet'")
    empty.model |= {
        "table": "payments",
        "baseline": {"start": "2025-01-01", "end": "2025-04-01"},
        "score": "score",
        "segments": ["region"],
        "cutoffs": {"score": [70]},
        "holidays": "GB",
    }
    return empty


def test_check_says_what_to_expect_and_stores_nothing(real_days):
    shown = real_days.cli("check").out
    assert float(re.search(r"Expect about (\S+) emails a month with news", shown)[1]) <= 1.5
    assert re.search(r"Noisy features.*channel \(", shown)
    assert re.search(r"set aside.*2025-02-11 \(hour", shown)
    assert "will always drift: tenure_days. " in shown
    assert not (real_days.folder / "history.db").exists()
    real_days.cli("run", "--date", "2025-04-02")
    real_days.sql("DELETE FROM payments WHERE day < '2025-04-02'")
    assert real_days.cli("check").out.splitlines()[3:] == shown.splitlines()[3:]
    assert "Expect" not in real_days.cli("check", "--quick").out


def test_two_calm_months_bring_one_incident_and_little_else(real_days):
    real_days.model["exclude"] = ["tenure_days"]
    real_days.sql(
        "UPDATE payments SET amount = amount * 100 WHERE day::DATE IN ('2025-05-13', '2025-05-14')"
    )
    for night in pd.date_range("2025-04-02", "2025-06-01").date:
        real_days.cli("run", "--date", night)
    news = [m.subject for m in real_days.postbox.take() if "Sent because something" in m.text]
    assert news == [
        "[PSI] Critical: txn, 1 new (2025-05-13)",
        "[PSI] Resolved: txn, 1 resolved (2025-05-16)",
    ]
    real_days.cli("verify")
    shown = real_days.cli("replay", "--set", "alert_on=breach").out
    as_stored, as_tried = map(int, re.search(r"Nights with news +(\d+) +(\d+)", shown).groups())
    assert (as_stored, as_tried > 10) == (2, True)


def test_an_email_on_an_idle_day_still_lists_the_early_signals(empty):
    empty.model |= {"baseline": {"start": str(day(-27)), "end": str(day(0))}}
    empty.model["idle_days"] = [str(day(8))]
    empty.load(range(-27, 1))
    empty.load(range(1, 8), amount=shifted(0.17))
    for number in (1, 7, 8):
        empty.run(number)
    _, weekly_email = empty.postbox.take()
    assert weekly_email.subject.startswith("[PSI] No scoring")
    assert f"amount [txn]: Last seen on {day(7)}" in weekly_email.text


def test_a_critical_day_that_was_caught_up_sets_the_subject(running_bank):
    running_bank.load(2, **CRITICAL)
    running_bank.load([3, 4])
    assert running_bank.night(5, **WARNING) == ["Critical: 1 new"]
