"""Databricks SQL."""

from psi_jobs.warehouse.engines.spark import SparkSql


class Databricks(SparkSql):
    """A Databricks SQL warehouse."""

    begin = ("SET STATEMENT_TIMEOUT = {seconds}",)
