"""Days as conditions on the time column itself, so that indexes and partition pruning apply."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, tzinfo
from decimal import Decimal
from enum import StrEnum, auto
from numbers import Real
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import DAY, Cadence, Period
from psi_jobs.warehouse.engines.base import Engine
from psi_jobs.warehouse.sql import Expression, Snippet, binary_search, integer

ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(?P<zone>Z|[+-][\d:]+)?)?")
DAY_KEY = re.compile(r"(19|20)\d\d(0\d|1[0-2])[0-3]\d(\.0*)?")
MONTH_KEY = re.compile(r"(19|20)\d\d-?(0[1-9]|1[0-2])(\.0*)?")
# 2026030114 is also a number of seconds, in 2034.
_HOUR_KEY = re.compile(r"20\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d(\.0*)?")
_EARLIEST_EPOCH = datetime(1990, 1, 1, tzinfo=UTC)


class TimeSpelling(StrEnum):
    """How a column of numbers or text says when."""

    DAY_KEY = auto()  # 20260301
    MONTH_KEY = auto()  # 202603 or '2026-03'
    ISO = auto()  # '2026-03-01', with or without a time
    EPOCH_SECONDS = auto()
    EPOCH_MILLISECONDS = auto()


_TICKS_A_SECOND = {TimeSpelling.EPOCH_SECONDS: 1, TimeSpelling.EPOCH_MILLISECONDS: 1_000}


class TimeSettings(NamedTuple):
    """The settings that say which day a time belongs to."""

    timezone: str
    stored_zone: str | None
    cadence: Cadence


def _written_day(value: Any) -> date:
    return date.fromisoformat(str(value).replace("-", "")[:8])


@dataclass(frozen=True)
class DayFilter:
    """Builds the SQL that picks a period's rows, and that says which day each is from."""

    time: Expression
    midnight: Callable[[date], Expression]
    # Where `time` is computed from text, this filter on the bare column keeps the index in use.
    coarse: DayFilter | None = None
    day_of: Callable[[Any], date] = _written_day  # for a fetched value; it may be a zone away

    def during(self, period: Period) -> Expression:
        start, end = self.midnight(period.start), self.midnight(period.end + DAY)
        condition = sa.and_(self.time >= start, self.time < end)
        if self.coarse:
            return (
                self.coarse.during(Period(period.start - 2 * DAY, period.end + 2 * DAY)) & condition
            )
        return condition

    def outside(self, period: Period) -> Expression:
        """Match the rows that have no time, or one beyond the period. An index can find those."""
        bare = self.coarse or self
        start, end = bare.midnight(period.start), bare.midnight(period.end + DAY)
        return sa.or_(bare.time.is_(None), bare.time < start, bare.time >= end)

    def day_number(self, period: Period) -> Expression:
        """Number the days from 0. Comparing with each midnight survives clock changes."""

        def is_by_end_of(day: int) -> Expression:
            return self.time < self.midnight(period.start + (day + 1) * DAY)

        return binary_search(period.length, is_by_end_of, integer)


def time_spelling(example: object) -> TimeSpelling | None:
    """Say what a value from a column of numbers or text looks like, if it is a time at all."""
    text = str(example)
    if DAY_KEY.fullmatch(text):
        return TimeSpelling.DAY_KEY
    if MONTH_KEY.fullmatch(text):
        return TimeSpelling.MONTH_KEY
    if isinstance(example, str):
        return TimeSpelling.ISO if ISO_TIME.fullmatch(example) else None
    if isinstance(example, Real | Decimal) and not _HOUR_KEY.fullmatch(text):
        for spelling, ticks in _TICKS_A_SECOND.items():
            if _is_likely_epoch(float(example) / ticks):
                return spelling
    return None


def _is_likely_epoch(seconds: float) -> bool:
    """Longer keys, such as 202603011430, and SAS's seconds since 1960, fall outside these years."""
    return _EARLIEST_EPOCH.timestamp() <= seconds < (datetime.now(UTC) + 366 * DAY).timestamp()


def keyed_during(
    engine: Engine,
    value: Expression,
    column_type: ColumnType,
    period: Period,
    settings: TimeSettings,
) -> Expression | None:
    """Match a period's rows in every spelling of a time that such a column could have."""
    holds_any_type = bool(engine.text_instant)
    if column_type is ColumnType.EMPTY and not holds_any_type:
        return None
    days, months, epochs = [], [], []
    if column_type.is_number or holds_any_type:
        days, months = ["%Y%m%d"], ["%Y%m"]
        epochs = [_by_epoch(value, ticks, settings.timezone) for ticks in _TICKS_A_SECOND.values()]
    if not column_type.is_number or holds_any_type:
        days, months = [*days, "'%Y%m%d'", "'%Y-%m-%d'"], [*months, "'%Y%m'", "'%Y-%m'"]
    ranges = [one.during(period) for one in (*(_by_day(value, key) for key in days), *epochs)]
    if settings.cadence == "monthly":
        whole_months = Period(period.start.replace(day=1), period.end)
        ranges += [_by_month(value, key).during(whole_months) for key in months]
    return sa.or_(*ranges)


