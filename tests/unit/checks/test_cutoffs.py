import pytest

from tests.support.builders import counts, evaluated, found, numbers


def scores(high, rows=100_000):
    return counts(score=numbers({70: rows - high, 90: high}))


@pytest.mark.parametrize(("high", "problems"), [(4_500, 1), (4_499, 0), (2_001, 0), (2_000, 1)])
def test_a_factor_of_one_and_a_half_either_way(high, problems):
    assert len(found(evaluated(scores(3_000), scores(high)), "cutoff")) == problems


def test_a_scores_cutoff_is_also_given_in_alerts_a_day():
    days = scores(6_000), scores(6_000)
    assert found(evaluated(scores(3_000), *days, score="score", window_days=2), "cutoff") == [
        (
            "The share at or above 90 rose from 3% to 6% of rows: about 3,000 more alerts a day.",
            True,
        )
    ]


def test_a_change_within_noise_is_not_certain():
    ((_, is_certain),) = found(evaluated(scores(3, 100), scores(6, 100)), "cutoff")
    assert not is_certain
