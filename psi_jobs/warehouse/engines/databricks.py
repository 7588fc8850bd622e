"""Databricks SQL."""

from psi_jobs.warehouse.engines.base import Engine


class Databricks(Engine):
    """A Databricks SQL warehouse."""

    begin = ("SET STATEMENT_TIMEOUT = {seconds}",)
    double = "CAST({} AS DOUBLE)"
    text = "CAST(CAST({} AS STRING) AS BINARY)"
    timestamp = "TIMESTAMP_NTZ '{}'"
    zoned = "TIMESTAMP '{}+00:00'"
    timestamp_has_zone = True
    row_hash = "xxhash64({})"
