"""Spark SQL 3.4 and later, through its Thrift server."""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import IdentifierPreparer, SQLCompiler

from psi_jobs.config.connections import unless_in_url
from psi_jobs.domain.columns import ColumnType
from psi_jobs.stats.cells import padded_cuts
from psi_jobs.stats.fit import Values
from psi_jobs.warehouse.aggregates import Cuts
from psi_jobs.warehouse.batches import pieces_from_text
from psi_jobs.warehouse.columns import Column, typed_by_name
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import ConnectArgs, Engine, Running
from psi_jobs.warehouse.sql import NUMBER_PATTERN, Expression, Query, Snippet, Sql, integer

_IN_PARTS = "SET spark.sql.thriftServer.incrementalCollect = {}"


class SparkSql(Engine):
    """The SQL that Spark and Databricks share."""

    double = "CAST({} AS DOUBLE)"
    double_from: ClassVar[dict[ColumnType, str]] = {
        # Its cast would read 1d as a number, as Java does.
        ColumnType.NUMERIC_TEXT: (
            f"CASE WHEN {{0}} RLIKE '{NUMBER_PATTERN}' THEN TRY_CAST({{0}} AS DOUBLE) END"
        ),
        ColumnType.DURATION: "CAST(CAST(CAST({} AS INTERVAL SECOND) AS DECIMAL(19, 6)) AS DOUBLE)",
    }
    text = "CAST(CAST({} AS STRING) AS BINARY)"
    timestamp = "TIMESTAMP_NTZ '{}'"
    zoned = "TIMESTAMP '{}+00:00'"
    row_hash = "xxhash64({})"
    type_names = (
        (r"timestamp", ColumnType.ZONED),
        (r"interval (day|hour|minute|second).*", ColumnType.DURATION),
    )
    needs_outer_join = False
    counting = "slots"

    def compiling_with(self, dialect: sa.Dialect) -> sa.Dialect:
        return _Spelling()

    def columns(self, warehouse: Warehouse, no_rows: Query, table: str | None) -> list[Column]:
        """The server is asked, because its drivers tell no instant from a time on a clock."""
        described = warehouse.rows(Snippet("DESCRIBE QUERY {}", no_rows))
        return [typed_by_name(name, kind, self.type_names) for name, kind, _ in described]

    def unnested(self, sql: Sql, query: Query, values: Sequence[Expression]) -> Query:
        both = sql.render(Snippet("posexplode(array({})) AS (psi_v0, psi_v1)", *values))
        rows = query.add_columns(sa.literal_column(both)).subquery("psi_pairs")
        entries = *list(rows.c)[:-1], sa.column("psi_v0"), sa.column("psi_v1")
        return sa.select(*entries).select_from(rows)

    def in_slots(self, sql: Sql, values: Query, cuts: Sequence[Cuts]) -> Query:
        """Search a table of all the features' cuts, halving the choice with each step.

        A CASE for each feature makes so much code that Java does not compile it, and is slow.
        """
        bounds = list(map(padded_cuts, cuts))
        steps = max(map(len, bounds)).bit_length()
        table = [cut for row in bounds for cut in (*row, *[math.inf] * (2**steps - len(row)))]
        *keys, position, value = values.subquery("psi_rows").c
        finite = sa.case((sql.below(value, math.inf), value))
        search = sa.select(*keys, position.label("psi_place"), finite.label("psi_value"))
        for step in reversed(range(steps)):
            *keys, place, value = search.subquery(f"psi_step{step}").c
            middles = ",".join(map(repr, table[2**step - 1 :: 2 ** (step + 1)]))
            middle = Snippet(f"CAST(split('{middles}', ',') AS ARRAY<DOUBLE>)[{{}}]", place)
            half = sa.case((value >= middle, integer(1)), else_=integer(0))
            search = sa.select(*keys, (place * integer(2) + half).label("psi_place"), value)
        *keys, place, _ = search.subquery("psi_found").c
        slot = place % integer(2**steps)
        return sa.select(
            *keys, sa.func.shiftright(place, integer(steps)).label("psi_v0"), slot.label("slot")
        )

    def column_pieces(self, warehouse: Warehouse, query: Query) -> Iterator[list[Values]]:
        # The scan is then done by the whole cluster at once, and its result comes in parts.
        spread = sa.select(*query.subquery("psi_all").c).prefix_with("/*+ REPARTITION(16) */")
        return pieces_from_text(warehouse, spread, "coalesce(CAST({} AS STRING), 'nan')")


