"""Oracle Database."""

from typing import ClassVar

from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.columns import Column, DriverColumn, driver_columns, fixed_point
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import Engine
from psi_jobs.warehouse.sql import Query

_ANY_SCALE = -127  # of a FLOAT, or a NUMBER that states none
_TYPE_BY_NAME = {
    "BINARY_DOUBLE": ColumnType.DOUBLE,
    "BINARY_FLOAT": ColumnType.REAL,
    "BOOLEAN": ColumnType.BOOLEAN,
    **dict.fromkeys(("CHAR", "NCHAR", "VARCHAR", "NVARCHAR"), ColumnType.TEXT),
    **dict.fromkeys(("DATE", "TIMESTAMP"), ColumnType.TIMESTAMP),  # a DATE has a time of day
    **dict.fromkeys(("TIMESTAMP_TZ", "TIMESTAMP_LTZ"), ColumnType.ZONED),
}


class Oracle(Engine):
    """An Oracle server, read in one read-only transaction."""

    begin = (
        "ALTER SESSION SET NLS_COMP = BINARY NLS_SORT = BINARY NLS_NUMERIC_CHARACTERS = '.,'",
        "SET TRANSACTION READ ONLY",
    )
    double = "CAST({} AS BINARY_DOUBLE)"
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "CAST({} AS BINARY_DOUBLE DEFAULT NULL ON CONVERSION ERROR)",
    }
    single = "CAST({} AS BINARY_FLOAT)"
    not_finite = ("NaN", "INF", "-INF")
    number = "{}d"
    text = "TO_CHAR({})"

    def columns(self, warehouse: Warehouse, no_rows: Query, table: str | None) -> list[Column]:
        return list(map(_column, driver_columns(warehouse, no_rows)))


def _column(one: DriverColumn) -> Column:
    type_name = one.type_code.name.removeprefix("DB_TYPE_")
    if type_name != "NUMBER":
        return Column(one.name, _TYPE_BY_NAME.get(type_name, ColumnType.OTHER))
    # A number that a query computes has neither a precision nor a scale.
    if not one.precision or one.scale == _ANY_SCALE:
        return Column(one.name, ColumnType.DOUBLE)
    return fixed_point(one.name, max(one.scale or 0, 0))
