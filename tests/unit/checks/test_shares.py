import pytest

from tests.support.bank import day
from tests.support.builders import counts, levels, numbers, population
from tests.support.weekly import is_weekend, learnt, nights


def states(before, days, kind, **settings):
    """For each night that has such a problem: whether it is raised, usual, or could be chance."""
    return {
        number: "raised" if problem.is_certain else "usual" if problem.is_usual else "chance"
        for number, measured in enumerate(nights(before, days, **settings), 1)
        for problem in measured.problems
        if problem.key.kind == kind
    }


def scores(number, factor=1.0):
    """The share beyond the cut-off is 4% on weekdays, and 1.5% at weekends."""
    high = round(factor * (300 if is_weekend(number) else 800))
    return counts(score=numbers({10: 6_000, 40: 8_000, 70: 6_000 - high, 90: high}))


def test_a_cutoff_that_falls_every_weekend_is_usual_unless_every_breach_alerts():
    days = list(map(scores, range(1, 9)))
    assert states(learnt(scores), days, "cutoff") == dict.fromkeys((1, 7, 8), "usual")
    assert states(learnt(scores), days, "cutoff", alert_on="breach") == dict.fromkeys(
        (1, 7, 8), "raised"
    )


def test_an_emptied_share_is_seen_at_once_and_a_halved_one_within_a_week():
    assert states(learnt(scores), [scores(1, 0)], "cutoff") == {1: "raised"}
    halved = nights(learnt(scores), [scores(number, 0.5) for number in range(1, 8)], score="score")
    assert [len(measured.certain_problems) for measured in halved] == [0] * 6 + [1]
    assert (
        halved[-1]
        .problems[0]
        .message.startswith(
            "Over the last 7 days: The share at or above 90 fell from 3.3% to 1.6% of rows: "
            "about 330 fewer"
        )
    )


def test_one_holiday_raises_no_cutoff():
    assert states(learnt(scores), [scores(1, 0)], "cutoff", holidays=[str(day(1))]) == {1: "usual"}


def flags(number, is_fed=True):
    raised = 200 if is_fed and not is_weekend(number) else 0
    return counts(flag=levels(no=10_000 - raised, yes=raised))


def test_a_flag_that_rests_at_weekends_is_missed_only_when_it_stays_quiet():
    assert set(states(learnt(flags), map(flags, range(1, 15)), "rare_flag").values()) == {"usual"}
    dead = states(
        learnt(flags), [flags(number, number < 9) for number in range(1, 15)], "rare_flag"
    )
    assert dead[14] == "raised"


@pytest.mark.parametrize(
    ("swing", "outside", "expected"),
    [(0, 400, "raised"), (900, 400, "usual"), (900, 1_200, "raised")],
)
def test_a_range_may_be_passed_a_little_if_its_end_swells_on_ordinary_days(
    swing, outside, expected
):
    def day_of(number, beyond=0):
        top = 1_000 + swing * (number % 5 == 0)
        return counts(x=numbers({10: 6_000, 40: 14_000 - top - beyond, 95: top, 500: beyond}))

    assert states(learnt(day_of), [day_of(1, outside)], "out_of_range") == {1: expected}
    lasting = states(learnt(day_of), [day_of(n, outside) for n in range(1, 8)], "out_of_range")
    assert lasting[7] == "raised"


def test_a_segment_that_rests_at_weekends_is_missed_on_a_weekday():
    def day_of(number, has_firms=True):
        firms = (
            {"kind=firm": population(c=levels(a=500))}
            if has_firms and not is_weekend(number)
            else {}
        )
        return (
            counts(c=levels(a=1_000 + 500 * len(firms)))
            | {"kind=person": population(c=levels(a=1_000))}
            | firms
        )

    found = states(learnt(day_of), [day_of(1), day_of(2), day_of(3, False)], "vanished_segment")
    assert found == {1: "usual", 3: "raised"}


def test_no_rows_at_all_are_usual_where_ordinary_days_have_next_to_none():
    def day_of(number, on_weekends=1):
        high = on_weekends if is_weekend(number) else 200
        return counts(score=numbers({10: 2_000, 70: 3_000 - high, 90: high}))

    assert states(learnt(day_of), [day_of(1, on_weekends=0)], "cutoff") == {1: "usual"}
