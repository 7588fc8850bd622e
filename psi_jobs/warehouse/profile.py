"""A first look at a table, before it is configured or fitted. Nothing read here is stored."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import FIRST_PLAUSIBLE_DAY, Period
from psi_jobs.warehouse.count_levels import RowsByLevel
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.sql import column

SAMPLE_VALUES = 1_000_000
SAMPLE_ROWS = 20_000
# Without fillers such as 0 or 99991231.
_LIKELY_DAYS = Period(FIRST_PLAUSIBLE_DAY, date(2099, 12, 31))


class LevelProfile(NamedTuple):
    """The values of a categorical column, without the NULLs."""

    levels: Mapping[str, int]  # the rows of each that is common enough to be told apart
    rows: int
    examples: Sequence[str]  # some distinct values, even if none is that common


def days_spanned(source: Source) -> Period | None:
    name = source.find(source.settings.time_column, "time_column")
    is_spelt = source.columns[name].is_number or source.columns[name] is ColumnType.TEXT
    first, last = sa.func.min(column(name)), sa.func.max(column(name))
    ends = source.warehouse.rows(source.select(_LIKELY_DAYS if is_spelt else None, first, last))[0]
    return None if ends[0] is None else Period(*map(source.day_filter.day_of, ends))


def some_values(source: Source, names: list[str], period: Period) -> dict[str, list[Any]]:
    """Values from the first rows that the engine finds, without the NULLs."""
    most = min(SAMPLE_ROWS, SAMPLE_VALUES // len(names))
    rows = source.warehouse.rows(source.select(period, *map(column, names)).limit(most))
    return {n: [row[at] for row in rows if row[at] is not None] for at, n in enumerate(names)}


def profile_of(
    source: Source, name: str, holds: ColumnType, seen: RowsByLevel, period: Period | None
) -> LevelProfile:
    """If some of the rows in `seen` were too rare to tell apart, a few of those are read."""
    levels = {level: rows for level, rows in seen.levels.items() if level is not None}
    rows, examples = seen.rows - seen.levels.get(None, 0), set(levels)
    if sum(levels.values()) < rows:
        level = source.level(name, holds)
        query = source.rows_of(source.select(period, level).where(level.is_not(None)), name)
        found = source.warehouse.rows(query.limit(SAMPLE_ROWS))
        examples |= {source.sql.decoded(value) for (value,) in found}
    return LevelProfile(levels, rows, list(examples))
