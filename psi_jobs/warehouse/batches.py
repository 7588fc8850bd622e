"""Read a query's rows as NumPy columns, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from psi_jobs.stats.fit import Values
from psi_jobs.warehouse.sql import Query, Snippet

if TYPE_CHECKING:
    from psi_jobs.warehouse.connection import Warehouse

VALUES_A_BATCH = 250_000


class KeyColumn(NamedTuple):
    """A column to group by: its distinct values, and each row's position among them."""

    codes: NDArray[Any]
    values: list[Any]


class Batch(NamedTuple):
    """Some of a query's rows, as columns."""

    rows: int
    keys: list[KeyColumn]
    values: list[Values]  # NULL is NaN


def batches_from_rows(warehouse: Warehouse, query: Query, keys: int) -> Iterator[Batch]:
    with warehouse.result(query, is_large=True) as result:
        # The driver is faster, but SQLAlchemy has taken the first row of a cursor on a server.
        reader = result if result.dialect.supports_server_side_cursors else result.cursor
        while rows := reader.fetchmany(VALUES_A_BATCH // len(query.selected_columns)):
            key_columns = [_key_column([row[at] for row in rows]) for at in range(keys)]
            table = np.array([row[keys:] for row in rows] if keys else rows, dtype=np.float64)
            yield Batch(len(rows), key_columns, list(np.ascontiguousarray(table.T)))


def read_columns(warehouse: Warehouse, query: Query) -> list[Values]:
    """Read whole columns of doubles. It is for the caller to limit the rows."""
    pieces: list[list[Values]] = [[np.empty(0)] for _ in query.selected_columns]
    for read in warehouse.engine.column_pieces(warehouse, query):
        for of_column, values in zip(pieces, read, strict=True):
            of_column.append(values)
    read = []  # so that the last batch's memory is freed with the rest
    columns = []
    while pieces:  # each column's pieces are freed as soon as they are joined
        columns.append(np.concatenate(pieces.pop(0), dtype=np.float64))
    return columns


def joined_columns(
    warehouse: Warehouse,
    query: Query,
    join_values: str,
    split_by: str | None = None,
    cursor_options: Mapping[str, Any] | None = None,
) -> Iterator[list[Values]]:
    """Fetch each column as one long value, which is many times as fast as fetching rows.

    `join_values` is an aggregate that joins a column's doubles, big-endian, into bytes or hex.
    `split_by` is an integer that splits the rows into several such values.
    """
    width = len(query.selected_columns)
    piece = [sa.literal_column(split_by, sa.Integer).label("piece")] if split_by else []
    rows = sa.select(*query.subquery("psi_read").c, *piece).subquery("psi_pieces")
    joined = (Snippet(join_values, column) for column in list(rows.c)[:width])
    statement = warehouse.render(
        sa.select(*joined).select_from(rows).group_by(*list(rows.c)[width:])
    )
    with warehouse.guarded() as driver, closing(driver.cursor()) as cursor:
        cursor.execute(statement, **(cursor_options or {}))
        for row in iter(cursor.fetchone, None):
            as_bytes = (bytes.fromhex(v) if isinstance(v, str) else v or b"" for v in row)
            yield [np.frombuffer(value, ">f8") for value in as_bytes]


def _key_column(values: Sequence[Any]) -> KeyColumn:
    positions: dict[Any, int] = {}
    codes = [positions.setdefault(value, len(positions)) for value in values]
    return KeyColumn(np.array(codes), list(positions))
