"""Step 1: choose the days to measure. A period goes by its last day."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, Self

from psi_jobs.checks.columns import match_columns
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import agrees_with
from psi_jobs.domain.periods import DAY, Period, consecutive
from psi_jobs.jobs.dates import overlaps_baseline
from psi_jobs.jobs.night.count import scan_days
from psi_jobs.jobs.night.past import CONTEXT_DAYS, EVERY_FEATURE, EarlierNights, StoredDays
from psi_jobs.warehouse.counting import days_a_scan, rows_by_day
from psi_jobs.warehouse.source import Source

PERIODS_CAUGHT_UP = 3


class LookBack(NamedTuple):
    """How many days before tonight a run may make up, and may check for late rows."""

    catch_up_days: int = 0
    recount_days: int = 0

    @classmethod
    def of(cls, project: Project, model: Model, day: date) -> Self:
        """A weekly or monthly model looks back by whole periods, and at least by a few."""

        def reaching(days: int, periods: int) -> int:
            if model.calendar.is_daily or not days:
                return days
            first = min(day - days * DAY, model.calendar.last_steps(day, 1 + periods).start)
            return (day - model.period(first).start).days

        return cls(
            reaching(project.catch_up_days, PERIODS_CAUGHT_UP), reaching(project.recount_days, 1)
        )

    def days_up_to(self, day: date) -> Period:
        return Period(day - max(self) * DAY, day)


class Survey(NamedTuple):
    """A first look at the warehouse, before any values are counted."""

    columns: Mapping[str, ColumnType]  # what could be a feature
    recent_rows: Mapping[date, int]  # what the stored days that may have late rows have now
    mended: Collection[date] = ()  # recent days that raised something, and now have other values


@dataclass(frozen=True)
class DayPlan:
    """The periods that a night will measure, and the days that it will count again."""

    tonight: date | None  # None if the latest week or month is done already
    to_catch_up: Sequence[date] = ()  # those since the last night that ran
    to_revisit: Sequence[date] = ()  # earlier ones that failed, or that hold a changed day
    changed: Collection[date] = ()  # stored days whose rows are now different
    context: Collection[date] = ()  # earlier days that tonight is judged beside, and history lacks
    too_old: Sequence[date] = ()  # missed, and too long ago to catch up

    @property
    def new_ends(self) -> list[date]:
        """The last days of the periods that the alerts have not seen yet, oldest first."""
        return [*self.to_catch_up, *filter(None, [self.tonight])]


def survey_warehouse(
    source: Source,
    model: Model,
    day: date,
    look_back: LookBack,
    stored: StoredDays,
    earlier: EarlierNights,
) -> Survey:
    recent = Period.ending(day - DAY, look_back.recount_days).days()
    counted = [recent_day for recent_day in recent if recent_day in stored.headers]
    rows = rows_by_day(source, Period(counted[0], counted[-1])) if counted else {}
    first = min([day, *_since_last_night(model, earlier, day, look_back)])
    last = model.calendar.last_end(day)
    columns = source.features(Period(model.calendar.step(min(first, last)).start, last))
    same_rows = {d for d in counted if rows[d] and rows[d] == stored.headers[d].row_count}
    return Survey(columns, rows, _mended_days(source, model, stored, earlier, columns, same_rows))


def _mended_days(
    source: Source,
    model: Model,
    stored: StoredDays,
    earlier: EarlierNights,
    columns: Mapping[str, ColumnType],
    candidates: set[date],
) -> set[date]:
    """An UPDATE leaves the number of rows as it was, so what was flagged is counted again."""
    days = candidates & {day for period in earlier.flagged for day in period.days()}
    if not days:
        return set()
    names = set().union(*earlier.flagged.values())
    countable = match_columns(model, stored.baseline, columns).countable
    features = {n: f for n, f in countable.items() if n in names or EVERY_FEATURE in names}
    return {
        day
        for part in consecutive(days, days_a_scan(stored.baseline))
        for day, counts in scan_days(source, stored.baseline, features, part).counts.items()
        if not agrees_with(stored.counts[day], counts)
    }


def choose_days(
    model: Model,
    day: date,
    look_back: LookBack,
    stored: StoredDays,
    earlier: EarlierNights,
    survey: Survey,
) -> DayPlan:
    """Decide what tonight measures besides `day`, from what history and the survey show."""
    # A day that has no rows now was purged, and keeps its counts.
    changed = {*survey.mended} | {
        recent_day
        for recent_day, rows in survey.recent_rows.items()
        if rows and recent_day in stored.headers and rows != stored.headers[recent_day].row_count
    }
    countable = match_columns(model, stored.baseline, survey.columns).countable
    recent = Period.ending(day - DAY, look_back.catch_up_days)
    unfinished = {
        end
        for end in model.calendar.ends(recent)
        if _is_unfinished(model, end, stored, earlier, countable)
    }
    to_catch_up = _since_last_night(model, earlier, day, look_back)
    to_revisit = unfinished | _periods_holding(model, changed, stored, earlier)
    return DayPlan(
        tonight=day,
        to_catch_up=to_catch_up,
        to_revisit=_measurable(model, to_revisit - {*to_catch_up, day}),
        changed=changed,
        context=[*_context_lacking(stored, day), *_period_before_lacking(model, stored, day)],
        too_old=_measurable(model, _never_measured(model, earlier, before=recent.start)),
    )


def _context_lacking(stored: StoredDays, day: date) -> list[date]:
    """Without them, a new version of the baseline would silence the pooled signals for weeks."""
    in_baseline = stored.baseline.period
    return [
        earlier
        for earlier in Period.ending(day - DAY, CONTEXT_DAYS).days()
        if earlier in stored.rows and earlier not in stored.headers
        if not (in_baseline and in_baseline.start <= earlier <= in_baseline.end)
    ]


def _period_before_lacking(model: Model, stored: StoredDays, day: date) -> list[date]:
    """A week or month may be a copy of the one before, even if that is the baseline's last."""
    if model.calendar.is_daily:
        return []
    before = model.period(model.period(day).start - DAY).days()
    known = {*stored.rows, *stored.baseline.daily_rows}
    return [d for d in before if d not in stored.headers] if known.issuperset(before) else []


