"""Nothing restates the past unasked, and every restatement is listed."""

from datetime import UTC, datetime

import pytest

from tests.support.bank import CRITICAL, WARNING, day

RESULTS = "SELECT period_end, feature, psi, status, baseline_version FROM psi_history ORDER BY 1, 2"
RAISED = {"thresholds": {"warning": 5, "critical": 9}}


@pytest.fixture
def past(running_bank):
    """Day 2 was critical, and is now too old for a night to look at again."""
    running_bank.settings["recount_days"] = 1
    running_bank.night(2, **CRITICAL)
    for number in (3, 4):
        running_bank.night(number)
    return running_bank


def backfill(bank, *arguments):
    return bank.cli("backfill", "--start", day(1), "--end", day(4), *arguments)


def count_again(bank):
    status = bank.run(2).statuses["amount"]
    backfill(bank, "--recount")
    return status


def restatements(bank):
    return [r for (r,) in bank.history("SELECT reason FROM psi_events WHERE kind = 'restated'")]


def mend(bank, number, by=10):
    bank.sql(f"UPDATE {{table}} SET amount = amount - {by} WHERE day = '{day(number)}'")


def pack(bank, month="2026-02", exits=0):
    bank.cli("report", "--month", month, "--send", exits=exits)
    return bank.postbox.take()


@pytest.mark.parametrize(
    "edit",
    [
        RAISED,
        {"baseline": {"start": str(day(2)), "end": str(day(2))}},
        {"exclude": ["amount"]},
        {"window_days": 2},
        {"bins": 3},
    ],
)
def test_an_old_day_keeps_its_baseline_and_settings(past, edit):
    before = past.history(RESULTS)
    past.model |= edit
    assert count_again(past) == "critical"
    assert (past.history(RESULTS), restatements(past)) == (before, [])


@pytest.mark.parametrize("by_a_night", [False, True])
def test_so_does_one_that_gains_late_rows(past, by_a_night):
    past.model |= RAISED
    past.load(2, rows=10, **CRITICAL)
    if by_a_night:
        past.settings["recount_days"] = 7
        past.night(5)
    else:
        count_again(past)
    of_day_2 = f"SELECT status, current_rows FROM psi_history WHERE period_end = '{day(2)}'"
    assert sorted(past.history(of_day_2))[0] == ("critical", 2_010)
    (reason,) = restatements(past)
    assert "on 2,010 rows in place of 2,000. No breach came or went." in reason
    assert "0 differences" in past.cli("verify", "--recount").out


def test_a_column_that_has_gone_keeps_its_old_results(past):
    past.load(2, rows=10)
    past.sql("ALTER TABLE {table} DROP amount")
    assert count_again(past) == "critical"
    assert "0 differences" in past.cli("verify").out


def test_a_restatement_that_is_asked_for_is_listed(past):
    past.model |= RAISED
    backfill(past, "--restate")
    said = f"The result of {day(2)} was restated, on other values or settings: amount from critical"
    assert said in past.only_mail(5).text
    assert said in pack(past)[0].attachment.decode()


def test_an_old_day_that_turns_critical_is_news(past):
    mend(past, 1, by=-10)
    past.run(1)
    assert past.subjects() == []
    assert past.only_mail(5).subject.startswith("[PSI] Correction")


@pytest.mark.parametrize(
    "purged",
    [
        f"day <= '{day(2)}'",
        f"day < '{day(2)}' OR day = '{day(2)}' AND score < 83",
        f"day < '{day(2)}' OR day = '{day(2)}' AND score < 10",
        f"day = '{day(2)}' AND score < 83",
    ],
)
def test_a_purged_day_keeps_its_counts(past, purged):
    before = past.history(RESULTS)
    past.sql(f"DELETE FROM {{table}} WHERE {purged}")
    assert count_again(past) == "critical"
    past.settings["recount_days"] = 7
    past.night(5)
    past.model["baseline"] = {"start": str(day(5)), "end": str(day(5))}
    past.cli("backfill", "--start", day(2), "--end", day(2), "--restate")
    assert (past.history(RESULTS)[: len(before)], restatements(past)) == (before, [])


def test_the_latest_night_keeps_its_counts_too(past):
    past.sql("DELETE FROM {table}")
    assert past.run(4).results["amount"]["current_rows"] == 2_000


def test_taking_the_copies_out_of_a_load_is_no_purge(running_bank):
    running_bank.load(2, rows=6_000)
    running_bank.run(2)
    running_bank.subjects()
    running_bank.sql(f"DELETE FROM {{table}} WHERE day = '{day(2)}' AND rowid % 3 > 0")
    assert running_bank.night(3) == ["Correction: 1 corrected"]


def test_a_flagged_day_that_is_mended_in_place_is_counted_again(running_bank):
    running_bank.night(2, **CRITICAL)
    mend(running_bank, 2)
    mail = running_bank.only_mail(3)
    assert mail.subject == f"[PSI] Correction: txn, 1 corrected ({day(3)})"
    assert "amount from critical to stable" in mail.text
    assert running_bank.history("SELECT DISTINCT status FROM psi_history") == [("stable",)]
    assert "critical" not in pack(running_bank)[0].text


def test_a_clean_rerun_after_a_partial_load_is_a_correction(running_bank):
    bank = running_bank
    bank.load(2)
    bank.sql(f"CREATE TABLE late AS FROM {{table}} WHERE day = '{day(2)}' AND amount > 100")
    bank.sql(f"DELETE FROM {{table}} WHERE day = '{day(2)}' AND amount > 100")
    bank.run(2)
    assert bank.subjects() == ["Critical: 2 new"]
    bank.sql("INSERT INTO {table} FROM late")
    for subjects in (["Correction: 2 corrected"], []):
        bank.run(2)
        assert (bank.subjects(), bank.alerts()) == (subjects, {})


def test_a_correction_may_only_lower_an_alert(running_bank):
    bank = running_bank
    bank.night(2, **WARNING)
    bank.night(3, **CRITICAL)
    mend(bank, 3, by=5.8)
    assert "it is no more than a warning" in bank.only_mail(4, **WARNING).text
    assert bank.night(5, **CRITICAL) == ["Critical: 1 escalated"]


def test_an_alert_that_other_days_bear_out_is_not_corrected(running_bank):
    running_bank.night(2, **CRITICAL)
    mend(running_bank, 2)
    assert running_bank.night(3, **CRITICAL) == []
    assert len(running_bank.alerts()) == 1


def test_a_month_shows_its_own_levels(bank):
    for number, change in {27: WARNING, 28: WARNING, 29: CRITICAL}.items():
        bank.night(number, **change)
    assert "amount: warning on 2 nights;" in pack(bank)[0].text
    assert "amount: critical on 1 night (it began earlier);" in pack(bank, "2026-03")[0].text


def test_a_month_that_has_not_ended_is_not_sent(running_bank):
    for month in (f"{datetime.now(UTC):%Y-%m}", "2999-01"):
        assert pack(running_bank, month, exits=2) == []


def test_a_pack_goes_again_only_once_it_has_changed(past):
    assert [len(pack(past)), len(pack(past))] == [1, 0]
    mend(past, 2)
    past.run(2)
    (corrected,) = pack(past)
    assert corrected.subject == "[PSI] Monitoring pack: February 2026 (corrected)"
    assert pack(past) == []
