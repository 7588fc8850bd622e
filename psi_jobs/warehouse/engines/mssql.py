"""Microsoft SQL Server."""

from typing import ClassVar

from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.engines.base import Engine


class SqlServer(Engine):
    """A SQL Server database. We set no time limit on its queries."""

    double = "CAST({} AS FLOAT(53))"
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "TRY_CAST(NULLIF(LTRIM({}), '') AS FLOAT(53))",
    }
    text = "CAST({} AS NVARCHAR(4000)) COLLATE Latin1_General_100_BIN2"
    truth = "{} = 1"
    date = "CAST('{}' AS DATE)"
    timestamp = "CAST('{}' AS DATETIME2)"
    zoned = "CAST('{} +00:00' AS DATETIMEOFFSET)"
    stacked_features = 32  # CASE nests ten deep at most
