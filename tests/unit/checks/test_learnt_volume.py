from calendar import monthrange

import numpy as np
import pytest

from tests.support.bank import day
from tests.support.builders import counts, levels
from tests.support.in_memory import rehearsed
from tests.support.weekly import is_weekend, learnt, nights


def measured(usual, tonight, last, noise=0.02, **settings):
    def day_of(rows_on):
        def counted(number):
            chance = np.random.default_rng(500 + number).lognormal(0, noise)
            return counts(c=levels(a=round(rows_on(number) * chance)))

        return counted

    return nights(learnt(day_of(usual)), map(day_of(tonight), range(1, last + 1)), **settings)


def flagged(*arguments, **settings):
    found = enumerate(measured(*arguments, **settings), 1)
    return [number for number, night in found if night.certain_problems]


def weekdays(number):
    return 4_000 if is_weekend(number) else 10_000


def times(factor, on, usual=weekdays):
    return lambda number: usual(number) * (factor if number == on else 1)


def days_to_month_end(number):
    return monthrange(day(number).year, day(number).month)[1] - day(number).day


def is_last_working_day(number):
    later = range(number + 1, number + 1 + days_to_month_end(number))
    return not is_weekend(number) and all(map(is_weekend, later))


@pytest.mark.parametrize(
    "is_peak",
    [lambda n: days_to_month_end(n) < 2, is_last_working_day, lambda n: day(n).day == 15],
)
def test_a_monthly_peak_that_the_baseline_has_is_usual_but_not_when_doubled(is_peak):
    def peaked(number):
        return weekdays(number) * (2.5 if is_peak(number) else 1)

    first = next(filter(is_peak, range(1, 30)))
    assert flagged(peaked, peaked, 120) == []
    assert flagged(peaked, times(2, first, peaked), 40) == [first]
    assert flagged(peaked, times(2.5, 10, peaked), 40) == [10]
    assert flagged(weekdays, peaked, first) == [first]


@pytest.mark.parametrize("on", range(8, 15))
@pytest.mark.parametrize(
    ("factor", "is_seen"), [(0.8, True), (0.93, False), (1.07, False), (1.22, True)]
)
def test_on_steady_data_a_fifth_is_seen(on, factor, is_seen):
    assert flagged(weekdays, times(factor, on), 15, noise=0.01) == [on] * is_seen


def test_noisy_days_widen_the_tolerance_but_not_to_a_doubling():
    assert len(flagged(weekdays, weekdays, 90, noise=0.1)) <= 1
    assert all(on in flagged(weekdays, times(2, on), on, noise=0.1) for on in range(8, 22))


def test_rows_that_are_all_there_twice_are_seen_whatever_the_tolerance():
    def day_of(number, copies=1):
        rows = np.random.default_rng(500 + number).poisson(np.arange(100, 130) * 3).tolist()
        return counts(c=levels(**{f"l{at}": copies * count for at, count in enumerate(rows)}))

    (night,) = nights(learnt(day_of), [day_of(1, copies=2)], volume_tolerance=5)
    assert night.problems[0].message.endswith("Every row seems to be there twice or more.")


def test_the_tolerance_can_be_set():
    assert flagged(weekdays, times(1.4, 3), 5, volume_tolerance=1.5) == []
    assert flagged(weekdays, times(1.08, 3), 5, noise=0, volume_tolerance=1.05) == [3]


def test_a_holiday_raises_nothing():
    assert flagged(weekdays, times(0.3, 3), 20, holidays=[str(day(3))]) == []


@pytest.mark.parametrize("days", [30, 60, 120, 240])
def test_a_slow_slide_to_half_is_reported_once(days):
    def sliding(number):
        return weekdays(number) * max(0.5, 1 - number / days / 2)

    (event,) = rehearsed(measured(weekdays, sliding, days + 60)).events
    assert (event.kind, event.alert.key.detail) == ("new", "slide")
    assert day(0.7 * days) < event.night <= day(days + 1)


def test_steady_growth_is_no_problem():
    assert flagged(weekdays, lambda number: weekdays(number) * 1.006**number, 120) == []
