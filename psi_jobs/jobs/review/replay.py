"""Work out what other settings would have raised and mailed over history. Nothing is changed."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby
from typing import NamedTuple

from psi_jobs.alerts.audience import Audience
from psi_jobs.alerts.rehearsal import Rehearsal
from psi_jobs.channels import configured_channels
from psi_jobs.checks import columns, undated
from psi_jobs.checks.evidence import Observations
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.config.trial import TriedSettings, with_settings
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import WHOLE, Counts
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import DAY, Period, consecutive
from psi_jobs.domain.problems import Failure, Problem
from psi_jobs.domain.signals import MONTH_DAYS
from psi_jobs.domain.usual import LearntFrom
from psi_jobs.errors import UsageError
from psi_jobs.evaluation import evaluate_period, with_outcomes_of
from psi_jobs.history import baselines, days, measurements, results
from psi_jobs.history.database import History
from psi_jobs.history.measurements import MeasurementHeader
from psi_jobs.history.opening import open_history
from psi_jobs.jobs.baseline.days import count_baseline_days
from psi_jobs.jobs.baseline.definition import reasons_to_refit
from psi_jobs.jobs.baseline.usual import usual_from_history
from psi_jobs.jobs.baseline.versions import fit_unstored
from psi_jobs.jobs.dates import overlaps_baseline
from psi_jobs.jobs.night.count import scan_days
from psi_jobs.jobs.night.past import CONTEXT_DAYS, read_stored_days
from psi_jobs.jobs.sources import model_source
from psi_jobs.learning import learn_usual
from psi_jobs.phrases import suggestion
from psi_jobs.warehouse.counting import days_a_scan

log = logging.getLogger(__name__)

Headers = Mapping[date, MeasurementHeader]


class Replay(NamedTuple):
    """The same nights as they were stored, and under the settings that were tried."""

    as_stored: Rehearsal
    as_tried: Rehearsal
    audiences: Sequence[Audience]


def replay(
    project: Project,
    models: list[Model],
    period: Period,
    tried: TriedSettings,
    online: Callable[[], Project],
) -> Replay:
    """`online` loads the project with the warehouse's logins, which only other bins need."""
    tried.check()
    audiences = [channel.audience(models) for channel in configured_channels(project)]
    audiences = audiences or [Audience({"a reader": [model.name for model in models]})]
    done = Replay(Rehearsal(), Rehearsal(), audiences)
    with open_history(project, create=False) as history:
        having = _with_the_feature(history, models, tried.feature)
        for model in models:
            applies = model.name in having
            changed = with_settings(model, tried) if applies else model
            headers = measurements.headers(history, model.name, period)
            log.info("%s: replaying %d nights", model.name, len(headers))
            for header in headers.values():
                stored = _as_stored(history, header, done.as_stored)
                _observe(done.as_stored, model, stored)
                if not applies:
                    _observe(done.as_tried, model, stored)
            if not (applies and headers):
                continue
            if _needs_other_bins(project, history, model, changed):
                connected = online()
                changed = with_settings(connected.model(model.name), tried)
                again = _from_the_warehouse(connected, changed, history, headers)
            else:
                again = _from_history(changed, history, headers)
            for measurement in again:
                _observe(done.as_tried, changed, measurement)
    return done


def _observe(rehearsal: Rehearsal, model: Model, measurement: Measurement) -> None:
    rehearsal.observe(measurement, model.calendar.first_night(measurement.day), model.calendar)


def _with_the_feature(history: History, models: list[Model], feature: str | None) -> set[str]:
    """Return the names of the models that have the feature, or of them all if none is named."""
    if feature is None:
        return {model.name for model in models}
    latest = (baselines.latest(history, model.name) for model in models)
    features = {baseline.model: list(baseline.features) for baseline in latest if baseline}
    having = {model for model, names in features.items() if find_name(feature, names)}
    if not having:
        known = sorted({name for names in features.values() for name in names})
        raise UsageError(f"There is no feature {feature!r}. {suggestion(feature, known)}")
    return having


def _as_stored(history: History, header: MeasurementHeader, rehearsal: Rehearsal) -> Measurement:
    """Skip the results that neither raise an alert nor could resolve one."""
    wanted = results.raising_alerts() | results.of_features(rehearsal.open_features(header.model))
    return measurements.load(history, header, wanted, with_bins=False)


