"""Days as conditions on the time column itself, so that indexes and partition pruning apply."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.warehouse.engines.base import Engine
from psi_jobs.warehouse.sql import Expression, Snippet, binary_search, integer

ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(?P<zone>Z|[+-][\d:]+)?)?")


@dataclass(frozen=True)
class DayFilter:
    """Builds the SQL that picks a period's rows, and that says which day each is from."""

    time: Expression
    midnight: Callable[[date], Expression]
    # Where `time` is computed from text, this filter on the bare column keeps the index in use.
    coarse: "DayFilter | None" = None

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


def keyed_during(
    engine: Engine, value: Expression, column_type: ColumnType, period: Period
) -> Expression | None:
    """Match a period's rows in every spelling of a day that such a column could have."""
    spellings = ["%Y%m%d"] if column_type.is_number else ["'%Y%m%d'", "'%Y-%m-%d'"]
    if engine.text_instant:  # there any column may hold any type
        spellings = ["%Y%m%d", "'%Y%m%d'", "'%Y-%m-%d'"]
    elif column_type is ColumnType.EMPTY:
        return None

    def spelt(pattern: str) -> DayFilter:
        return DayFilter(value, lambda day: sa.literal_column(day.strftime(pattern)))

    return sa.or_(*(spelt(pattern).during(period) for pattern in spellings))


def make_day_filter(
    engine: Engine,
    value: Expression,
    column_type: ColumnType,
    example: Callable[[], Any],
    timezone: str,
    stored_zone: str | None,
) -> DayFilter:
    """Choose the filter that suits the column's type or, for text and numbers, an `example` value.

    Raise ValueError, with advice, if the column does not say which day a row belongs to.
    """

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
    if re.fullmatch(r"(19|20)\d\d(0\d|1[0-2])[0-3]\d(\.0*)?", str(found)):
        return DayFilter(value, midnight_as("'{}'" if isinstance(found, str) else "{}", "%Y%m%d"))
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
        f"holds values shaped like {shape}. Use a date, a timestamp, or a key such as 20260301 or "
        "'2026-03-01'; convert anything else in a `query`."
    )
