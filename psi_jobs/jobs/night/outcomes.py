"""Count the outcomes of the days that have matured, and store them.

Nothing that goes wrong here may stop the night's PSI.
"""

import logging
from collections.abc import Collection
from dataclasses import replace
from datetime import date

from psi_jobs.checks.columns import match_columns
from psi_jobs.checks.evidence import ObservedOutcomes
from psi_jobs.checks.outcomes import Kinds
from psi_jobs.config.model import Model, Outcome
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.names import find_name
from psi_jobs.domain.outcomes import NO_OUTCOMES, OutcomeBaseline, OutcomeCounts, add_outcomes
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.domain.problems import Failure
from psi_jobs.domain.signals import MONTH_DAYS
from psi_jobs.domain.usual import LearntFrom
from psi_jobs.errors import PsiError
from psi_jobs.evaluation import outcome_window
from psi_jobs.history import measurements, outcomes, problems
from psi_jobs.history.database import History
from psi_jobs.history.outcomes import OutcomeSeries
from psi_jobs.jobs.baseline.population import features_in
from psi_jobs.jobs.night.count import CountedDays
from psi_jobs.jobs.sources import baseline_source
from psi_jobs.phrases import suggestion
from psi_jobs.stats.outcomes import LEAST_CASES
from psi_jobs.warehouse.count_outcomes import count_outcomes
from psi_jobs.warehouse.source import Source

log = logging.getLogger(__name__)


def with_outcomes(
    project: Project,
    model: Model,
    history: History,
    source: Source,
    counted: CountedDays,
    ends: Collection[date],
    recount: bool,
) -> CountedDays:
    """Add what the periods that end on `ends` need. With `recount`, stored days are read again."""
    if not (model.outcome and model.score and ends):
        return counted
    countable = match_columns(model, counted.baseline, counted.columns).countable
    if not (name := find_name(model.score, countable)):
        return counted  # the score has a problem of its own
    try:
        column = outcome_column(model.outcome, source, countable[name])
        series = OutcomeSeries(
            counted.baseline.id, name, column.casefold(), model.outcome.matures_days
        )
        reference = NO_OUTCOMES
        if outcome_window(model, counted.baseline, reference, max(ends)):
            reference = _outcome_baseline(project, model, history, source, counted.baseline, series)
        windows = (outcome_window(model, counted.baseline, reference, end) for end in ends)
        needed = {day for window in windows if window for day in window.days()}
        span = Period(min(needed, default=date.max), max(needed, default=date.min))
        days = outcomes.days_during(history, series, span)
        for part in consecutive(needed if recount else needed - days.keys(), len(needed)):
            log.info("%s: counting the outcomes of %s", model.name, part)
            fresh = count_outcomes(source, countable[name], column, part)
            changed = {
                day: counts
                for day, counts in fresh.items()
                if day not in days or _is_changed(days[day].counts, counts)
            }
            with history.transaction():
                days |= outcomes.add_days(history, series, changed)
    except PsiError as error:
        return replace(counted, outcomes=ObservedOutcomes({}, NO_OUTCOMES, failure=str(error)))
    return replace(counted, outcomes=ObservedOutcomes(days, reference))


def had_outcome_problem(history: History, model: Model) -> bool:
    """If so, its days are counted again, as someone may have mended them."""
    last = measurements.latest_with_rows(history, model.name) if model.outcome else None
    found = problems.load(history, last.id) if last else []
    return any(problem.is_certain and isinstance(problem.key.kind, Kinds) for problem in found)


def outcome_column(outcome: Outcome, source: Source, score: Feature) -> str:
    """Return the column as the warehouse spells it, or say why outcomes cannot be counted."""
    column = find_name(outcome.column, source.columns)
    if column is None:
        why = f"There is no column {outcome.column!r}. {suggestion(outcome.column, source.columns)}"
    elif not (score.bins or score.is_numeric):
        why = f"The score, {score.name}, is categorical. Give its levels numbers in a `query`."
    else:
        return column
    raise PsiError(Failure.CONFIGURATION, why)


def _outcome_baseline(
    project: Project,
    model: Model,
    history: History,
    live: Source,
    baseline: Baseline,
    series: OutcomeSeries,
) -> OutcomeBaseline:
    """Use the baseline's own outcomes if it has any, and else the first days that matured."""
    stored = outcomes.latest_baseline(history, series)
    if stored and stored.days:
        return stored
    if stored:
        source = LearntFrom.NIGHTS
        first_days = outcomes.days_during(history, series, Period(date.min, date.max))
        days = {day: one.counts for day, one in first_days.items()}
        if len(days) < MONTH_DAYS or not _has_enough(days):
            return stored
    else:
        source, days = LearntFrom.BASELINE, _count_baseline(project, model, live, baseline, series)
        if not _has_enough(days):
            source, days = LearntFrom.NOTHING, {}  # stored too, so that no later night scans again
    with history.transaction():
        return outcomes.add_baseline(history, series, source, days)


def _is_changed(stored: OutcomeCounts, fresh: OutcomeCounts) -> bool:
    """A day that has lost most of its rows was purged, and keeps its counts."""
    return fresh != stored and 2 * fresh.cases >= stored.cases


def _has_enough(days: dict[date, OutcomeCounts]) -> bool:
    return bool(days) and sum(add_outcomes(days.values()).yes) >= LEAST_CASES


def _count_baseline(
    project: Project, model: Model, live: Source, baseline: Baseline, series: OutcomeSeries
) -> dict[date, OutcomeCounts]:
    if not model.baseline.has_rows:
        return {}
    log.info("%s: counting the baseline's outcomes", model.name)
    types = {series.score: baseline.features[series.score].type}
    try:
        with baseline_source(project, model, live, types) as source:
            column = find_name(series.outcome_column, source.columns)
            score = features_in(source, baseline, types).get(series.score)
            return (
                count_outcomes(source, score, column, baseline.period) if column and score else {}
            )
    except PsiError as error:
        if error.kind.policy.is_transient:
            raise
        log.warning("%s: the baseline's outcomes cannot be counted. %s", model.name, error)
        return {}
