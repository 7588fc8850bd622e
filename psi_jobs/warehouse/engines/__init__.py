"""Everything that differs between warehouses. docs/extending.md shows how to add an engine."""

import re
from importlib import import_module

from psi_jobs.warehouse.engines.base import Engine

# The scheme of a URL, and the module and class for it. Only the one in use is imported.
ENGINE_CLASSES = {
    "bigquery": "bigquery.BigQuery",
    "clickhouse": "clickhouse.ClickHouse",
    "clickhousedb": "clickhouse.ClickHouse",
    "databricks": "databricks.Databricks",
    "duckdb": "duckdb.DuckDb",
    "hive": "spark.Spark",
    "mariadb": "mysql.MariaDb",
    "mssql": "mssql.SqlServer",
    "mysql": "mysql.MySql",
    "oracle": "oracle.Oracle",
    "postgres": "postgresql.PostgreSql",
    "postgresql": "postgresql.PostgreSql",
    "snowflake": "snowflake.Snowflake",
    "sqlite": "sqlite.Sqlite",
    "trino": "trino.Trino",
}


def engine_for(url: str) -> Engine:
    """Return the engine for a URL, or for just its scheme. One not listed gets standard SQL."""
    scheme = re.split("[+:]", url)[0]
    module, name = ENGINE_CLASSES.get(scheme, "unlisted.Unlisted").split(".")
    engine_class: type[Engine] = getattr(import_module(f"{__name__}.{module}"), name)
    return engine_class()
