import re
from dataclasses import replace

import numpy as np
import pytest

from psi_jobs.domain.counts import WHOLE, add_counts
from psi_jobs.domain.method import Rules
from psi_jobs.domain.usual import LearntFrom
from psi_jobs.learning import learn_usual
from psi_jobs.stats.judge import judge
from tests.support.bank import day
from tests.support.builders import baseline, counts, levels
from tests.support.weekly import is_weekend, learnt, nights, steady, weekly, with_share


def frozen(share_on, **options):
    return learnt(lambda number: with_share(share_on(number)), **options)


def verdicts(before, share_on, last, **settings):
    days = [with_share(share_on(number)) for number in range(1, last + 1)]
    measured = nights(before, days, **settings)
    return {(m.day - day(0)).days: m.results[0].verdict for m in measured}


def signals(*arguments, **settings):
    """The level and the rule of each night that has a signal."""
    found = verdicts(*arguments, **settings).items()
    return {number: (v.signal.level, v.signal.rule) for number, v in found if v.signal_level}


def psi_between(before, after):
    return judge(None, before[WHOLE].features["c"], after[WHOLE].features["c"], Rules()).psi


def test_the_limits_are_what_a_validator_gets_by_hand():
    shares = [weekly(number) for number in range(-90, 1)]

    def against_the_rest(first, length):
        inside, rest = shares[first : first + length], shares[:first] + shares[first + length :]
        sides = (add_counts(map(with_share, side)) for side in (rest, inside))
        return psi_between(*sides)

    limits = frozen(weekly).usual.of("c", WHOLE)
    assert limits.day == pytest.approx(
        4 * np.quantile([against_the_rest(n, 1) for n in range(91)], 0.9)
    )
    assert limits.week == pytest.approx(
        3 * np.quantile([against_the_rest(n, 7) for n in range(85)], 0.9)
    )
    assert (limits.days, limits.set_aside) == (91, [])


@pytest.mark.parametrize(("days", "has_limit"), [(6, False), (7, True), (27, True)])
def test_a_short_baseline(days, has_limit):
    before = frozen(weekly, days=days)
    limits = before.usual.of("c", WHOLE)
    assert (limits.day > 0, limits.week) == (has_limit, limits.day / 4)
    assert not signals(frozen(steady, days=days), lambda n: steady(n) + 0.09, 10)


def test_a_weekend_that_the_baseline_has_too_keeps_its_status_and_raises_nothing():
    found = verdicts(frozen(weekly), weekly, 35)
    assert {n for n, v in found.items() if v.status == "warning"} == set(filter(is_weekend, found))
    assert not any(verdict.signal_level for verdict in found.values())
    assert re.fullmatch(
        r"PSI 0\.1\d tonight; ordinary days reach 0\.6\d\.", found[7].signal.sentence
    )


def test_every_breach_is_a_signal_where_policy_says_so():
    weekends = dict.fromkeys((1, 7, 8), ("warning", "breach"))
    assert signals(frozen(weekly), weekly, 8, alert_on="breach") == weekends
    assert signals(frozen(weekly), weekly, 8, overrides={"C": {"alert_on": "breach"}}) == weekends
    assert not signals(
        frozen(weekly), weekly, 8, alert_on="breach", overrides={"c": {"alert_on": "unusual"}}
    )


def test_one_bad_night_does_not_echo():
    assert signals(frozen(steady), lambda n: 0.99 if n == 30 else steady(n), 45) == {
        30: ("critical", "period")
    }


def test_a_change_that_one_noisy_night_hides_is_found_by_the_week():
    found = signals(frozen(weekly), lambda n: weekly(n) + 0.18, 8)
    assert found == dict.fromkeys((7, 8), ("warning", "week"))


def test_a_small_lasting_shift_is_early():
    found = verdicts(frozen(steady), lambda n: steady(n) + 0.08, 7)
    assert [verdict.signal_level for verdict in found.values()] == [None] * 6 + ["early"]
    assert (found[7].status, found[7].raises_alert) == ("stable", False)
    assert not signals(frozen(steady), lambda n: steady(n) + 0.05, 14)


