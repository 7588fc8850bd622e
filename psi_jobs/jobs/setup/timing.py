"""Propose a model's time column, cadence and baseline from when its table has rows."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby, pairwise
from statistics import median_high
from typing import NamedTuple

from psi_jobs.domain.calendar import Calendar
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import DAY, Cadence, Period
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, UsageError
from psi_jobs.screening.column_names import has_word
from psi_jobs.warehouse.counting import rows_by_day
from psi_jobs.warehouse.day_filter import TimeSpelling, time_spelling
from psi_jobs.warehouse.layouts import with_settings
from psi_jobs.warehouse.peek import first_time
from psi_jobs.warehouse.profile import days_spanned
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.sql import column

BASELINE_STEPS = {"daily": 90, "weekly": 13, "monthly": 12}  # days, weeks or months, at most
DAYS_LOOKED_AT = 400
SNAPSHOT_DAYS = 3  # a load may run past midnight, or over a weekend
# The days from one snapshot to the next, which weekends and holidays move about.
_USUAL_GAPS: dict[Cadence, range] = {"weekly": range(4, 11), "monthly": range(24, 39)}
_TIMES_SAMPLED = 1_000
_TIME_HINTS = (
    *("scored", "event", "run", "business", "as of", "period", "snapshot"),
    *("date", "dt", "ds", "day", "time", "timestamp|ts|epoch|created", "week|month|yyyymm|ym"),
)
_NOT_EVENT_TIME = "birth|dob|opened|onboard\\w*|expir\\w*|updated|modified|loaded|last"
_TIME_TYPES = (ColumnType.DATE, ColumnType.TIMESTAMP, ColumnType.ZONED)
_KEY_TYPES = (ColumnType.TEXT, ColumnType.INTEGER, ColumnType.DOUBLE)


class Timing(NamedTuple):
    """When a table has rows, and the periods that `init` suggests for it."""

    time_column: str
    other_times: list[str]
    calendar: Calendar
    span: Period  # its last day is the one to run first
    baseline: Period

    def of(self, source: Source) -> Source:
        return _timed(source, self.time_column, self.calendar.cadence)


def propose_timing(
    untimed: Source, time_column: str | None, cadence: Cadence | None, yesterday: date
) -> Timing:
    times = _time_columns(untimed)
    if not (time_column or times):
        raise UsageError(
            f"No column of {untimed.settings.table} looks like a time. Name one with --time-column."
        )
    name = untimed.find(time_column or times[0], "time_column")
    if not cadence and _holds_months(untimed, name):
        cadence = "monthly"
    source = _timed(untimed, name, cadence or "daily")
    span = days_spanned(source)
    if span is None or span.start > yesterday:
        raise _too_few(Calendar(cadence or "daily"))
    opening = Period(span.start, min(span.end, yesterday, span.start + DAYS_LOOKED_AT * DAY))
    scored = _days_with_rows(source, opening) or [span.start]
    calendar = Calendar(cadence or cadence_of(scored))
    if calendar.is_daily:
        span = Period(span.start, min(span.end, yesterday))
        calendar, baseline = _daily(span, scored)
    else:
        span = _whole_periods(source, calendar, span, yesterday)
        baseline = _first_periods(calendar, span, scored)
    return Timing(name, [other for other in times if other != name], calendar, span, baseline)


def cadence_of(scored: Sequence[date]) -> Cadence:
    """Recognise snapshots, although some may be missing and a few may have been run again."""
    for cadence, usual_gap in _USUAL_GAPS.items():
        periods = [list(days) for _, days in groupby(scored, Calendar(cadence).step)]
        snapshots = sum((days[-1] - days[0]).days < SNAPSHOT_DAYS for days in periods)
        on_time = [(new[0] - old[-1]).days in usual_gap for old, new in pairwise(periods)]
        if on_time and snapshots >= 0.75 * len(periods) and 3 * sum(on_time) >= len(on_time):
            return cadence
    return "daily"


def _daily(span: Period, scored: Sequence[date]) -> tuple[Calendar, Period]:
    if span.length < 2:
        raise _too_few(Calendar())
    gaps = [(later - earlier).days for earlier, later in pairwise(scored)]
    window = min(median_high(gaps or [1]), 31)
    days = max(1, min(BASELINE_STEPS["daily"], (span.length - window) * 2 // 3))
    return Calendar("daily", window), Period(span.start, span.start + (days - 1) * DAY)


def _whole_periods(source: Source, calendar: Calendar, span: Period, yesterday: date) -> Period:
    """Return the weeks or months from the first with rows to the last with rows that has ended."""
    first, end = calendar.step(span.start), min(span.end, calendar.last_end(yesterday))
    if first.end < end < span.end:
        closing = Period(max(span.start, end - DAYS_LOOKED_AT * DAY), end)
        end = max(_days_with_rows(source, closing), default=first.end)
    if end <= first.end:
        raise _too_few(calendar)
    return Period(first.start, calendar.step(end).end)


def _first_periods(calendar: Calendar, span: Period, scored: Sequence[date]) -> Period:
    ends = calendar.ends(span)
    count = max(1, min(BASELINE_STEPS[calendar.cadence], (len(ends) - 1) * 2 // 3))
    last_with_rows = max((day for day in scored if day <= ends[count - 1]), default=span.start)
    return Period(span.start, calendar.step(last_with_rows).end)


def _too_few(calendar: Calendar) -> UsageError:
    return UsageError(
        f"The table needs rows for two complete {calendar.noun}s: a baseline, and a "
        f"{calendar.noun} to check."
    )


def _days_with_rows(source: Source, period: Period) -> list[date]:
    return [day for day, rows in rows_by_day(source, period).items() if rows]


def _time_columns(untimed: Source) -> list[str]:
    """List them likeliest first. Text and numbers count only if they are named like a time."""

    def hint(name: str) -> int:
        hits = (at for at, word in enumerate(_TIME_HINTS) if has_word(name, word))
        return next(hits, len(_TIME_HINTS))

    typed = [name for name, holds in untimed.columns.items() if holds in _TIME_TYPES]
    keys = [
        name
        for name, holds in untimed.columns.items()
        if holds in _KEY_TYPES and hint(name) < len(_TIME_HINTS) and _holds_times(untimed, name)
    ]
    usable = [name for name in (*typed, *keys) if _is_usable(_timed(untimed, name, "monthly"))]
    return sorted(
        usable, key=lambda n: (has_word(n, _NOT_EVENT_TIME), _holds_months(untimed, n), hint(n))
    )


def _holds_times(untimed: Source, name: str) -> bool:
    """One amount can look like a month or an epoch, so for those a sample must agree."""
    rows = untimed.select(None)
    spelling = time_spelling(first_time(untimed.warehouse, rows, name, untimed.columns[name]))
    if spelling in (None, TimeSpelling.DAY_KEY, TimeSpelling.ISO):
        return spelling is not None
    sample = rows.add_columns(column(name)).where(column(name).is_not(None)).limit(_TIMES_SAMPLED)
    values = [value for (value,) in untimed.warehouse.rows(sample) if value not in (0, -1, "")]
    return sum(time_spelling(value) is spelling for value in values) >= 0.9 * len(values)


def _holds_months(untimed: Source, name: str) -> bool:
    as_daily, as_monthly = _timed(untimed, name, "daily"), _timed(untimed, name, "monthly")
    return not _is_usable(as_daily) and _is_usable(as_monthly)


def _timed(source: Source, name: str, cadence: Cadence) -> Source:
    return with_settings(source, source.settings._replace(time_column=name, cadence=cadence))


def _is_usable(source: Source) -> bool:
    try:
        return bool(source.day_filter)
    except PsiError as error:
        if error.kind is not Failure.USAGE:
            raise
        return False
