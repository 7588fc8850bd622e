from psi_jobs.domain.columns import ColumnType
from psi_jobs.history.days import DayHeader
from psi_jobs.history.measurements import MeasurementHeader
from psi_jobs.jobs.night.choose import DayPlan, LookBack, Survey, choose_days
from psi_jobs.jobs.night.past import EarlierNights, StoredDays
from tests.support.bank import day
from tests.support.builders import baseline, counts, levels, model

USUAL = counts(c=levels(a=100))


def header(number, rows=100, baseline_id=1):
    return MeasurementHeader(
        id=number,
        model="txn",
        period_start=day(number),
        period_end=day(number),
        baseline_id=baseline_id,
        row_count=rows,
        is_complete=bool(rows),
        count_ids=[],
        result_count=1,
        digest="",
        superseded_at=None,
    )


def plan(tonight, measured, rows_now=(), **settings):
    """Plan a night that follows the `measured` ones, with three days of catching up."""
    by_day = {found.period_end: found for found in measured}
    counted = {d: DayHeader(1, d, 100, "") for d, found in by_day.items() if found.row_count}
    stored = StoredDays(
        baseline(USUAL), counted, dict.fromkeys(counted, USUAL), dict.fromkeys(counted, 100)
    )
    earlier = EarlierNights(min(by_day), max(by_day), max(by_day), by_day)
    survey = Survey({"c": ColumnType.TEXT}, {day(n): rows for n, rows in dict(rows_now).items()})
    return choose_days(model(**settings), day(tonight), LookBack(3, 3), stored, earlier, survey)


def test_an_ordinary_night_measures_only_itself():
    assert plan(3, [header(1), header(2)], {1: 100, 2: 100}) == DayPlan(
        day(3), [], [], set(), [], []
    )


def test_missed_days_are_caught_up_as_far_as_the_limit():
    chosen = plan(8, [header(1)], idle_days=[str(day(3))])
    assert (chosen.to_catch_up, chosen.too_old) == ([day(5), day(6), day(7)], [day(2), day(4)])


def test_a_failed_day_is_revisited():
    assert plan(4, [header(1), header(2, rows=None), header(3)]).to_revisit == [day(2)]


def test_late_rows_bring_back_every_window_that_holds_them():
    chosen = plan(9, list(map(header, range(5, 9))), {6: 130, 7: 100}, window_days=2)
    assert (chosen.changed, chosen.to_revisit) == ({day(6)}, [day(6), day(7)])


def test_purged_days_and_those_on_an_earlier_baseline_stay_as_they_were():
    assert plan(3, [header(1), header(2, baseline_id=7)], {1: 0, 2: 130}).to_revisit == []


def test_no_period_that_overlaps_the_baseline_is_chosen():
    assert plan(3, [header(0)], window_days=2).to_catch_up == [day(2)]
