import math
from datetime import date

import numpy as np
import pytest

from psi_jobs.domain.bins import NumericBins
from psi_jobs.domain.calendar import Calendar
from psi_jobs.domain.outcomes import OutcomeBaseline, OutcomeBasis, OutcomeCounts
from psi_jobs.domain.periods import DAY
from psi_jobs.domain.usual import LearntFrom
from psi_jobs.stats.cells import count_values
from psi_jobs.stats.outcomes import matured_days, review_outcomes
from psi_jobs.stats.performance import performance, ranking

BINS = NumericBins((2, 3), cutoffs=((3, None),))
FIRST = date(2026, 1, 1)


def outcomes(yes, no, unknown=(), bins=BINS, missing=0):
    """The cases with a score of 1, of 2, and so on."""

    def cells(rows):
        scores = np.repeat(np.arange(1.0, len(rows) + 1), np.array(rows, int))
        return count_values(np.append(scores, [np.nan] * missing), bins.cuts)

    return OutcomeCounts(cells(yes), cells(no), cells(unknown))


def falls(baseline_days, days, bins=BINS):
    before = {FIRST + at * DAY: counts for at, counts in enumerate(baseline_days)}
    after = {FIRST + (400 + at) * DAY: counts for at, counts in enumerate(days)}
    basis = OutcomeBasis("score", "daily", 0.001, [], 1)
    review = review_outcomes(bins, after, OutcomeBaseline(LearntFrom.BASELINE, before), basis)
    return {fall.name: fall for fall in review.falls}


def test_conversion_gini_and_ks_worked_by_hand():
    found = performance(BINS, outcomes((10, 20, 70), (500, 300, 200), (1_000, 80, 20)))
    assert [band.conversion for band in found.bands] == [10 / 510, 20 / 320, 70 / 270, None]
    assert found.cutoffs == [("at or above 3", 290, 270, 70)]
    assert found.not_investigated == 0.5
    # AUC = 0.1 × 0.25 + 0.2 × (0.5 + 0.15) + 0.7 × (0.8 + 0.1) = 0.785
    assert found.gini == pytest.approx(0.57)
    # Up to the second band are 30% of the yeses, and 80% of the noes.
    assert found.ks == pytest.approx(0.5)


def test_the_area_and_its_error_are_those_of_hanley_and_mcneil():
    """Their 109 CT images, in Radiology 143 (1982), have an area of 0.893 ± 0.032."""
    bins = NumericBins((2, 3, 4, 5))
    gini = ranking(bins, outcomes((3, 2, 2, 11, 33), (33, 6, 6, 11, 2), bins=bins)).gini
    assert (gini.value + 1) / 2 == pytest.approx(0.893, abs=0.0005)
    assert math.sqrt(gini.variance) / 2 == pytest.approx(0.032, abs=0.002)


def test_cases_in_one_band_have_no_gini():
    found = performance(BINS, outcomes((0, 0, 70), (0, 0, 200), (1_000, 800, 0)))
    assert (found.gini, found.ks, found.cutoffs[0].conversion) == (None, None, 70 / 270)


def test_missing_scores_have_a_band_but_no_rank():
    found = performance(BINS, outcomes((10, 20, 70), (500, 300, 200), missing=50))
    assert found.bands[-1] == ("missing", 150, 100, 50)
    assert found.gini == pytest.approx(0.57)


def test_the_lowest_usual_conversion_worked_by_hand():
    before, after = outcomes((0, 0, 250), (0, 0, 750)), outcomes((0, 0, 100), (0, 0, 900))
    fall = falls([before], [after])["Conversion at or above 3"]
    # Two figures are judged, so z = 3.4808, and 0.25 − z × √(2 × 0.25 × 0.75 / 1,000) = 0.1826.
    assert (fall.before, fall.after, fall.floor) == (0.25, 0.1, pytest.approx(0.1826, abs=1e-4))


@pytest.mark.parametrize("order", [1, -1])
def test_a_score_that_is_turned_round_has_fallen_whichever_way_it_ran(order):
    yes, no = (10, 20, 70)[::order], (500, 300, 200)[::order]
    assert falls([outcomes(yes, no)], [outcomes(yes, no)]) == {}
    gini = falls([outcomes(yes, no)], [outcomes(yes[::-1], no[::-1])])["Gini"]
    assert (gini.before, gini.after) == pytest.approx((0.57, -0.57))


def test_without_a_cutoff_the_riskiest_band_that_has_cases_is_watched():
    bins = NumericBins((2, 3, 100))
    before = outcomes((100, 100, 250), (900, 900, 750), bins=bins)
    after = outcomes((100, 100, 150), (900, 900, 850), bins=bins)
    assert "Conversion in the riskiest band (3 to < 100)" in falls([before], [after], bins)


def test_weeks_that_differ_excuse_a_fall_of_up_to_a_third():
    def week(converted):
        return [outcomes((0, 0, converted), (0, 0, 1_000 - converted))] * 7

    steady, uneven = week(250) * 4, [*week(150), *week(350)] * 2
    assert falls(steady, week(170))
    assert not falls(uneven, week(170))
    assert falls(uneven, week(160))


def test_chance_and_uneven_weeks_seldom_look_like_a_fall():
    random, rates = np.random.default_rng(3), np.array([0.02, 0.08, 0.25])

    def weeks(count):
        for swing in random.lognormal(0, 0.15, count):
            for _ in range(7):
                yes = random.binomial([60, 30, 20], rates * swing)
                yield outcomes(yes, [60, 30, 20] - yes)

    assert sum(bool(falls(list(weeks(13)), list(weeks(4)))) for _ in range(100)) <= 1


@pytest.mark.parametrize(
    ("cadence", "end", "days"),
    [
        ("daily", "2026-03-31", "2026-02-02 to 2026-03-01"),
        ("daily", "2026-01-31", "2026-01-01"),
        ("daily", "2026-01-30", "None"),
        ("weekly", "2026-04-05", "2026-02-02 to 2026-03-01"),
        ("monthly", "2026-02-28", "None"),
        ("monthly", "2026-03-31", "2026-01-01 to 2026-02-28"),  # January was two days short before
        ("monthly", "2026-04-30", "2026-03-01 to 2026-03-31"),
    ],
)
def test_only_days_that_have_matured_and_follow_the_baseline_are_judged(cadence, end, days):
    found = matured_days(Calendar(cadence), 30, date.fromisoformat(end), after=FIRST - DAY)
    assert str(found) == days
