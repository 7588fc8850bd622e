"""Engines that cannot run here: each query's names and types must resolve in their SQL."""

import re
from contextlib import contextmanager
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest
import sqlalchemy as sa
import sqlglot
from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify

from psi_jobs.config.rows import LongLayout
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.method import Binning
from psi_jobs.domain.periods import Period
from psi_jobs.stats.fit import fit_bins
from psi_jobs.warehouse import proof
from psi_jobs.warehouse.columns import Column, no_rows_of
from psi_jobs.warehouse.count_levels import plan_level_query
from psi_jobs.warehouse.count_numbers import plan_queries
from psi_jobs.warehouse.count_slots import plan_slot_query
from psi_jobs.warehouse.counting import plan_outside_query
from psi_jobs.warehouse.engines import engine_for
from psi_jobs.warehouse.engines.mssql import split_with
from psi_jobs.warehouse.grouping import Grouping, NumericColumn
from psi_jobs.warehouse.layouts.long import LongSource
from psi_jobs.warehouse.layouts.wide import WideSource
from psi_jobs.warehouse.plain_sql import plain_sql
from psi_jobs.warehouse.sampling import plan_sample_query, plan_span_query
from psi_jobs.warehouse.source import SourceSettings
from psi_jobs.warehouse.sql import Sql

PERIOD = Period(date(2026, 3, 1), date(2026, 3, 31))
BINNING = Binning(special_values=(-999.0,))
AMOUNT = Feature("Amount", ColumnType.DOUBLE, BINNING, fit_bins(np.arange(100.0), BINNING))
LEVELS = {"Name": ColumnType.TEXT, "Flag": ColumnType.BOOLEAN, "Amount": ColumnType.DOUBLE}
TIMES = (ColumnType.DATE, ColumnType.TIMESTAMP, ColumnType.ZONED)
EPOCH = ColumnType.INTEGER
# The parser's name for each engine, and the engine's own for LEVELS and TIMES.
ENGINES = {
    "snowflake": "snowflake VARCHAR BOOLEAN FLOAT DATE TIMESTAMP_NTZ TIMESTAMP_TZ",
    "bigquery": "bigquery STRING BOOL FLOAT64 DATE DATETIME TIMESTAMP",
    "oracle": "oracle VARCHAR2 BOOLEAN BINARY_DOUBLE DATE TIMESTAMP TIMESTAMPTZ",
    "mssql": "tsql NVARCHAR BIT FLOAT DATE DATETIME2 DATETIMEOFFSET",
}


def sql_for(name):
    return Sql(sa.make_url(f"{name}://").get_dialect()(), engine_for(name))


def source_for(name, time_type=ColumnType.DATE, layout=None, query=None, weight=None):
    sql = sql_for(name)
    settings = SourceSettings(
        "txn", "aml.scores", None, "At", "Europe/London", None, layout, weight=weight
    )
    # All that a plan reads is an example of a time column that holds numbers.
    warehouse = SimpleNamespace(engine=sql.engine, sql=sql, rows=lambda _: [(1_772_323_200_000,)])
    relation = sql.engine.own_query(query) if query else sql.table(settings.table)
    columns = LEVELS | {"At": time_type, "Cases": ColumnType.INTEGER}
    return (LongSource if layout else WideSource)(warehouse, settings, relation, columns, None)


def every_query(name, time_type, query, weight):
    counted = [NumericColumn("Amount", AMOUNT.bins.cuts)]
    wide = source_for(name, time_type, query=query, weight=weight)
    layout = LongLayout(feature_column="Name", value_column="Amount", model_column="Name")
    long = source_for(name, time_type, layout, query, weight)
    for source in (wide, long):
        for segments in ([], ["Name", "Flag"]):
            grouping = Grouping(source, PERIOD, segments, by_day=True)
            yield from (query for query, _ in plan_queries(grouping, counted))
            yield plan_level_query(grouping, LEVELS)
        yield plan_span_query(source, [AMOUNT], PERIOD)
        for in_order in (False, True):
            yield plan_sample_query(source, [AMOUNT], PERIOD, 0.1, in_order).limit(9)
        yield plan_outside_query(source, PERIOD)
    yield wide.select(PERIOD, wide.number("Name"))
    yield no_rows_of(wide.relation, sa.text("*"))
    yield plan_slot_query(Grouping(long, PERIOD, by_day=True), counted)


def family(expression):
    # The parser has no type for N'text', and takes BigQuery's NULL for a number.
    if own := {exp.National: "text", exp.Null: "NULL"}.get(type(expression.unalias())):
        return own
    kind = expression.type.this
    if kind in exp.DataType.NUMERIC_TYPES:
        return "number"
    if kind in exp.DataType.TEMPORAL_TYPES:
        return "time"
    return "text" if kind in exp.DataType.TEXT_TYPES or "BINARY" in kind.name else kind.name


