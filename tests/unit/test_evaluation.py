import copy

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.problems import Failure
from psi_jobs.evaluation import failed_measurement
from tests.support.bank import day
from tests.support.builders import (
    baseline,
    counts,
    evaluated,
    levels,
    model,
    numbers,
    population,
    problem,
)

USUAL = {10: 300, 40: 400, 70: 300}


def test_the_worked_example_of_the_manual():
    measurement = evaluated(
        counts(x=numbers(USUAL)), counts(x=numbers({10: 250, 40: 450, 70: 300}))
    )
    (result,) = measurement.results
    assert (round(result.verdict.psi, 4), round(result.verdict.bound, 4)) == (0.0150, 0.0276)
    assert (result.verdict.status, measurement.problems) == ("stable", [])
    assert measurement.is_complete


def test_it_changes_nothing_that_it_is_given_and_repeats_exactly():
    before = baseline(counts(x=numbers(USUAL), c=levels(a=500, b=500)))
    days = [
        counts(x=numbers({10: 900, 200: 100}), c=levels(a=10 * n, z=1_000 - 10 * n)) for n in (1, 2)
    ]
    untouched = copy.deepcopy((before, days))
    assert evaluated(before, *days, window_days=2) == evaluated(before, *days, window_days=2)
    assert (before, days) == untouched


def test_a_window_is_the_sum_of_its_days():
    days = counts(c=levels(a=500)), counts(c=levels(b=500))
    measurement = evaluated(counts(c=levels(a=500, b=500)), *days, window_days=2)
    assert (measurement.rows, measurement.results[0].verdict.psi) == (1_000, 0)


def test_an_idle_day_is_evaluated_only_if_it_has_rows():
    usual = counts(x=numbers(USUAL))
    assert evaluated(usual, counts(), idle_days=["sunday"]) is None
    assert evaluated(usual, usual, idle_days=["sunday"]).is_complete


def test_an_unmeasured_feature_is_one_error_and_later_checks_skip_it():
    def with_segment(x):
        return counts(x=x, c=levels(a=1_000)) | {"r=1": population(x=x, c=levels(a=1_000))}

    columns = {"x": ColumnType.TEXT, "c": ColumnType.TEXT}
    measurement = evaluated(
        with_segment(numbers(USUAL)), with_segment(numbers({500: 1_000})), columns=columns
    )
    assert [(r.feature, r.segment, r.verdict.status) for r in measurement.results] == [
        ("x", "", "error"),
        ("c", "", "stable"),
        ("c", "r=1", "stable"),
    ]
    assert [found.key.kind for found in measurement.problems] == ["column_retyped"]
    assert not measurement.is_complete


def test_problems_are_listed_feature_by_feature():
    before, after = numbers(USUAL), numbers({500: 1_000})
    measurement = evaluated(counts(x=before, y=before), counts(x=after, y=after))
    assert [found.key[:2] for found in measurement.problems] == [
        ("out_of_range", "x"),
        ("cutoff", "x"),
        ("out_of_range", "y"),
        ("cutoff", "y"),
    ]


def test_a_failure_is_an_error_for_each_monitored_feature():
    frozen, timeout = baseline(counts(x=numbers(USUAL), y=numbers(USUAL))), problem(Failure.TIMEOUT)
    failed = failed_measurement(model(exclude=["y"]), frozen, day(1), timeout)
    assert [(r.feature, r.verdict.status, r.verdict.note) for r in failed.results] == [
        ("x", "error", timeout.message)
    ]
    assert (failed.rows, failed.is_complete) == (None, False)