def _needs_other_bins(project: Project, history: History, model: Model, changed: Model) -> bool:
    latest = baselines.latest(history, model.name)
    if latest is None:
        return False
    before, after = (set(reasons_to_refit(project, one, latest)) for one in (model, changed))
    return bool(after - before)


def _from_history(model: Model, history: History, headers: Headers) -> Iterator[Measurement]:
    """Evaluate the stored counts again, each night against the baseline that it had."""
    for baseline_id, run in groupby(headers, lambda day: headers[day].baseline_id):
        nights = list(run)
        if baseline_id is None:
            yield from (measurements.load(history, headers[day]) for day in nights)
            continue
        baseline = baselines.by_id(history, baseline_id)
        usual, day_ids = usual_from_history(
            history, baseline, model.calendar.period_days, nights[-1]
        )
        learnt = replace(baseline, usual=usual)
        # Limits that come from the nights were not yet there on the first of those.
        from_nights = days.by_id(history, day_ids if usual.source is LearntFrom.NIGHTS else ())
        too_soon = sorted(header.day for header in from_nights)[:MONTH_DAYS]
        step = days_a_scan(baseline)
        for part in (nights[at : at + step] for at in range(0, len(nights), step)):
            stored = read_stored_days(history, model, baseline, Period(part[0], part[-1]))
            observed = Observations(stored.counts, stored.rows, baseline_days=stored.baseline_days)
            for day in part:
                as_it_was = baseline if day in too_soon else learnt
                yield from _evaluated(model, as_it_was, observed, history, headers[day])


def _from_the_warehouse(
    project: Project, model: Model, history: History, headers: Headers
) -> Iterator[Measurement]:
    """Fit a baseline in memory, and count the nights on its bins."""
    first, last = min(headers), max(headers)
    with model_source(project, model) as source:
        baseline = fit_unstored(project, model, source, last)
        its_days = count_baseline_days(project, model, source, baseline)
        usual = learn_usual(baseline, its_days, LearntFrom.BASELINE, model.calendar.period_days)
        baseline = replace(baseline, usual=usual)
        rows = days.row_counts(history, model.name, Period(date.min, last))
        counts: dict[date, Counts] = {}
        for part in consecutive(
            Period(model.period(first).start, last).days(), days_a_scan(baseline)
        ):
            log.info("%s: counting %s", model.name, part)
            features = columns.match_columns(model, baseline, source.features(part)).countable
            oldest = model.period(part.start).start - CONTEXT_DAYS * DAY
            counts = {day: kept for day, kept in counts.items() if day >= oldest}
            counts |= scan_days(source, baseline, features, part).counts
            rows |= {day: counts[day][WHOLE].rows for day in part.days()}
            for day in filter(headers.__contains__, part.days()):
                yield from _evaluated(
                    model, baseline, Observations(counts, rows), history, headers[day]
                )


def _evaluated(
    model: Model,
    baseline: Baseline,
    observed: Observations,
    history: History,
    header: MeasurementHeader,
) -> Iterator[Measurement]:
    """Yield the night again, unless it is idle or its period has days that were never counted."""
    if header.row_count is None:
        yield measurements.load(history, header, with_bins=False)
        return
    period = model.period(header.period_end)
    if period.end != header.period_end:  # another cadence is being tried
        return
    if overlaps_baseline(model, period) or any(day not in observed.counts for day in period.days()):
        return
    if again := evaluate_period(model, baseline, observed, period.end):
        stored = measurements.load(history, header, results.of_features([]), with_bins=False)
        kept = [
            problem
            for problem in filter(_is_of_that_night, stored.problems)
            if not problem.key.feature or model.monitors(problem.key.feature)
        ]
        found = [problem for problem in again.problems if not _is_of_that_night(problem)]
        again = replace(again, problems=[*kept, *found])
        yield with_outcomes_of(stored, again) if model.outcome else again


def _is_of_that_night(problem: Problem) -> bool:
    """Counts cannot show again which columns and undated rows there were, or how the job failed."""
    return isinstance(problem.key.kind, columns.Kinds | undated.Kinds | Failure)
