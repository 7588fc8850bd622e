"""Stored outcomes, read again: by month for the pack, and from the start for an audit."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby

from psi_jobs.checks.columns import match_columns
from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.calendar import Calendar
from psi_jobs.domain.names import find_name
from psi_jobs.domain.outcomes import NO_OUTCOMES, OutcomeReview, add_outcomes
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.evaluation import outcome_window
from psi_jobs.history import baselines, measurements, outcomes, results
from psi_jobs.history.database import History
from psi_jobs.report.outcomes import OutcomeView
from psi_jobs.stats.outcomes import is_reversed_in, review_outcomes
from psi_jobs.stats.performance import performance
from psi_jobs.warehouse.count_outcomes import count_outcomes
from psi_jobs.warehouse.source import Source

MONTHS_SHOWN = 12


def _last_review(history: History, model: str, period: Period) -> OutcomeReview | None:
    header = measurements.last_with_outcomes(history, model, period)
    return header and measurements.load(history, header, results.of_features([]), False).outcomes


def outcomes_by_month(history: History, model: str, period: Period) -> OutcomeView | None:
    """Return the period's last review, with the months that had matured by then on its bands."""
    review = _last_review(history, model, period)
    if review is None:
        return None
    series, compared_with = outcomes.baseline_by_id(history, review.basis.baseline_id)
    bins = baselines.by_id(history, series.baseline_id).features[series.score].bins
    assert bins
    before = compared_with.days.values()
    is_reversed = bool(before) and is_reversed_in(bins, add_outcomes(before))
    year = Calendar("monthly").last_steps(review.period.end, MONTHS_SHOWN)
    days = outcomes.days_during(history, series, Period(year.start, review.period.end))
    months = {}
    for _, run in groupby(days, Period.month_of):
        of_month = list(run)
        counts = add_outcomes(days[day].counts for day in of_month)
        months[Period(of_month[0], of_month[-1])] = performance(bins, counts, is_reversed)
    return OutcomeView(review, months)


def review_again(history: History, baseline: Baseline, stored: OutcomeReview) -> OutcomeReview:
    """Work out a review afresh, from the stored counts that it names."""
    basis, bins = stored.basis, baseline.features[stored.basis.score].bins
    assert bins
    days = {day: one.counts for day, one in outcomes.days_by_id(history, basis.day_ids).items()}
    _, compared_with = outcomes.baseline_by_id(history, basis.baseline_id)
    return review_outcomes(bins, days, compared_with, basis)


def recount_outcomes(
    model: Model, history: History, source: Source, baseline: Baseline, period: Period
) -> Iterator[tuple[date, str]]:
    """Yield each day that was judged in the period, and now has other outcomes."""
    column = model.outcome and find_name(model.outcome.column, source.columns)
    countable = match_columns(model, baseline, source.features(period)).countable
    score = find_name(model.score or "", countable)
    if not (model.outcome and column and score):
        return
    series = outcomes.OutcomeSeries(
        baseline.id, score, column.casefold(), model.outcome.matures_days
    )
    first, last = (outcome_window(model, baseline, NO_OUTCOMES, end) for end in period)
    span = Period(first.start if first else date.min, last.end if last else date.min)
    days = outcomes.days_during(history, series, span)
    for part in consecutive(days, len(days)):
        for day, fresh in count_outcomes(source, countable[score], column, part).items():
            if fresh != days[day].counts:
                yield day, "the warehouse now gives other outcomes"