def test_a_bin_that_was_never_so_full_is_a_signal_in_a_noisy_feature():
    def day_of(number, new=0):
        b = round(20_000 * weekly(number))
        return counts(c=levels(a=20_000 - b - new, b=b, missing=100 + new))

    (measured,) = nights(learnt(day_of), [day_of(2, new=1_800)])
    signal = measured.results[0].verdict.signal
    assert (signal.level, signal.rule) == ("critical", "bin")
    assert signal.sentence.endswith("one bin holds 9.5% of the rows; ordinary days reach 5.5%.")


@pytest.mark.parametrize("broken", [(-40,), (-70, -20), tuple(range(-50, -38))])
def test_a_fault_in_the_baseline_is_set_aside_and_its_repeat_is_seen_at_once(broken):
    before = frozen(lambda n: 0.95 if n in broken else steady(n))
    assert before.usual.of("c", WHOLE).set_aside == list(map(day, broken))
    assert signals(before, lambda n: 0.95 if n == 9 else steady(n), 20) == {
        9: ("critical", "period")
    }


def test_a_fault_too_mild_to_set_aside_cannot_hide_its_repeat_for_long():
    before = frozen(lambda n: steady(n) + 0.22 * (-40 < n < -20))
    found = signals(before, lambda n: steady(n) + 0.22, 22)
    assert found == dict.fromkeys((21, 22), ("warning", "month"))


def test_a_monthly_spike_in_a_noisy_feature_is_usual():
    def with_rent(number):
        return 0.9 if day(number).day == 4 else weekly(number)

    before = frozen(with_rent)
    assert verdicts(before, with_rent, 4)[4].status == "critical"
    assert not signals(before, with_rent, 40)


def test_a_holiday_raises_nothing_alone_and_still_counts_in_the_week():
    def on_day_3(share):
        return lambda n: share if n == 3 else steady(n)

    found = verdicts(frozen(steady), on_day_3(0.6), 3, holidays=[str(day(3))])
    assert (found[3].status, found[3].signal[:2]) == ("critical", (None, "holiday"))
    assert signals(frozen(steady), on_day_3(1), 10, holidays=[str(day(3))]) == dict.fromkeys(
        (7, 8, 9), ("early", "week")
    )


def test_with_a_window_the_period_takes_the_nights_place():
    before = frozen(weekly, window_days=2)
    assert verdicts(before, weekly, 8, window_days=2)[8].signal[:3] == (None, "usual", 2)
    before = frozen(weekly, window_days=7)
    found = signals(before, lambda n: weekly(n) + 0.2 * (n > 7), 14, window_days=7)
    assert (found[11], found[14]) == (("early", "period"), ("warning", "period"))


def test_nothing_learnt_excuses_a_window_of_four_weeks():
    before = frozen(lambda n: steady(n) + 0.4 * (n > -30), window_days=28)
    assert signals(before, lambda n: steady(n) + 0.32, 28, window_days=28) == {
        28: ("warning", "period")
    }


def test_nights_teach_the_weekends_but_never_a_lasting_breach():
    def from_nights(share_on):
        undated = baseline(with_share(0.38))
        days = {day(number): with_share(share_on(number)) for number in range(-27, 1)}
        return replace(undated, usual=learn_usual(undated, days, LearntFrom.NIGHTS, 1))

    assert not signals(from_nights(weekly), weekly, 14)
    assert len(signals(from_nights(lambda n: 0.38 + 0.2 * (n > -14)), lambda _: 0.58, 3)) == 3


def test_a_segment_has_its_own_limits_and_no_early_signal():
    def day_of(number, shift=0.0):
        north, south = with_share(weekly(number))[WHOLE], with_share(steady(number) + shift)[WHOLE]
        return add_counts([{WHOLE: north, "r=north": north}, {WHOLE: south, "r=south": south}])

    def by_segment(shift):
        last = nights(learnt(day_of), [day_of(number, shift) for number in range(1, 8)])[-1]
        return {r.segment: (r.verdict.status, r.verdict.signal_level) for r in last.results[1:]}

    assert by_segment(0.1) == {"r=north": ("warning", None), "r=south": ("stable", None)}
    assert by_segment(0.2) == {"r=north": ("warning", None), "r=south": ("warning", "warning")}
