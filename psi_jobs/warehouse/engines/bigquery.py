"""Google BigQuery."""

from typing import ClassVar

from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.columns import Column, typed_by_name
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import Engine
from psi_jobs.warehouse.sql import Query


class BigQuery(Engine):
    """A BigQuery project. We set no time limit on its queries."""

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
