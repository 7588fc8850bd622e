"""Models that score once a week or once a month."""

import re
from datetime import date

import pytest

from tests.support.bank import CRITICAL, counts, day

# The numbers of the months' last days.
NOV, DEC, JAN, FEB, MAR, APR, MAY, JUN = -62, -31, 0, 28, 59, 89, 120, 150


@pytest.fixture
def monthly(empty):
    """A snapshot on each month's last day, with three of them as the baseline."""
    baseline = {"start": "2025-11-01", "end": "2026-01-31"}
    empty.model |= {"cadence": "monthly", "score": "score", "baseline": baseline}
    empty.load([NOV, DEC, JAN])
    return empty


def periods(bank):
    found = bank.history("SELECT DISTINCT period_start, period_end FROM psi_history ORDER BY 1")
    return [f"{start} to {end}" for start, end in found]


def quiet_nights(bank, numbers):
    for number in numbers:
        done = bank.run(number)
        assert done.json["results"] == []
        assert "Nothing to do for txn" in done.err
    assert bank.subjects() == []


def test_a_months_psi_is_that_of_its_own_snapshot(empty):
    empty.model |= {"cadence": "monthly", "edges": [20, 60]}
    snapshots = {JAN: (300, 400, 300), FEB: (900, 50, 50), MAR: (250, 450, 300)}
    for number, rows in snapshots.items():
        scores = [value for value, n in zip((10, 30, 70), rows, strict=True) for _ in range(n)]
        empty.store({"day": [day(number)] * 1_000, "score": scores})
    # A window of 31 days that ends on 31 March would have none of February, but one that ends on
    # 30 March has February alone.
    result = empty.run(MAR + 12).results["score"]
    assert (result["period_start"], result["period_end"]) == ("2026-03-01", "2026-03-31")
    assert list(counts(result).values()) == [(300, 250), (400, 450), (300, 300)]
    # −0.05 × ln(0.25 / 0.3) + 0.05 × ln(0.45 / 0.4)
    assert result["psi"] == pytest.approx(0.015005, abs=1e-6)


def test_it_has_one_result_and_one_email_a_month(monthly, queries):
    monthly.run(JAN + 10)
    assert monthly.subjects() == ["Not due: checked nothing"]
    quiet_nights(monthly, range(JAN + 11, FEB, 4))
    assert monthly.night(FEB) == ["Stable: checked 3 of 3"]
    quiet_nights(monthly, range(FEB + 1, FEB + 8))
    queries.clear()
    quiet_nights(monthly, range(FEB + 8, MAR))
    assert queries == []
    assert "February 2026" in (monthly.folder / "reports" / f"psi-{day(MAR - 1)}.html").read_text()
    mail = monthly.only_mail(MAR)
    assert "- txn, March 2026: Stable" in mail.text
    assert "Sent because another month has ended." in mail.text
    assert periods(monthly) == ["2026-02-01 to 2026-02-28", "2026-03-01 to 2026-03-31"]
    assert monthly.is_healthy()
    monthly.cli("verify", "--recount")


def test_a_late_month_is_a_problem_until_it_comes(monthly):
    monthly.night(FEB)
    late = monthly.run(MAR, exits=1)
    assert "no rows for March 2026, which was due on 2026-04-01" in late.message("no_data")
    assert monthly.subjects() == ["Not checked: 1 new, checked 0 of 3"]
    monthly.run(MAR + 1, exits=1)
    monthly.run(MAR + 20, exits=1)
    assert monthly.subjects() == []
    monthly.load(MAR, **CRITICAL)
    assert monthly.run(MAR + 21).statuses["amount"] == "critical"
    assert monthly.subjects() == ["Critical: 1 new, 1 resolved"]
    assert set(monthly.alerts()) == {("drift", "amount", "")}
    quiet_nights(monthly, [MAR + 22])