def _measurable(model: Model, ends: Iterable[date]) -> list[date]:
    return sorted(end for end in ends if not overlaps_baseline(model, model.period(end)))


def _since_last_night(
    model: Model, earlier: EarlierNights, day: date, look_back: LookBack
) -> list[date]:
    recent = model.calendar.ends(Period.ending(day - DAY, look_back.catch_up_days))
    return _measurable(model, (d for d in recent if earlier.latest_day and d > earlier.latest_day))


def _is_unfinished(
    model: Model, end: date, stored: StoredDays, earlier: EarlierNights, countable: Collection[str]
) -> bool:
    """Say whether a period was due and never counted, or lacks a feature that can now be read."""
    header = earlier.measured.get(end)
    if header is None or header.row_count is None:
        was_due = earlier.first_day is not None and end >= earlier.first_day
        return was_due and not (model.is_idle(end) and end in stored.rows)
    is_on_this_baseline = header.baseline_id == stored.baseline.id
    return is_on_this_baseline and not header.is_complete and stored.lacks(end, countable)


def _periods_holding(
    model: Model, changed: Collection[date], stored: StoredDays, earlier: EarlierNights
) -> set[date]:
    """Find the periods that have a changed day. Those on an earlier baseline stay as they were."""
    on_this_baseline = {
        end for end, header in earlier.measured.items() if header.baseline_id == stored.baseline.id
    }
    ends = {model.period(day).end for day in changed}
    holding = {end + later * DAY for end in ends for later in range(model.window_days)}
    # An idle day had no measurement, but now that it has rows it needs one.
    return (holding & on_this_baseline) | set(filter(model.is_idle, ends))


def _never_measured(model: Model, earlier: EarlierNights, before: date) -> list[date]:
    if earlier.previous_day is None:
        return []
    gap = model.calendar.ends(Period(earlier.previous_day + DAY, before - DAY))
    return [day for day in gap if day not in earlier.measured and not model.is_idle(day)]
