"""Google BigQuery."""

from psi_jobs.warehouse.engines.base import Engine


class BigQuery(Engine):
    """A BigQuery project. We set no time limit on its queries."""

    double = "CAST({} AS FLOAT64)"
    text = "COLLATE(CAST({} AS STRING), '')"
    timestamp = "DATETIME '{}'"
    zoned = "TIMESTAMP '{}+00:00'"
    timestamp_has_zone = True
    row_hash = "FARM_FINGERPRINT(TO_JSON_STRING(STRUCT({})))"