def resolved(text, name, time_type=ColumnType.DATE):
    """Fail if a name is unknown, or if what is compared or chosen among differs in kind."""
    parser, *types = ENGINES[name].split()
    declared = dict(zip(LEVELS, types, strict=False)) | {"At": "BIGINT", "Cases": "INT"}
    if time_type is not EPOCH:
        declared["At"] = types[3 + TIMES.index(time_type)]
    quoted = {exp.to_identifier(n, quoted=True).sql(parser): t for n, t in declared.items()}
    # The parser knows neither Oracle's suffix for a double, nor that its DUAL is in no schema.
    text = re.sub(r"(e[+-]?\d+)d\b", r"\1", text).replace("FROM DUAL", "")
    schema = sqlglot.schema.MappingSchema({"aml": {"scores": quoted}}, dialect=parser)
    tree = qualify(
        sqlglot.parse_one(text, read=parser), parser, schema=schema, expand_alias_refs=False
    )
    for call in list(tree.find_all(exp.Func)):
        if call.sql(parser).startswith("HASH("):  # the parser lacks its type
            call.replace(exp.cast(call.copy(), "BIGINT"))
    tree = annotate_types(tree, schema, dialect=parser)
    for test in tree.find_all(exp.EQ, exp.LT, exp.LTE, exp.GT, exp.GTE):
        assert family(test.left) == family(test.right) != "UNKNOWN", test.sql(parser)
    for case in tree.find_all(exp.Case):
        outcomes = [*(one.args["true"] for one in case.args["ifs"]), case.args.get("default")]
        kinds = {family(one) for one in outcomes if one and not isinstance(one, exp.Null)}
        assert len(kinds) == 1, case.sql(parser)
    for entry in tree.selects:
        assert family(entry) != "UNKNOWN", entry.sql(parser)
    return tree


@pytest.mark.parametrize(("time_type", "weight"), [*((t, None) for t in TIMES), (EPOCH, "Cases")])
@pytest.mark.parametrize("name", ENGINES)
def test_every_query_resolves(name, time_type, weight):
    own = "WITH s AS (SELECT * FROM aml.scores) SELECT * FROM s" if time_type is TIMES[0] else None
    for query in every_query(name, time_type, own, weight):
        text = sql_for(name).render(query)
        tree = resolved(text, name, time_type)
        assert "e-324" not in text  # SQL Server reads so small a number as 0
        # Redshift refuses to order the window of an aggregate without a frame of rows.
        ordered = [one.this for one in tree.find_all(exp.Window) if one.args.get("order")]
        assert all(isinstance(function, exp.RowNumber) for function in ordered)
        if name == "mssql" and own:
            assert (text.startswith("WITH s AS"), text.count("WITH")) == (True, 1)


@pytest.mark.parametrize("name", ENGINES)
def test_the_search_for_an_example_time_and_the_weighted_sql_for_people_resolve(name):
    source, asked = source_for(name, EPOCH, weight="Cases"), []
    source.settings = source.settings._replace(recent=PERIOD, cadence="monthly")
    answers = [[], [(0,)], [(1_772_323_200,)]]  # no recent row, then a filler, then a time
    source.warehouse.rows = lambda query: asked.append(query) or answers.pop(0)
    shown = plain_sql(source, AMOUNT, PERIOD, ["Name"])
    assert not answers
    assert ">= 1772323200 AND" in shown
    assert resolved(shown.replace(" N'", " '"), name, EPOCH).find(exp.Sum)  # as in `family`
    for query in asked:
        resolved(source.sql.render(query), name, EPOCH)


@pytest.mark.parametrize(
    "wrong",
    [
        'SELECT "psi_position" FROM (SELECT 0 AS psi_position) psi_features',
        'SELECT "Name" FROM aml.scores WHERE "Amount" < "At"',
    ],
)
def test_resolving_notices_a_wrong_name_or_type(wrong):
    with pytest.raises((sqlglot.errors.OptimizeError, AssertionError)):
        resolved(wrong, "snowflake")


@pytest.mark.parametrize("name", ENGINES)
def test_queries_split_at_the_engines_limit(name):
    source, features = source_for(name), [NumericColumn("Amount", AMOUNT.bins.cuts)] * 200
    plans = plan_queries(Grouping(source, PERIOD, ["Name"], by_day=True), features)
    assert sum(len(features) for _, features in plans) == 200
    assert 900 < max(len(query.selected_columns) for query, _ in plans) <= 1_000


