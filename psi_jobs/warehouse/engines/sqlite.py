"""SQLite. Any column may hold any type, and dates are text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

import sqlalchemy as sa

from psi_jobs.config.connections import is_in_memory
from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.columns import Column, driver_columns
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import ConnectArgs, Engine
from psi_jobs.warehouse.engines.unlisted import declared_column, declared_types
from psi_jobs.warehouse.sql import Query, subquery

_QUOTED_OR_COMMENT = re.compile(
    r"""'[^']*'|`[^`]*`|\[[^]]*]|--[^\n]*|/\*.*?\*/|"((?:[^"]|"")*)\"""", re.DOTALL
)


class Sqlite(Engine):
    """A SQLite file, opened read-only."""

    is_file = True
    # CAST would turn stray text into 0.
    double = "CASE WHEN typeof({0}) IN ('integer', 'real') THEN {0} + 0.0 END"
    # Beside a REAL, text is compared as a number only if the whole of it is one.
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "CASE WHEN CAST({0} AS REAL) = {0} THEN CAST({0} AS REAL) END"
    }
    single = None
    not_finite = ()
    date = timestamp = "'{}'"
    zoned = "'{}+00:00'"
    number = "exact_double('{}')"
    whole = "ROUND({})"  # not every build has FLOOR
    text = "CAST({} AS TEXT) COLLATE BINARY"
    # The fraction is cut off, because SQLite would round 23:59:59.9999 into the next day.
    text_instant = "datetime(substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789'))"
    counting = "fetched values"

    @contextmanager
    def opening(self, url: sa.URL, folder: Path) -> Iterator[tuple[sa.URL, ConnectArgs]]:
        if not is_in_memory(url):
            url = url.set(database=f"file:{quote(url.database or '')}")
            url = url.update_query_dict({"mode": "ro", "uri": "true"})
        yield url, {}

    def for_connection(self, connection: sa.Connection) -> Engine:
        # SQLite's own parser can miss the nearest double by one bit.
        driver: Any = connection.connection.driver_connection
        driver.create_function("exact_double", 1, float, deterministic=True)
        return self

    def columns(self, warehouse: Warehouse, no_rows: Query, table: str | None) -> list[Column]:
        described, declared = driver_columns(warehouse, no_rows), declared_types(warehouse, table)
        columns = (declared_column(one.name, declared) for one in described)
        # A column of text may be one of dates.
        return [c._replace(is_in_doubt=True) if c.holds is ColumnType.TEXT else c for c in columns]

    def own_query(self, select: str) -> sa.FromClause:
        """SQLite reads a mistyped "name" as text, so the feature would be a constant.

        A `name` can only be a name.
        """

        def in_backticks(token: re.Match[str]) -> str:
            if token[1] is None:
                return token[0]
            return "`" + token[1].replace('""', '"').replace("`", "``") + "`"

        return subquery(_QUOTED_OR_COMMENT.sub(in_backticks, select))

    def for_other_clients(self) -> Engine:
        plain = Sqlite()
        plain.number = Engine.number
        return plain
