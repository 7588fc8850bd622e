"""Look at a few values, where a column's type does not say what it holds or how it spells a day."""

import math
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.day_filter import ISO_TIME
from psi_jobs.warehouse.sql import Query, column

ROWS = 100
# Besides 1 and less, these stand for "no time" in a column of numbers: the first and the last day
# or month as a key, the ends of 32 bits, the last second of 9999, and nothing but nines.
_FILLERS = (
    *(190001, 197001, 999912, 19000101, 19700101, 99991231),
    *(2**31 - 1, 2**32 - 1, 253402300799, 253402300799000, 253402300799999),
    *(10**digits - 1 for digits in (6, 8, 10, 13)),
)
TYPE_BY_PYTHON_TYPE = {
    bool: ColumnType.BOOLEAN,
    int: ColumnType.INTEGER,
    float: ColumnType.DOUBLE,
    Decimal: ColumnType.DOUBLE,
    str: ColumnType.TEXT,
    date: ColumnType.DATE,
    datetime: ColumnType.TIMESTAMP,
}


def first_value(warehouse: Warehouse, rows: Query, name: str) -> Any:
    """Return any one value of the column that is not NULL, if those rows have one."""
    value = column(name)
    found = warehouse.rows(rows.add_columns(value).where(value.is_not(None)).limit(1))
    return found[0][0] if found else None


def first_time(warehouse: Warehouse, rows: Query, name: str, holds: ColumnType) -> Any:
    """Like `first_value`, but a filler such as 0 or -1 is returned only if there is no other."""
    found, sql = first_value(warehouse, rows, name), warehouse.sql
    if found is None or not _is_filler(found):
        return found
    number, text = sql.double(column(name)), column(name)
    fillers = [sql.number(filler) for filler in _FILLERS]
    is_real_number = sa.and_(number > sql.number(1), sql.is_finite(number), number.not_in(fillers))
    is_real_text = (text > "1901") & (text < "21")
    is_real = is_real_number if holds.is_number else is_real_text
    if sql.engine.text_instant:  # there any column may hold any type
        is_real = is_real_number | is_real_text
    return first_value(warehouse, rows.where(is_real), name) or found


def _is_filler(value: Any) -> bool:
    try:
        number = float(str(value).strip() or 0)
    except ValueError:
        return False
    return not 1 < number < math.inf or number in _FILLERS


def types_of_values(
    warehouse: Warehouse, rows: Query, names: Sequence[str]
) -> dict[str, ColumnType]:
    """Say what those columns hold that have a value in the rows. It takes two queries at most."""
    found = warehouse.rows(rows.add_columns(*map(column, names)).limit(ROWS))
    examples = {name: _example([row[at] for row in found]) for at, name in enumerate(names)}
    if len(found) == ROWS and (sparse := [n for n, value in examples.items() if value is None]):
        (least,) = warehouse.rows(rows.add_columns(*(sa.func.min(column(n)) for n in sparse)))
        examples |= dict(zip(sparse, least, strict=True))
    dates_are_text = bool(warehouse.engine.text_instant)
    return {
        name: _type_of(value, dates_are_text)
        for name, value in examples.items()
        if value is not None
    }


def _example(values: Sequence[Any]) -> Any:
    """Text among numbers is stray, so any other value comes first."""
    present = [value for value in values if value is not None]
    return min(present, key=lambda value: isinstance(value, str), default=None)


def _type_of(value: Any, dates_are_text: bool) -> ColumnType:
    if getattr(value, "tzinfo", None):
        return ColumnType.ZONED
    if dates_are_text and isinstance(value, str) and ISO_TIME.fullmatch(value):
        return ColumnType.DATE
    return TYPE_BY_PYTHON_TYPE.get(type(value), ColumnType.OTHER)
