"""A first look at a table, for proposing a configuration."""

from datetime import date
from typing import Any

import sqlalchemy as sa

from psi_jobs.domain.periods import Period
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.sql import column

SAMPLE_VALUES = 1_000_000
SAMPLE_ROWS = 20_000


def days_spanned(source: Source) -> Period | None:
    time = column(source.find(source.settings.time_column, "time_column"))
    ends = source.warehouse.rows(source.select(None, sa.func.min(time), sa.func.max(time)))[0]
    if ends[0] is None:
        return None
    return Period(*(date.fromisoformat(str(end).replace("-", "")[:8]) for end in ends))


def some_values(source: Source, names: list[str], period: Period) -> dict[str, list[Any]]:
    """Values from the first rows that the engine finds, without the NULLs."""
    most = min(SAMPLE_ROWS, SAMPLE_VALUES // len(names))
    rows = source.warehouse.rows(source.select(period, *map(column, names)).limit(most))
    return {n: [row[at] for row in rows if row[at] is not None] for at, n in enumerate(names)}
