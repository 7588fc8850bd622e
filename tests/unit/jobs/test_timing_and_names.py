from datetime import date, timedelta

import pytest

from psi_jobs.jobs.setup.timing import cadence_of
from psi_jobs.screening.column_names import names_a_score, names_an_outcome, names_only_a_score


def days(text):
    return [date.fromisoformat(f"2026-{one}") for one in text.split()]


def every(step, count, weekdays=range(7)):
    dates = (date(2026, 1, 2) + timedelta(step * number) for number in range(count))
    return [one for one in dates if one.weekday() in weekdays]


@pytest.mark.parametrize(
    ("scored", "cadence"),
    [
        (days("01-01 02-01"), "monthly"),
        (days("01-31 02-28 03-31 04-30"), "monthly"),
        (days("01-30 02-27 03-31 04-30 05-29"), "monthly"),  # last working days
        (days("01-01 02-01 05-01 08-01"), "monthly"),  # most are missing
        (days("01-01 01-02 02-01 02-02 03-01 03-17 04-01"), "monthly"),  # long loads, and a rerun
        (every(7, 2), "weekly"),
        (days("03-20 03-27 04-02 04-10 05-01"), "weekly"),  # Good Friday, and a gap
        (days("01-04 01-05"), "daily"),  # Sunday and Monday are in two weeks
        (days("01-31 02-01"), "daily"),
        (every(1, 60, weekdays=range(5)), "daily"),
        (every(1, 60, weekdays=(0, 3)), "daily"),
        (every(14, 12), "daily"),
        (days("03-31 06-30 09-30"), "daily"),
        (days("03-31"), "daily"),
    ],
)
def test_cadence(scored, cadence):
    assert cadence_of(scored) == cadence


def test_names_of_outcomes():
    outcomes = ["y", "Y_TRUE", "is_sar", "isFraud", "sar_filed", "Is Laundering", "label", "target"]
    others = ["y_pred", "is_alert", "is_pep", "prior_sar", "has_sar", "sar_90d", "flag", "_1"]
    assert list(filter(names_an_outcome, outcomes + others)) == outcomes


def test_names_of_scores():
    own, others = ["score", "y_pred_proba", "RiskScore", "yhat"], ["credit_score", "pep_match_prob"]
    names = [*own, *others, "product", "probation", "y"]
    assert list(filter(names_a_score, names)) == own + others
    assert list(filter(names_only_a_score, names)) == own
