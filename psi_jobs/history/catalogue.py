"""Tables of things that repeat every night. Each is stored once, and referred to by its number.

Numbers start at 1 for each baseline. Whoever adds entries holds that model's lock.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple, cast

import sqlalchemy as sa

from psi_jobs.history.database import History, select_record


def find_entries[Record: NamedTuple](
    history: History,
    record: type[Record],
    column: sa.ColumnClause[Any],
    baseline_id: int,
    values: list[Any],
) -> list[Record]:
    """Return the baseline's entries that have one of these values in the column."""
    table = cast(sa.Table, column.table)
    query = select_record(record, table).where(table.c.baseline_id == baseline_id)
    return history.records(record, query.where(history.is_among(column, values))) if values else []


def unused_numbers(history: History, table: sa.Table, baseline_id: int) -> Iterator[int]:
    last = sa.select(sa.func.max(table.c.number)).where(table.c.baseline_id == baseline_id)
    yield from count((history.scalar(last) or 0) + 1)
