"""Engines that cannot run here: every query must compile for them, and parse as their SQL."""

import re
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest
import sqlalchemy as sa
import sqlglot

from psi_jobs.config.model import LongLayout
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.method import Binning
from psi_jobs.domain.periods import Period
from psi_jobs.stats.fit import fit_bins
from psi_jobs.warehouse.columns import declared_type
from psi_jobs.warehouse.count_levels import plan_level_query
from psi_jobs.warehouse.count_numbers import plan_queries
from psi_jobs.warehouse.engines import engine_for
from psi_jobs.warehouse.grouping import Grouping, NumericColumn
from psi_jobs.warehouse.layouts.long import LongSource
from psi_jobs.warehouse.layouts.wide import WideSource
from psi_jobs.warehouse.sampling import plan_sample_query, plan_span_query
from psi_jobs.warehouse.source import SourceSettings
from psi_jobs.warehouse.sql import Sql

PARSERS = {
    "snowflake": "snowflake",
    "bigquery": "bigquery",
    "databricks": "databricks",
    "oracle": "oracle",
    "mssql": "tsql",
}
PERIOD = Period(date(2026, 3, 1), date(2026, 3, 31))
BINNING = Binning(special_values=(-999.0,))
AMOUNT = Feature("Amount", ColumnType.DOUBLE, BINNING, fit_bins(np.arange(100.0), BINNING))
LEVELS = {"name": ColumnType.TEXT, "flag": ColumnType.BOOLEAN, "Amount": ColumnType.DOUBLE}


def source_for(name, time_type=ColumnType.DATE, layout=None):
    engine = engine_for(name)
    sql = Sql(sa.make_url(f"{name}://").get_dialect()(), engine)
    spec = SourceSettings("txn", "aml.scores", None, "at", "Europe/London", None, layout)
    warehouse = SimpleNamespace(engine=engine, sql=sql)
    return (LongSource if layout else WideSource)(
        warehouse, spec, sql.table(spec.table), LEVELS | {"at": time_type}, None
    )


@pytest.mark.parametrize("time_type", [ColumnType.DATE, ColumnType.TIMESTAMP, ColumnType.ZONED])
@pytest.mark.parametrize("name", PARSERS)
def test_every_query_compiles(name, time_type):
    counted, queries = [NumericColumn("Amount", AMOUNT.bins.cuts)], []
    wide = source_for(name, time_type)
    long = source_for(name, time_type, LongLayout(feature_column="name", value_column="Amount"))
    for source in (wide, long):
        grouping = Grouping(source, PERIOD, True, ["name", "flag"])
        queries += [query for query, _ in plan_queries(grouping, counted)]
        queries += [plan_level_query(grouping, LEVELS), plan_span_query(source, [AMOUNT], PERIOD)]
        queries += [
            plan_sample_query(source, [AMOUNT], PERIOD, 0.1, order).limit(9)
            for order in (False, True)
        ]
    queries.append(wide.select(PERIOD, wide.number("name")))
    queries.append(long.plan_slot_query(Grouping(long, PERIOD, True, []), counted))
    for query in queries:
        text = wide.sql.render(query)
        # The parser does not know Oracle's suffix for a BINARY_DOUBLE literal.
        tree = sqlglot.parse_one(re.sub(r"(e[+-]?\d+)d\b", r"\1", text), read=PARSERS[name])
        assert {table.name for table in tree.find_all(sqlglot.exp.Table)} - {"DUAL"} == {"scores"}
        assert "e-324" not in text  # SQL Server reads so small a number as 0


@pytest.mark.parametrize("name", PARSERS)
def test_queries_split_at_the_engines_limit(name):
    source = source_for(name)
    plans = plan_queries(
        Grouping(source, PERIOD, True, ["name"]), [NumericColumn("Amount", AMOUNT.bins.cuts)] * 200
    )
    assert sum(len(features) for _, features in plans) == 200
    assert 900 < max(len(query.selected_columns) for query, _ in plans) <= 1_000


def test_declared_types():
    from databricks.sqlalchemy import TIMESTAMP, TIMESTAMP_NTZ
    from snowflake import sqlalchemy as snowflake
    from sqlalchemy.dialects import mssql, oracle

    for name, declared, expected in [
        ("bigquery", sa.TIMESTAMP(), ColumnType.ZONED),
        ("bigquery", sa.DATETIME(), ColumnType.TIMESTAMP),
        ("databricks", TIMESTAMP(), ColumnType.ZONED),
        ("databricks", TIMESTAMP_NTZ(), ColumnType.TIMESTAMP),
        ("snowflake", snowflake.TIMESTAMP_LTZ(), ColumnType.ZONED),
        ("snowflake", snowflake.TIMESTAMP_NTZ(), ColumnType.TIMESTAMP),
        ("snowflake", snowflake.VARIANT(), ColumnType.OTHER),
        ("oracle", oracle.NUMBER(10, 2), ColumnType.DOUBLE),
        ("oracle", oracle.DATE(), ColumnType.TIMESTAMP),
        ("mssql", mssql.DATETIMEOFFSET(), ColumnType.ZONED),
        ("mssql", mssql.BIT(), ColumnType.BOOLEAN),
        ("mssql", mssql.MONEY(), ColumnType.DOUBLE),
    ]:
        assert (name, declared, declared_type(engine_for(name), declared)) == (
            name,
            declared,
            expected,
        )
