import pytest

from psi_jobs.stats.volume import usual_rows
from tests.support.bank import day
from tests.support.builders import counts, evaluated, found, levels

FACTOR = " The tolerance is a factor of 2."


def rows(number):
    return counts(c=levels(a=number)) if number else counts()


@pytest.mark.parametrize(
    ("usual", "tonight", "expected"),
    [
        (1_000, 500, []),
        (1_000, 2_000, []),
        (1_000, 499, [(f"499 rows on 2026-02-02: 50% of the usual 1,000 a day.{FACTOR}", True)]),
        (
            1_000,
            3_000,
            [(f"3,000 rows on 2026-02-02: 3.0 times the usual 1,000 a day.{FACTOR}", True)],
        ),
        (9, 4, [(f"4 rows on 2026-02-02: 44% of the usual 9 a day.{FACTOR}", False)]),
    ],
)
def test_with_no_days_to_learn_from_it_is_half_or_twice_the_usual(usual, tonight, expected):
    assert found(evaluated(rows(1_000), rows(usual), rows(tonight)), "volume") == expected


def test_recent_weeks_take_over_from_the_baseline_after_three():
    baseline = {day(-6): 100, day(-13): 100, day(-20): 100, day(-5): 9_999}
    recent = {day(1): 300, day(8): 300}
    assert usual_rows(day(15), recent, baseline) == (200, "on Sundays")
    assert usual_rows(day(22), recent | {day(15): 300}, baseline) == (300, "on recent Sundays")
    assert usual_rows(day(1), {}, {}) is None


def test_a_window_reports_an_empty_last_day_only_if_most_days_have_rows():
    def is_reported(*days):
        return bool(found(evaluated(rows(99), *map(rows, days), window_days=4), "no_data"))

    assert (is_reported(9, 9, 9, 0), is_reported(9, 0, 0, 0)) == (True, False)
    assert is_reported(0, 0, 0, 0)