class Spark(SparkSql):
    """A Thrift server, reached through PyHive."""

    extra = "spark"
    begin = ("SET spark.sql.thriftServer.queryTimeout = {seconds}",)

    @contextmanager
    def opening(self, url: sa.URL, folder: Path) -> Iterator[tuple[sa.URL, ConnectArgs]]:
        options = {"database": url.database or "default"}
        if url.drivername == "hive+https":  # PyHive would accept any certificate
            options |= {"check_hostname": "true", "ssl_cert": "required"}
        elif url.drivername == "hive" and url.password:
            options["auth"] = "LDAP"
        yield url, unless_in_url(options, url)

    def for_connection(self, connection: sa.Connection) -> Engine:
        logging.getLogger("pyhive").setLevel(logging.WARNING)  # it logs each query in full
        if not sa.event.contains(connection.engine, "do_execute_no_params", execute_and_wait):
            sa.event.listen(connection.engine, "do_execute_no_params", execute_and_wait)
        with connection.begin():
            # Or ${env:NAME} in a name or a value would be replaced by the server's own secret.
            connection.exec_driver_sql("SET spark.sql.variable.substitute = false").close()
        return self

    def column_pieces(self, warehouse: Warehouse, query: Query) -> Iterator[list[Values]]:
        """By default the server gathers a whole result before it sends any of it."""
        warehouse.rows(Snippet(_IN_PARTS, sa.true()))
        yield from super().column_pieces(warehouse, query)
        warehouse.rows(Snippet(_IN_PARTS, sa.false()))

    def cancel(self, running: Running, connector: sa.Engine) -> None:
        """A Thrift connection serves one call at a time, so another one is opened."""
        with connector.connect() as other:
            cancel_from(other.connection.driver_connection, running.cursor)


def cancel_from(connection: Any, cursor: Any) -> None:
    from TCLIService.ttypes import TCancelOperationReq

    connection.client.CancelOperation(TCancelOperationReq(cursor._operationHandle))


def execute_and_wait(cursor: Any, statement: str, *_: Any) -> bool:
    """Start the query, and then wait. One that is run in a single call cannot be cancelled."""
    from pyhive.exc import OperationalError
    from TCLIService.ttypes import TOperationState as State

    cursor.execute(statement, async_=True)
    status = cursor.poll(get_progress_update=False)
    while status.operationState in (
        State.INITIALIZED_STATE,
        State.PENDING_STATE,
        State.RUNNING_STATE,
    ):
        status = cursor.poll(get_progress_update=False)  # the server answers after a wait
    if status.operationState != State.FINISHED_STATE:
        reason = status.errorMessage or "it was cancelled"
        raise OperationalError(reason.rpartition("Error running query: ")[2])
    return True


class _Quoting(IdentifierPreparer):
    def __init__(self, dialect: sa.Dialect) -> None:
        super().__init__(dialect, initial_quote="`", escape_quote="`")

    def _requires_quotes(self, value: str) -> bool:
        return not value.startswith("psi_") or super()._requires_quotes(value)


class _Compiler(SQLCompiler):
    def render_literal_value(self, value: Any, type_: Any) -> str:
        if not isinstance(value, str):
            return super().render_literal_value(value, type_)
        return "'" + re.sub(r"[\\'{]", r"\\\g<0>", value) + "'"


class _Spelling(DefaultDialect):
    """PyHive's dialect breaks a name with a dot or a backtick, and text with a backslash."""

    preparer = _Quoting  # type: ignore[assignment]
    statement_compiler = _Compiler
    supports_native_boolean = True
