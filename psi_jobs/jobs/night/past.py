"""Read from history what a night needs to know about the days and nights before it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date

from psi_jobs.causes import onset
from psi_jobs.checks import rare_flags, stale, volume
from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import WHOLE, Counts
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.problems import Scope
from psi_jobs.domain.signals import MONTH_DAYS, WEEK_DAYS
from psi_jobs.domain.usual import LearntFrom
from psi_jobs.history import days, measurements, nights, problems, results, usual
from psi_jobs.history.database import History
from psi_jobs.history.days import CountsOnDemand, DayHeader
from psi_jobs.history.measurements import MeasurementHeader

# How far before a period the signals, the checks and the search for an onset read counts.
CONTEXT_DAYS = max(MONTH_DAYS, rare_flags.POOLED_DAYS, onset.DAYS_NEEDED)
EVERY_FEATURE = "*"


@dataclass(frozen=True)
class StoredDays:
    """The counts that history has for a model's recent days."""

    baseline: Baseline
    headers: Mapping[date, DayHeader]  # of the days that were counted on this baseline's bins
    counts: Mapping[date, Counts]  # of those same days
    rows: Mapping[date, int]  # under any baseline
    baseline_days: Mapping[date, Counts] = field(default_factory=dict)  # those that are recent

    def lacks(self, day: date, features: Collection[str]) -> bool:
        """Say whether the day is absent, or was counted without one of these features."""
        if day not in self.headers:
            return True
        has_rows = self.headers[day].row_count > 0
        return has_rows and not set(features) <= self.counts[day][WHOLE].features.keys()


@dataclass(frozen=True)
class EarlierNights:
    """How far the nights before this one got, for one model."""

    first_day: date | None = None  # the day that its first night measured
    latest_day: date | None = None  # the day that its latest night measured, which may be tonight
    previous_day: date | None = None  # the day that its last night before tonight measured
    measured: Mapping[date, MeasurementHeader] = field(default_factory=dict)
    undated_rows: int | None = None  # on the last night before tonight that looked for them
    # For each measured period that raised something, the features that it was about.
    flagged: Mapping[Period, Collection[str]] = field(default_factory=dict)


def read_stored_days(
    history: History, model: Model, baseline: Baseline, ends: Period
) -> StoredDays:
    """Read what the periods ending in `ends` need, and the days that their checks look back on."""
    first = model.period(ends.start).start
    earlier_periods = model.calendar.last_steps(first - DAY, stale.EARLIER_PERIODS)
    reach = Period(min(first - CONTEXT_DAYS * DAY, earlier_periods.start), ends.end)
    headers = days.during(history, baseline, reach)
    rows = days.row_counts(
        history, model.name, Period(reach.start - volume.DAYS_NEEDED * DAY, ends.end)
    )
    baseline_days = _recent_baseline_days(history, baseline, model.calendar.step(ends.start).start)
    return StoredDays(baseline, headers, CountsOnDemand(history, headers), rows, baseline_days)


def _recent_baseline_days(history: History, baseline: Baseline, first: date) -> CountsOnDemand:
    ids: list[int] = []
    is_recent = baseline.period and baseline.period.end >= first - WEEK_DAYS * DAY
    if is_recent and baseline.usual.id and baseline.usual.source is LearntFrom.BASELINE:
        ids = usual.header_by_id(history, baseline.usual.id).day_ids[-WEEK_DAYS:]
    return CountsOnDemand(history, {header.day: header for header in days.by_id(history, ids)})


def read_earlier_nights(
    history: History, model: Model, night: date, ends: Period, first_recount: date
) -> EarlierNights:
    latest = nights.latest(history, model.name)
    previous = nights.latest(history, model.name, before=night)
    start = min(ends.start, previous.day) if previous else ends.start
    measured = measurements.headers(history, model.name, Period(start, ends.end - DAY))
    recent = [header for day, header in measured.items() if day >= first_recount]
    return EarlierNights(
        first_day=nights.first_day(history, model.name),
        latest_day=latest and latest.day,
        previous_day=previous and previous.day,
        measured=measured,
        flagged=_flagged(history, recent),
        undated_rows=nights.undated_rows_before(history, model.name, night),
    )


def _flagged(history: History, headers: list[MeasurementHeader]) -> dict[Period, set[str]]:
    """An empty name stands for the rows of each segment, and EVERY_FEATURE for them all."""
    periods = {header.period_end: header.period for header in headers}
    flagged: dict[Period, set[str]] = defaultdict(set)
    ends = {header.id: header.period_end for header in headers}
    with history.skipping_damage("A recent result"):
        for point in results.nightly_psi(history, ends, results.raising_alerts()):
            flagged[periods[point.day]].add(point.feature)
        for header in headers:
            for problem in problems.load(history, header.id):
                if problem.is_certain and problem.policy.hides_change:
                    flagged[header.period].add(problem.key.feature or EVERY_FEATURE)
                elif problem.is_certain and problem.policy.scope is Scope.VALUES:
                    flagged[header.period].add(problem.key.feature)
    return flagged
