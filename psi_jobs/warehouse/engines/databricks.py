"""Databricks SQL."""

from typing import ClassVar

from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.engines.base import Engine


class Databricks(Engine):
    """A Databricks SQL warehouse."""

    begin = ("SET STATEMENT_TIMEOUT = {seconds}",)
    double = "CAST({} AS DOUBLE)"
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "TRY_CAST({} AS DOUBLE)",
    }
    text = "CAST(CAST({} AS STRING) AS BINARY)"
    timestamp = "TIMESTAMP_NTZ '{}'"
    zoned = "TIMESTAMP '{}+00:00'"
    row_hash = "xxhash64({})"
