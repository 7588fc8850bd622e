"""MySQL 8.0.17 and later, and MariaDB."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.stats.cells import padded_cuts
from psi_jobs.stats.fit import Values
from psi_jobs.warehouse.aggregates import Cuts
from psi_jobs.warehouse.batches import Batch, key_columns, pieces_from_text, some_at_a_time
from psi_jobs.warehouse.columns import Column, driver_columns
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import ConnectArgs, Engine, Running
from psi_jobs.warehouse.sql import (
    NUMBER_PATTERN,
    Expression,
    Query,
    Snippet,
    column,
    double_literal,
)

_SNAPSHOT = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"
_DECIMAL_CODES = (0, 246)
_TYPE_BY_CODE = {
    **dict.fromkeys((1, 2, 3, 8, 9, 13, 16), ColumnType.INTEGER),
    **dict.fromkeys((5, *_DECIMAL_CODES), ColumnType.DOUBLE),
    **dict.fromkeys((15, 247, 248, 249, 250, 251, 252, 253, 254), ColumnType.TEXT),
    **dict.fromkeys((10, 14), ColumnType.DATE),
    4: ColumnType.REAL,
    6: ColumnType.EMPTY,
    7: ColumnType.ZONED,
    11: ColumnType.DURATION,
    12: ColumnType.TIMESTAMP,
}


class MySql(Engine):
    """A MySQL server, read in one read-only snapshot."""

    default_driver = "mysql+pymysql"
    extra = "mysql"
    connect_args: ClassVar[ConnectArgs] = {"connect_timeout": 30}
    begin = ("SET time_zone = '+00:00', max_execution_time = {ms}", _SNAPSHOT)
    double = "CAST({} AS DOUBLE)"
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: (
            f"CASE WHEN {{0}} REGEXP '{NUMBER_PATTERN}' THEN CAST({{0}} AS DOUBLE) END"
        ),
        ColumnType.DURATION: "CAST(TIME_TO_SEC({}) AS DOUBLE)",
    }
    single = "CAST({} AS FLOAT)"
    not_finite = ()
    text = "CAST(CONVERT({} USING utf8mb4) AS BINARY)"
    zoned = "TIMESTAMP '{}'"
    row_hash = "CRC32(CONCAT_WS(',', {}))"
    counting = "fetched slots"

    def for_connection(self, connection: sa.Connection) -> Engine:
        """A mysql:// URL often leads to MariaDB."""
        return MariaDb() if getattr(connection.dialect, "is_mariadb", False) else self

    def cancel(self, running: Running, connector: sa.Engine) -> None:
        # Oracle's own driver has another name for it.
        number = getattr(running.driver, "connection_id", None) or running.driver.thread_id()
        with connector.connect() as other:
            other.exec_driver_sql(f"KILL QUERY {number:d}")

    def column_grants(self, warehouse: Warehouse, table: str) -> dict[str, bool]:
        """A column without any grant is not even listed."""
        listing = Snippet(
            "SHOW FULL COLUMNS FROM {}", sa.literal_column(warehouse.sql.spelt(table))
        )
        return {
            name: "select" in (privileges or "")
            for name, *_, extra, privileges, _ in warehouse.rows(listing)
            if "INVISIBLE" not in (extra or "")
        }

    def columns(self, warehouse: Warehouse, no_rows: Query, table: str | None) -> list[Column]:
        described = driver_columns(warehouse, no_rows)
        types = {one.name: _TYPE_BY_CODE.get(one.type_code, ColumnType.OTHER) for one in described}
        if textual := [one for one in described if types[one.name] is ColumnType.TEXT]:
            # Text and blobs share codes. MariaDB's JSON is a LONGTEXT with a binary collation.
            probes = [sa.func.collation(sa.func.max(column(one.name))) for one in textual]
            (collations,) = warehouse.rows(no_rows.with_only_columns(*probes))
            for one, collation in zip(textual, collations, strict=True):
                is_json = collation == "utf8mb4_bin" and one.size > 2**28
                if collation == "binary" or is_json:
                    types[one.name] = ColumnType.OTHER
        return [
            Column(name, types[name], scale if code in _DECIMAL_CODES else None)
            for name, code, *_, scale in described
        ]

    def slot_batches(
        self, warehouse: Warehouse, keys: Query, values: Sequence[Expression], cuts: Sequence[Cuts]
    ) -> Iterator[Batch]:
        """Each row comes as one string, with a byte for each slot, or two if there are many."""
        is_narrow = max(map(len, cuts)) < 250
        # INTERVAL gives -1 for NULL, and CHAR writes a number from 256 up as two bytes.
        offset, slot_type = (1, "u1") if is_narrow else (257, ">u2")
        slots = []
        for value, its_cuts in zip(values, cuts, strict=True):
            bounds = ", ".join(map(double_literal, padded_cuts(its_cuts)[:-1]))
            slots.append(Snippet(f"INTERVAL({{}}, {bounds}) + {offset}", value))
        query = keys.add_columns(Snippet("CHAR({})", *slots))
        for rows in some_at_a_time(warehouse, query, len(values)):
            table = np.frombuffer(b"".join([row[-1] for row in rows]), slot_type)
            columns = table.reshape(len(rows), -1).T.clip(min=offset) - offset
            yield Batch(len(rows), key_columns(rows, len(keys.selected_columns)), list(columns))

    def column_pieces(self, warehouse: Warehouse, query: Query) -> Iterator[list[Values]]:
        return pieces_from_text(warehouse, query, "IFNULL(CONCAT({}), 'nan')")


class MariaDb(MySql):
    """A MariaDB server, which spells the time limit differently."""

    default_driver = "mariadb+pymysql"
    begin = ("SET time_zone = '+00:00', max_statement_time = {seconds}", _SNAPSHOT)
