"""Look at a few values, where a column's type does not say what it holds or how it spells a day."""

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
