"""Read a query's rows as NumPy columns, a batch at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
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
    values: list[NDArray[Any]]  # doubles, in which NULL is NaN, or their slots


def batches_from_rows(warehouse: Warehouse, query: Query, keys: int) -> Iterator[Batch]:
    for rows in some_at_a_time(warehouse, query, len(query.selected_columns)):
        table = np.array([row[keys:] for row in rows] if keys else rows, dtype=np.float64)
        yield Batch(len(rows), key_columns(rows, keys), list(np.ascontiguousarray(table.T)))


def packed_rows(query: Query, pack_value: str, join_values: str) -> Query:
    """Make each row one value, which a driver fetches many times as fast as one for each column."""
    rows = query.subquery("psi_read")
    packed = Snippet(join_values, *(Snippet(pack_value, value) for value in rows.c))
    return sa.select(packed.label("psi_row")).select_from(rows)


def unpacked(
    batches: Iterable[Sequence[Any]], unpack: Callable[[list[Any]], Values]
) -> Iterator[list[Values]]:
    """Turn batches of `packed_rows` into columns. `unpack` gives their doubles, row by row."""
    for rows in batches:
        yield list(unpack([packed for (packed,) in rows]).reshape(len(rows), -1).T)


def pieces_from_text(warehouse: Warehouse, query: Query, as_text: str) -> Iterator[list[Values]]:
    """`as_text` spells a double with all its digits, and NULL as nan."""

    def unpack(rows: list[str]) -> Values:
        return np.fromstring(",".join(rows), sep=",")

    packed = packed_rows(query, as_text, "concat_ws(',', {})")
    return unpacked(some_at_a_time(warehouse, packed, len(query.selected_columns)), unpack)


def some_at_a_time(warehouse: Warehouse, query: Query, width: int) -> Iterator[Sequence[Any]]:
    with warehouse.result(query, is_large=True) as result:
        # The driver is faster, but SQLAlchemy has taken the first row of a cursor on a server.
        reader = result if result.dialect.supports_server_side_cursors else result.cursor
        while rows := reader.fetchmany(VALUES_A_BATCH // width):
            yield rows


def key_columns(rows: Sequence[Sequence[Any]], keys: int) -> list[KeyColumn]:
    return [_key_column([row[at] for row in rows]) for at in range(keys)]


def _key_column(values: Sequence[Any]) -> KeyColumn:
    positions: dict[Any, int] = {}
    codes = [positions.setdefault(value, len(positions)) for value in values]
    return KeyColumn(np.array(codes), list(positions))