def test_lag_days_gives_the_load_its_time(monthly):
    monthly.model["lag_days"] = 4
    monthly.load(FEB)
    monthly.run(FEB + 4)
    monthly.subjects()
    quiet_nights(monthly, range(MAR, MAR + 4))
    monthly.load(MAR)
    assert monthly.run(MAR + 4).results["score"]["period_end"] == "2026-03-31"


def test_an_alert_lives_in_months(monthly):
    assert monthly.night(FEB, **CRITICAL) == ["Critical: 1 new"]
    quiet_nights(monthly, range(FEB + 1, MAR, 5))
    assert "Since 2026-02-28 (2 months)" in monthly.only_mail(MAR, **CRITICAL).text
    assert monthly.night(APR) == ["Recovering: 1 ongoing"]
    quiet_nights(monthly, [APR + 1, APR + 2])
    assert "Back to normal in April 2026 and May 2026." in monthly.only_mail(MAY).text
    assert monthly.night(JUN, **CRITICAL) == ["Critical: 1 recurring"]


def test_a_failure_is_resolved_as_soon_as_the_month_is_measured(monthly):
    monthly.load(FEB)
    monthly.sql("ALTER TABLE {table} RENAME TO away")
    monthly.run(FEB, exits=1)
    monthly.sql("ALTER TABLE away RENAME TO {table}")
    monthly.run(FEB + 1)
    assert monthly.subjects()[-1] == "Resolved: 1 resolved"


def test_rows_that_come_a_few_nights_later_restate_the_month(monthly):
    monthly.load(FEB, rows=800)
    assert "40% of the usual 2,000 a month" in monthly.run(FEB).message("volume")
    monthly.load(FEB, rows=1_200)
    monthly.run(FEB + 2)
    assert monthly.history("SELECT DISTINCT current_rows FROM psi_history") == [(2_000,)]
    assert monthly.alerts() == {}
    monthly.cli("verify", "--recount")


def test_a_snapshot_that_is_mended_in_place_withdraws_its_alert(monthly):
    monthly.night(FEB, **CRITICAL)
    monthly.sql(f"UPDATE {{table}} SET amount = amount - 10 WHERE day = '{day(FEB)}'")
    monthly.run(FEB + 3)
    assert monthly.subjects() == ["Correction: 1 corrected"]


@pytest.mark.parametrize(
    ("months_before", "new"), [([], FEB), ([FEB], MAR), ([FEB, MAR, APR], MAY)]
)
def test_a_copied_snapshot_is_not_called_stable(monthly, months_before, new):
    for number in months_before:
        monthly.night(number)
    last = day([JAN, *months_before][-1])
    monthly.sql(
        f"INSERT INTO {{table}} SELECT * REPLACE (DATE '{day(new)}' AS day) FROM {{table}} "
        f"WHERE day = '{last}'"
    )
    assert f"exactly those of {last:%B %Y}" in monthly.run(new).message("stale")
    assert monthly.subjects() == ["Not checked: 1 new, checked 0 of 3"]


def test_months_that_were_missed_are_caught_up(monthly):
    monthly.night(FEB)
    monthly.load(MAR, **CRITICAL)
    monthly.load([APR, MAY])
    monthly.run(MAY + 3)
    assert len(periods(monthly)) == 4
    (mail,) = monthly.postbox.take()
    assert "amount" in mail.text.partition("RESOLVED")[2]


def test_a_backfill_and_a_pack_count_in_months(monthly):
    monthly.load([FEB, MAR])
    monthly.load(APR - 29, **CRITICAL)  # keyed by the month's first day
    dates = "--start", day(1), "--end", day(APR + 10)
    assert re.search(r"txn\W+3\W+0\W+0\W+1\W", monthly.cli("backfill", *dates).out)
    assert re.search(r"txn\W+0\W+3\W", monthly.cli("backfill", *dates).out)
    monthly.load(APR - 29, rows=100)
    monthly.cli("backfill", *dates, "--recount")
    assert monthly.history("SELECT max(current_rows) FROM psi_history") == [(2_100,)]
    # The alerts have not seen what a backfill measured.
    monthly.run(APR + 10)
    assert monthly.subjects() == ["Critical: 1 new"]

    monthly.cli("report", "--month", "2026-04", "--send")
    assert "txn: high. amount: critical in 1 month;" in monthly.postbox.take()[0].text
    pack = (monthly.folder / "reports" / "psi-pack-2026-04.html").read_text()
    assert "2,100 rows from 2026-04-01 to 2026-04-30" in pack
    monthly.cli("verify", "--recount")
    assert "alert" in monthly.cli("replay", "--warning", "0.2").out.lower()


