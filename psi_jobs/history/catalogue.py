"""Tables of things that repeat every night. Each is stored once, and referred to by its number.

Numbers start at 1 for each baseline. Whoever adds entries holds that model's lock.
"""

from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import Any, cast

import sqlalchemy as sa

from psi_jobs.history.database import History, Record, select_record

VALUES_A_QUERY = 5_000  # well under the number of parameters that either database allows


def find_entries(
    history: History,
    record: type[Record],
    column: sa.ColumnClause[Any],
    baseline_id: int,
    values: Iterable[Any],
) -> Iterator[Record]:
    """Yield the baseline's entries that have one of these values in the column."""
    table, remaining = cast(sa.Table, column.table), iter(values)
    query = select_record(record, table).where(table.c.baseline_id == baseline_id)
    while some := list(islice(remaining, VALUES_A_QUERY)):
        yield from history.records(record, query.where(column.in_(some)))


def unused_numbers(history: History, table: sa.Table, baseline_id: int) -> Iterator[int]:
    last = sa.select(sa.func.max(table.c.number)).where(table.c.baseline_id == baseline_id)
    yield from count((history.scalar(last) or 0) + 1)
