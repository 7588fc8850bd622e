"""MySQL 8.0.17 and later, and MariaDB."""

from collections.abc import Sequence
from typing import Any, ClassVar

import sqlalchemy as sa

from psi_jobs.domain.bins import Cells
from psi_jobs.domain.columns import ColumnType
from psi_jobs.stats.cells import padded_cuts
from psi_jobs.warehouse.aggregates import Aggregates, Cuts, with_missing
from psi_jobs.warehouse.columns import Described, DriverColumn, no_rows_of
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import ConnectArgs, Engine
from psi_jobs.warehouse.packed_sums import unpack_sum, weight_exponent
from psi_jobs.warehouse.sql import NUMBER_PATTERN, Expression, Snippet, Sql, column, double_literal

SLOTS_IN_A_SUM = 5  # a DECIMAL holds 65 digits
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
    text = "CAST(CONVERT({} USING utf8mb4) AS BINARY)"
    zoned = "TIMESTAMP '{}'"
    row_hash = "CRC32(CONCAT_WS(',', {}))"

    def for_connection(self, connection: sa.Connection) -> Engine:
        """A mysql:// URL often leads to MariaDB."""
        return MariaDb() if getattr(connection.dialect, "is_mariadb", False) else self

    def column_types(self, warehouse: Warehouse, described: Described) -> list[ColumnType]:
        columns = described.columns
        types = [_TYPE_BY_CODE.get(entry.type_code, ColumnType.OTHER) for entry in columns]
        textual = [at for at, holds in enumerate(types) if holds is ColumnType.TEXT]
        if not textual:
            return types
        # Text and blobs share their codes. MariaDB's JSON is a LONGTEXT with a binary collation.
        probes = [sa.func.collation(sa.func.max(column(columns[at].name))) for at in textual]
        (collations,) = warehouse.rows(no_rows_of(described.relation, *probes))
        for at, collation in zip(textual, collations, strict=True):
            is_json = collation == "utf8mb4_bin" and columns[at].size > 2**28
            if collation == "binary" or is_json:
                types[at] = ColumnType.OTHER
        return types

    def decimal_places(self, column: DriverColumn) -> int | None:
        return column.scale if column.type_code in _DECIMAL_CODES else None

    def aggregates(self, sql: Sql, value: Expression, cuts: Cuts) -> Aggregates:
        """Count the cells in packed sums, each of which holds a run of a few slots."""
        bounds = list(map(double_literal, padded_cuts(cuts)[:-1]))
        weights = " ".join(
            f"WHEN {place + 1} THEN {10 ** weight_exponent(place)}"
            for place in range(SLOTS_IN_A_SUM)
        )
        runs = (
            ", ".join(bounds[first : first + SLOTS_IN_A_SUM + 1])
            for first in range(0, len(bounds), SLOTS_IN_A_SUM)
        )
        sums = [Snippet(f"SUM(CASE INTERVAL({{}}, {run}) {weights} END)", value) for run in runs]

        def decode(answers: Sequence[Any], rows: int) -> Cells:
            slots = [count for total in answers for count in unpack_sum(total, SLOTS_IN_A_SUM)]
            return with_missing(slots[: len(bounds)], rows)

        return Aggregates(sums, decode)


class MariaDb(MySql):
    """A MariaDB server, which spells the time limit differently."""

    default_driver = "mariadb+pymysql"
    begin = ("SET time_zone = '+00:00', max_statement_time = {seconds}", _SNAPSHOT)
