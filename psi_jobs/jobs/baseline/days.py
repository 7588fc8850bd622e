"""A baseline's days, which show how much ordinary days differ."""

import logging
from collections.abc import Iterable, Mapping
from datetime import date

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import WHOLE, Counts, LevelCounts, add_counts
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.domain.usual import LEAST_DAYS
from psi_jobs.jobs.baseline.population import adds_up, features_in, monitored_types
from psi_jobs.jobs.sources import baseline_source
from psi_jobs.warehouse.counting import count_days, days_a_scan, rows_by_day
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.wanted import Counting

log = logging.getLogger(__name__)
MOST_DAYS, FEWEST_DAYS_KEPT = 364, 28
MOST_RESULTS = 1_000_000  # days × segments × features, which bounds memory and history


def count_baseline_days(
    project: Project, model: Model, live: Source, baseline: Baseline
) -> dict[date, Counts]:
    """Return the counts of the baseline's last days that have rows.

    There are none if it has too few, or if the warehouse no longer has the rows that were frozen.
    """
    if baseline.fitted_days is not None:
        return baseline.fitted_days
    period = baseline.period
    kept = days_to_keep(period, len(baseline.counts) * len(baseline.features))
    if period is None or kept is None:
        return {}
    # The stored daily rows can spare a query. A day older than those may have had rows.
    if baseline.daily_rows and are_too_few(baseline.daily_rows.get(day, 1) for day in kept.days()):
        return {}
    with baseline_source(project, model, live, monitored_types(model, baseline)) as source:
        if are_too_few(rows_by_day(source, kept).values()):
            return {}
        features = features_in(source, baseline, monitored_types(model, baseline))
        log.info("%s: counting the baseline's days, to learn what is usual", model.name)
        total: Counts = {}
        days: dict[date, Counts] = {}
        for part in consecutive(period.days(), days_a_scan(baseline)):
            counted = count_days(source, Counting.on(baseline, features), part)
            total = add_counts([total, *counted.values()])
            days |= to_learn_from(counted, kept)
    if not adds_up(baseline, total):
        log.warning("%s: the baseline's rows no longer give its stored counts", model.name)
        return {}
    return days


def days_to_keep(period: Period | None, results_a_day: int) -> Period | None:
    if period is None or period.length < LEAST_DAYS:
        return None
    days = max(MOST_RESULTS // results_a_day // 7 * 7, FEWEST_DAYS_KEPT)
    return Period.ending(period.end, min(period.length, MOST_DAYS, days))


def are_too_few(daily_rows: Iterable[int]) -> bool:
    return sum(map(bool, daily_rows)) < LEAST_DAYS


def to_learn_from(days: Mapping[date, Counts], kept: Period) -> dict[date, Counts]:
    """Learning needs no names, and a level that is common on one day alone may be a customer."""
    useful = {day: days[day] for day in sorted(days) if day >= kept.start and days[day][WHOLE].rows}
    for counts in useful.values():
        for segment in counts.values():
            for feature in segment.features.values():
                if isinstance(feature, LevelCounts):
                    feature.names = {}
    return useful