@pytest.mark.parametrize(
    ("query", "named", "final"),
    [
        ("SELECT 'WITH a AS (1)'", [], "SELECT 'WITH a AS (1)'"),
        ("-- why\n;with a as (SELECT (1)) SELECT 2", [("a", "SELECT (1)")], "SELECT 2"),
        (
            "WITH [a) b] (x, y) AS (SELECT ')' /* ( */), c AS (one) (SELECT 2)",
            [("[a) b] ( x , y )", "SELECT ')' /* ( */"), ("c", "one")],
            "(SELECT 2)",
        ),
    ],
)
def test_sql_servers_with_is_taken_apart(query, named, final):
    assert split_with(query) == (named, final)


def described(name, cursor=None, rows=None):
    """What the engine makes of its driver's description of some columns."""

    @contextmanager
    def result(_):
        yield SimpleNamespace(cursor=cursor)

    sql = sql_for(name)
    warehouse = SimpleNamespace(sql=sql, result=result, rows=lambda _: rows)
    return sql.engine.columns(warehouse, no_rows_of(sql.table("t"), sa.text("*")), "t")


def columns(*expected):
    """Each is a type, with its decimals if it has any. They are named by their places."""
    pairs = (one if isinstance(one, tuple) else (one,) for one in expected)
    return [Column(str(at), ColumnType[name], *rest) for at, (name, *rest) in enumerate(pairs)]


def cursor_of(*types):
    entries = enumerate(types)
    return SimpleNamespace(
        description=[(str(at), t, 0, 0, p, s, True) for at, (t, p, s) in entries]
    )


def test_snowflakes_types():
    from snowflake.connector.constants import FIELD_NAME_TO_ID as CODES

    names = "REAL TEXT DATE TIMESTAMP_LTZ TIMESTAMP_TZ TIMESTAMP_NTZ BOOLEAN VARIANT MAP"
    fixed = (CODES["FIXED"], 38, 0), (CODES["FIXED"], 18, 2)
    cursor = cursor_of(*fixed, *((CODES[name], None, None) for name in names.split()))
    assert described("snowflake", cursor) == columns(
        *("INTEGER", ("DOUBLE", 2), "DOUBLE", "TEXT", "DATE", "ZONED", "ZONED", "TIMESTAMP"),
        *("BOOLEAN", "OTHER", "OTHER"),
    )


def test_oracles_types():
    import oracledb

    names = "BINARY_FLOAT BINARY_DOUBLE NVARCHAR DATE TIMESTAMP_LTZ TIMESTAMP_TZ CLOB"
    sizes = (10, 0), (10, 2), (0, -127), (126, -127), (None, None)
    cursor = cursor_of(
        *((oracledb.DB_TYPE_NUMBER, *size) for size in sizes),
        *((getattr(oracledb, f"DB_TYPE_{name}"), None, None) for name in names.split()),
    )
    assert described("oracle", cursor) == columns(
        *("INTEGER", ("DOUBLE", 2), "DOUBLE", "DOUBLE", "DOUBLE"),
        *("REAL", "DOUBLE", "TEXT", "TIMESTAMP", "ZONED", "ZONED", "OTHER"),
    )


def test_bigquerys_types_as_its_own_cursor_gives_them():
    from google.cloud.bigquery import SchemaField
    from google.cloud.bigquery.dbapi import Cursor

    names = "INTEGER FLOAT NUMERIC STRING BOOLEAN DATE DATETIME TIMESTAMP JSON RECORD"
    schema = [SchemaField(str(at), name) for at, name in enumerate(names.split())]
    schema.append(SchemaField("10", "STRING", mode="REPEATED"))
    rows = SimpleNamespace(schema=schema, total_rows=0, num_dml_affected_rows=None)
    client = SimpleNamespace(query_and_wait=lambda *_, **__: rows)
    cursor = Cursor(SimpleNamespace(_client=client))
    cursor.execute("SELECT 1")
    assert described("bigquery", cursor) == columns(
        *("INTEGER", "DOUBLE", "DOUBLE", "TEXT", "BOOLEAN", "DATE", "TIMESTAMP", "ZONED"),
        *("OTHER", "OTHER", "OTHER"),
    )


def test_sql_servers_types():
    names = "tinyint real float numeric(9,2) money nvarchar(max) bit datetime2(7) datetimeoffset(7)"
    entries = enumerate([*names.split(), "timestamp", "varbinary(8)"])
    rows = [(False, at, str(at), True, 0, name, 8) for at, name in entries]
    assert described("mssql", rows=rows) == columns(
        *("INTEGER", "REAL", "DOUBLE", ("DOUBLE", 2), "MONEY", "TEXT", "BOOLEAN", "TIMESTAMP"),
        *("ZONED", "OTHER", "OTHER"),
    )


@pytest.mark.parametrize("name", ENGINES)
def test_the_proofs_values_resolve(name):
    sql = sql_for(name)
    for case in proof.cases(sql, has_time_of_day=True, has_weights=True):
        rows = resolved(case.query(sql), name).find_all(exp.Select)
        assert len({family(row.selects[0]) for row in rows} - {"NULL"}) == 1, case.name
