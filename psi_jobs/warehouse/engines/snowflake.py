"""Snowflake."""

from typing import ClassVar

from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.engines.base import Engine


class Snowflake(Engine):
    """A Snowflake account."""

    begin = ("ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = {seconds}",)
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "TRY_TO_DOUBLE({})",
    }
    text = "COLLATE(CAST({} AS VARCHAR), 'utf8')"
    number = "CAST('{}' AS DOUBLE)"  # a bare literal is a NUMBER of at most 38 digits
    timestamp = "CAST('{}' AS TIMESTAMP_NTZ)"
    zoned = "CAST('{} +00:00' AS TIMESTAMP_TZ)"
    row_hash = "HASH({})"
