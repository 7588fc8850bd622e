"""ClickHouse, through its makers' driver. A login that may change no setting is enough."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar
from uuid import uuid4

import numpy as np
import sqlalchemy as sa

from psi_jobs.config.connections import unless_in_url
from psi_jobs.domain.columns import ColumnType
from psi_jobs.errors import ConfigError
from psi_jobs.stats.cells import cells_from_below, padded_cuts
from psi_jobs.stats.fit import Values
from psi_jobs.warehouse.aggregates import Aggregates, Cuts, cells_from_sums
from psi_jobs.warehouse.columns import Column, typed_by_name
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import ConnectArgs, Engine, Running
from psi_jobs.warehouse.sql import Expression, Query, Snippet, Sql, integer, split_name

_WRAPPED_TYPE = r"(?:LowCardinality\()?(?:Nullable\()?(\w+(?:\(.*?\))?)\)*"
_LISTED_COLUMNS = (
    "SELECT name FROM system.columns WHERE (database, table) = ({}) "
    "AND default_kind != 'EPHEMERAL' ORDER BY position"
)


class ClickHouse(Engine):
    """A ClickHouse server, over HTTP or HTTPS."""

    default_driver = "clickhousedb"
    extra = "clickhouse"
    # These keep a NULL, where CAST would refuse it.
    double = "toFloat64({})"
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "toFloat64OrNull(trimBoth(toString({})))",
    }
    single = "toFloat32({})"
    text = "toString({})"
    # It writes a large double out in full, as though every digit counted.
    number_text = (
        "concat(toString({0}), if(position(toTypeName({0}), 'Float') "
        "AND abs({0}) >= 1e15 AND abs({0}) < 1e21, 'e0', ''))"
    )
    date = "toDate32('{}')"
    zoned = "toDateTime64('{}', 0, 'UTC')"
    row_hash = "cityHash64({})"
    hashable = "ifNull(cityHash64({}), 0)"
    type_names = (
        (r"u?int\d+", ColumnType.INTEGER),
        (r"b?float(16|32)", ColumnType.REAL),
        (r"float64", ColumnType.DOUBLE),
        (r"(fixedstring|enum)\d*\(.*", ColumnType.TEXT),
        (r"bool", ColumnType.BOOLEAN),
        (r"date32", ColumnType.DATE),
        (r"datetime.*", ColumnType.ZONED),
        (r"nothing", ColumnType.EMPTY),
    )
    select_entries = 3_000  # a query's text may be 256 kB
    needs_outer_join = False  # which would give 0, and not NULL, where nothing matches

    mark = ""  # tells this connection's queries from all others

    def locate(self, url: sa.URL, folder: Path) -> sa.URL:
        if url.drivername not in ("clickhouse", "clickhousedb") or "protocol" in url.query:
            raise ConfigError("Write ClickHouse's URL as clickhouse://host/db?secure=true for TLS.")
        return super().locate(url, folder)

    @contextmanager
    def opening(self, url: sa.URL, folder: Path) -> Iterator[tuple[sa.URL, ConnectArgs]]:
        """Over HTTP, the driver would give up after five minutes, whatever our own limit is."""
        is_embedded = url.query.get("interface") == "chdb" or not url.host
        yield url, {} if is_embedded else unless_in_url({"send_receive_timeout": 86_400}, url)

    def for_connection(self, connection: sa.Connection) -> Engine:
        connected = type(self)()
        connected.mark = f"/* psi-jobs {uuid4().hex} */"
        return connected

    def begin_reading(self, connection: sa.Connection, timeout: float) -> None:
        client = _client(connection)
        if not client.server_settings["max_execution_time"].readonly:
            client.set_client_setting("max_execution_time", math.ceil(timeout))
        for name, setting in client.server_settings.items():
            # At a limit, a login's profile may have it answer from the rows so far.
            if "overflow_mode" in name and setting.value != "throw" and "cache" not in name:
                client.set_client_setting(name, "throw")

    def as_sent(self, statement: str) -> str:
        return f"{self.mark} {statement}".replace("%", "%%")

    def cancel(self, running: Running, connector: sa.Engine) -> None:
        with connector.connect() as other:
            _client(other).command(f"KILL QUERY WHERE startsWith(query, '{self.mark}')")

    def column_grants(self, warehouse: Warehouse, table: str) -> dict[str, bool]:
        """A column without any grant is not even listed."""
        *schema, name = split_name(table)
        database = sa.literal(".".join(schema)) if schema else sa.func.currentDatabase()
        listed = warehouse.rows(Snippet(_LISTED_COLUMNS, database, sa.literal(name)))
        return {name: True for (name,) in listed}

    def columns(self, warehouse: Warehouse, no_rows: Query, table: str | None) -> list[Column]:
        described = warehouse.rows(Snippet("DESCRIBE ({})", no_rows))
        return [
            typed_by_name(name, re.sub(f"^{_WRAPPED_TYPE}$", r"\1", kind), self.type_names)
            for name, kind, *_ in described
        ]

    def aggregates(self, sql: Sql, value: Expression, cuts: Cuts) -> Aggregates:
        counts = [sa.func.countIf(sql.below(value, cut)) for cut in padded_cuts(cuts)]
        return Aggregates(counts, cells_from_below)

    def weighted_aggregates(
        self, sql: Sql, value: Expression, cuts: Cuts, weight: Expression
    ) -> Aggregates:
        sums = [sa.func.sumIf(weight, sql.below(value, cut)) for cut in padded_cuts(cuts)]
        return Aggregates(sums, cells_from_sums)

    def unnested(self, sql: Sql, query: Query, values: Sequence[Expression]) -> Query:
        """Two calls of `arrayJoin` on the same array go in step."""
        pairs = (Snippet("({})", integer(at), value) for at, value in enumerate(values))
        pair = Snippet("arrayJoin([{}])", *pairs)
        position, value = (sa.func.tupleElement(pair, integer(at)) for at in (1, 2))
        return query.add_columns(position.label("psi_v0"), value.label("psi_v1"))

    def column_pieces(self, warehouse: Warehouse, query: Query) -> Iterator[list[Values]]:
        rows = query.subquery("psi_read")
        values = sa.select(*(Snippet("ifNull({}, nan)", value) for value in rows.c))
        statement = f"{self.mark} {warehouse.render(values.select_from(rows))}"
        with (
            warehouse.guarded() as driver,
            driver.client.query_column_block_stream(statement) as blocks,
        ):
            for block in blocks:
                yield [np.asarray(column, np.float64) for column in block]


def _client(connection: sa.Connection) -> Any:
    driver: Any = connection.connection.driver_connection
    return driver.client