def test_a_backfill_says_what_it_counts(monthly):
    monthly.load(FEB)
    monthly.add_model("daily", cadence="daily")
    backfill = "backfill", "--start", day(FEB), "--end", day(FEB)
    assert "Months measured" in monthly.cli(*backfill, "--model", "txn").out
    assert "Days measured" in monthly.cli(*backfill, "--model", "daily").out
    assert "Periods measured" in monthly.cli(*backfill).out


def test_an_old_night_in_a_month_that_is_done_reads_nothing(monthly, queries):
    for number in (FEB, MAR):
        monthly.night(number)
    queries.clear()
    monthly.run(FEB + 9)
    assert queries == []


def test_a_weekly_model_takes_all_the_rows_from_monday_to_sunday(empty):
    baseline = {"start": "2025-11-01", "end": "2026-01-28"}  # it ends on a Wednesday
    empty.model |= {"cadence": "weekly", "baseline": baseline}
    working_days = [n for n in range(-91, 23) if day(n).weekday() < 5]
    empty.load(working_days, rows=400)
    for number in range(1, 23):
        empty.run(number)
    assert periods(empty) == [
        f"{date(2026, 2, first)} to {date(2026, 2, first + 6)}" for first in (2, 9, 16)
    ]
    assert empty.history("SELECT DISTINCT current_rows FROM psi_history") == [(2_000,)]
    assert empty.subjects() == ["Not due: checked nothing", *["Stable: checked 3 of 3"] * 3]


def test_a_daily_models_readers_keep_their_weekly_email(monthly):
    monthly.add_model("daily", cadence="daily", baseline={"start": day(FEB), "end": day(FEB)})
    monthly.load(range(FEB, FEB + 10))
    for number in range(FEB + 1, FEB + 10):
        monthly.run(number)
    assert monthly.subjects() == ["Stable: 2 models, checked 6 of 6"] * 2


def test_a_window_is_refused(monthly):
    monthly.model["window_days"] = 31
    assert "window_days: a monthly model has no window" in monthly.cli("check", exits=2).err


def test_weekly_snapshots_learn_how_much_weeks_differ(empty):
    def moved_by(deviations):
        return {"amount": lambda values: values + 10 * deviations}

    baseline = {"start": str(day(-83)), "end": str(day(1))}
    empty.model |= {"cadence": "weekly", "baseline": baseline}
    for week, friday in enumerate(range(-78, 0, 7)):
        empty.load(friday, **moved_by(0.35 if week % 2 else -0.35))
    empty.load(6, **moved_by(0.5))
    usual = empty.run(8).results["amount"]
    assert (usual["status"], usual["signal"]) == ("warning", None)
    empty.load(13, **moved_by(1.2))
    assert empty.run(15).results["amount"]["signal"] == "critical"


def test_results_from_before_a_change_of_cadence_can_still_be_explained(running_bank):
    running_bank.model["cadence"] = "monthly"
    assert str(day(1)) in running_bank.cli("explain", "txn", "score", "--date", day(1)).out


def test_a_feature_that_is_stuck_stays_a_problem_month_after_month(monthly):
    monthly.night(FEB)
    amounts = monthly.random.normal(100, 10, 2_000)
    for number in (MAR, APR, MAY, JUN, JUN + 31, JUN + 62):
        monthly.load(number, amount=lambda _: amounts)
        assert monthly.run(number).problems == ({("stale", "amount")} if number > MAR else set())
