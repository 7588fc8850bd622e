"""Google BigQuery."""

import math
from typing import Any, ClassVar

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.columns import Column, typed_by_name
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import Engine
from psi_jobs.warehouse.sql import Query


class BigQuery(Engine):
    """A BigQuery project. Its driver cannot cancel a query, so each job has a time limit."""

    double = "CAST({} AS FLOAT64)"
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "SAFE_CAST({} AS FLOAT64)",
    }
    single = None
    text = "COLLATE(CAST({} AS STRING), '')"
    timestamp = "DATETIME '{}'"
    zoned = "TIMESTAMP '{}+00:00'"
    row_hash = "FARM_FINGERPRINT(TO_JSON_STRING(STRUCT({})))"
    type_names = (
        (r"int64", ColumnType.INTEGER),
        (r"float(64)?|bignumeric", ColumnType.DOUBLE),
        (r"bool", ColumnType.BOOLEAN),
        (r"timestamp", ColumnType.ZONED),
        (r"interval", ColumnType.OTHER),
    )

    def begin_reading(self, connection: sa.Connection, timeout: float) -> None:
        from google.cloud.bigquery import QueryJobConfig

        driver: Any = connection.connection.driver_connection
        job = driver._client.default_query_job_config or QueryJobConfig()
        job.job_timeout_ms = math.ceil(timeout * 1000)
        driver._client.default_query_job_config = job

    def columns(self, warehouse: Warehouse, no_rows: Query, table: str | None) -> list[Column]:
        """The driver's description gives an array the type of its items, so the schema is read."""
        with warehouse.result(no_rows) as result:
            schema = result.cursor._query_rows.schema
        return [
            Column(one.name, ColumnType.OTHER)
            if one.mode == "REPEATED"
            else typed_by_name(one.name, one.field_type, self.type_names)
            for one in schema
        ]
