"""Snowflake."""

from typing import ClassVar

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.columns import Column, DriverColumn, driver_columns, fixed_point
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import Engine, Running
from psi_jobs.warehouse.sql import Query

_FIXED_POINT = 0
_TYPE_BY_CODE = {
    1: ColumnType.DOUBLE,  # its REAL and FLOAT are doubles too
    2: ColumnType.TEXT,
    3: ColumnType.DATE,
    4: ColumnType.TIMESTAMP,
    6: ColumnType.ZONED,
    7: ColumnType.ZONED,
    8: ColumnType.TIMESTAMP,
    13: ColumnType.BOOLEAN,
}


class Snowflake(Engine):
    """A Snowflake account."""

    begin = ("ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = {seconds}",)
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "TRY_TO_DOUBLE({})",
    }
    single = None
    not_finite = ("NaN", "inf", "-inf")
    text = "COLLATE(CAST({} AS VARCHAR), 'utf8')"
    number = "CAST('{}' AS DOUBLE)"  # a bare literal is a NUMBER of at most 38 digits
    timestamp = "CAST('{}' AS TIMESTAMP_NTZ)"
    zoned = "CAST('{} +00:00' AS TIMESTAMP_TZ)"
    row_hash = "HASH({})"

    def cancel(self, running: Running, connector: sa.Engine) -> None:
        session = running.driver.session_id
        with running.driver.cursor() as cursor:
            cursor.execute(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({session:d})")

    def columns(self, warehouse: Warehouse, no_rows: Query, table: str | None) -> list[Column]:
        return list(map(_column, driver_columns(warehouse, no_rows)))


def _column(one: DriverColumn) -> Column:
    if one.type_code == _FIXED_POINT:
        return fixed_point(one.name, one.scale)
    return Column(one.name, _TYPE_BY_CODE.get(one.type_code, ColumnType.OTHER))
