"""Google BigQuery."""

from typing import ClassVar

from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.engines.base import Engine


class BigQuery(Engine):
    """A BigQuery project. We set no time limit on its queries."""

    double = "CAST({} AS FLOAT64)"
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "SAFE_CAST({} AS FLOAT64)",
    }
    text = "COLLATE(CAST({} AS STRING), '')"
    timestamp = "DATETIME '{}'"
    zoned = "TIMESTAMP '{}+00:00'"
    timestamp_has_zone = True
    row_hash = "FARM_FINGERPRINT(TO_JSON_STRING(STRUCT({})))"