def make_day_filter(
    engine: Engine,
    value: Expression,
    column_type: ColumnType,
    example: Callable[[], Any],
    settings: TimeSettings,
) -> DayFilter:
    """Choose the filter that suits the column's type or, for text and numbers, an `example` value.

    Raise ValueError, with advice, if the column does not say which day a row belongs to.
    """
    timezone, stored_zone, _ = settings

    def midnight_as(
        template: str, pattern: str, zone: tzinfo | None = None
    ) -> Callable[[date], Expression]:
        def midnight(day: date) -> Expression:
            moment = datetime.combine(day, time(), ZoneInfo(timezone))
            moment = moment.astimezone(zone) if zone else moment
            return sa.literal_column(template.format(moment.strftime(pattern)))

        return midnight

    day, second = "%Y-%m-%d", "%Y-%m-%d %H:%M:%S"
    zone = ZoneInfo(stored_zone) if stored_zone and stored_zone != timezone else None
    if not engine.text_instant:
        if column_type is ColumnType.DATE:
            return DayFilter(value, midnight_as(engine.date, day))
        if column_type is ColumnType.TIMESTAMP:
            return DayFilter(value, midnight_as(engine.timestamp, second, zone))
        if column_type is ColumnType.ZONED:
            return DayFilter(value, midnight_as(engine.zoned, second, UTC))

    found = example()
    if found is None:
        found = 20000101 if column_type.is_number else "2000-01-01"
    if (spelling := time_spelling(found)) and spelling is not TimeSpelling.ISO:
        return _by_digits(value, column_type, found, spelling, settings)
    match = ISO_TIME.fullmatch(found) if isinstance(found, str) else None
    # A date sorts before every time on that date, whatever separates the two.
    by_date = DayFilter(value, midnight_as("'{}'", day))
    if match and not (match["zone"] or (zone and match[1])):
        return by_date
    if match and engine.text_instant and re.fullmatch(r"Z?|[+-]\d\d:\d\d", match["zone"] or ""):
        midnight = midnight_as("'{}'", second, UTC if match["zone"] else zone)
        return DayFilter(Snippet(engine.text_instant, value), midnight, by_date)
    shape = re.sub(r"[^\W\d]", "x", re.sub(r"\d", "9", str(found)[:30]))
    raise ValueError(
        f"holds values shaped like {shape}. Use a date, a timestamp, a key such as 20260301 or "
        "'2026-03-01', or a number of seconds or milliseconds since 1970; convert anything else "
        "in a `query`."
    )


def _by_digits(
    value: Expression,
    holds: ColumnType,
    example: Any,
    spelling: TimeSpelling,
    settings: TimeSettings,
) -> DayFilter:
    spelt = "'{}'" if isinstance(example, str) else "{}"
    if spelling is TimeSpelling.DAY_KEY:
        return _by_day(value, spelt.format("%Y%m%d"))
    if spelling is TimeSpelling.MONTH_KEY:
        if settings.cadence != "monthly":
            raise ValueError(
                "holds months, such as 202603, which do not say a row's day. If the model scores "
                "once a month, set `cadence: monthly`."
            )
        return _by_month(value, spelt.format("%Y-%m" if "-" in str(example) else "%Y%m"))
    if holds is ColumnType.REAL:
        raise ValueError(
            "holds times since 1970 in single precision, which rounds some into another day. "
            "Store them as whole numbers or doubles."
        )
    return _by_epoch(value, _TICKS_A_SECOND[spelling], settings.timezone)


def _by_day(value: Expression, pattern: str) -> DayFilter:
    return DayFilter(value, lambda day: sa.literal_column(day.strftime(pattern)))


def _by_month(value: Expression, pattern: str) -> DayFilter:
    """A row is from its month's first day. So by any later midnight, that month has passed."""

    def midnight(day: date) -> Expression:
        month = day if day.day == 1 else day.replace(day=28) + 4 * DAY
        return sa.literal_column(month.strftime(pattern))

    def first_day(key: Any) -> date:
        return _written_day(str(key).replace("-", "")[:6] + "01")

    return DayFilter(value, midnight, day_of=first_day)


def _by_epoch(value: Expression, ticks: int, timezone: str) -> DayFilter:
    zone = ZoneInfo(timezone)
    return DayFilter(
        value,
        lambda day: integer(int(datetime.combine(day, time(), zone).timestamp()) * ticks),
        day_of=lambda epoch: datetime.fromtimestamp(int(epoch) // ticks, zone).date(),
    )
