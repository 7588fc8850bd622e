"""PostgreSQL 14 and later."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, ClassVar

import numpy as np
import sqlalchemy as sa

from psi_jobs.domain.bins import Cells
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.stats.cells import padded_cuts
from psi_jobs.stats.fit import Values
from psi_jobs.warehouse.aggregates import Aggregates, Cuts, with_missing
from psi_jobs.warehouse.batches import VALUES_A_BATCH, packed_rows
from psi_jobs.warehouse.columns import Column, driver_columns
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import ConnectArgs, Engine
from psi_jobs.warehouse.packed_sums import unpack_sum, weight_exponent
from psi_jobs.warehouse.sql import NUMBER_PATTERN, Expression, Query, Snippet, Sql, column

_TYPE_BY_OID = {
    **dict.fromkeys((20, 21, 23), ColumnType.INTEGER),
    **dict.fromkeys((701, 1700), ColumnType.DOUBLE),
    **dict.fromkeys((18, 19, 25, 1042, 1043), ColumnType.TEXT),
    700: ColumnType.REAL,
    790: ColumnType.MONEY,
    1186: ColumnType.DURATION,
    16: ColumnType.BOOLEAN,
    1082: ColumnType.DATE,
    1114: ColumnType.TIMESTAMP,
    1184: ColumnType.ZONED,
}
_COLUMN_GRANTS = (
    "SELECT attname, has_column_privilege(attrelid, attnum, 'SELECT') FROM pg_catalog.pg_attribute "
    "WHERE attrelid = to_regclass({}) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
)


class PostgreSql(Engine):
    """A PostgreSQL server, read in one read-only snapshot."""

    default_driver = "postgresql+psycopg"
    extra = "postgres"
    connect_args: ClassVar[ConnectArgs] = {"connect_timeout": 30}
    begin = (
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "SET LOCAL statement_timeout = {ms}",
        "SET LOCAL jit = off",  # compiling hundreds of aggregates takes longer than the scan
    )
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: (
            f"CASE WHEN CAST({{0}} AS TEXT) ~ '{NUMBER_PATTERN}' "
            "AND length(CAST({0} AS TEXT)) < 99 "  # a longer one could overflow
            "THEN CAST(CAST({0} AS TEXT) AS DOUBLE PRECISION) END"
        ),
        ColumnType.MONEY: "CAST(CAST({} AS NUMERIC) AS DOUBLE PRECISION)",
        ColumnType.DURATION: "CAST(EXTRACT(EPOCH FROM {}) AS DOUBLE PRECISION)",
    }
    text = 'CAST({} AS TEXT) COLLATE "C"'
    zoned = "TIMESTAMPTZ '{}+00'"
    row_hash = "hash_record_extended(ROW({}), 0)"
    select_entries = 1_600

    def recover_from(self, error: PsiError, warehouse: Warehouse) -> bool:
        """A replica drops a query that holds up its replay. The next starts from a later state."""
        if error.kind is not Failure.UNSETTLED:
            return False
        warehouse.connection.rollback()
        return True

    def column_grants(self, warehouse: Warehouse, table: str) -> dict[str, bool]:
        spelt = sa.literal(warehouse.sql.spelt(table))
        return {name: bool(may) for name, may in warehouse.rows(Snippet(_COLUMN_GRANTS, spelt))}

    def columns(self, warehouse: Warehouse, no_rows: Query, table: str | None) -> list[Column]:
        described, known = driver_columns(warehouse, no_rows), dict(_TYPE_BY_OID)
        if any(one.type_code not in known for one in described):
            # Enums, and extension types such as citext, have a different OID in every database.
            types = sa.select(column("oid")).select_from(sa.table("pg_type", schema="pg_catalog"))
            textual = warehouse.rows(types.where(column("typcategory").in_(["E", "S"])))
            known |= {oid: ColumnType.TEXT for (oid,) in textual}
        return [
            Column(name, known.get(oid, ColumnType.OTHER), {790: 2, 1700: scale}.get(oid))
            for name, oid, *_, scale in described
        ]

    def aggregates(self, sql: Sql, value: Expression, cuts: Cuts) -> Aggregates:
        """Count all the cells in one packed sum, which `numeric` holds exactly at any length."""
        slots = len(cuts) + 1
        bounds = _array(map(repr, padded_cuts(cuts)), "float8")
        weights = _array((f"1e{weight_exponent(place)}" for place in range(slots)), "numeric")
        # Arrays start at 1, so the two outer slots, which mean missing, pick NULL and add nothing.
        packed_sum = Snippet(f"sum(({weights})[width_bucket({{}}, {bounds})])", value)

        def decode(answers: Sequence[Any], rows: int) -> Cells:
            return with_missing(unpack_sum(answers[0], slots), rows)

        return Aggregates([packed_sum], decode)

    def unnested(self, query: Query, levels: Sequence[Expression]) -> Query:
        """Two calls of `unnest` in one select list go in step."""
        positions = Snippet(f"unnest({_array(map(str, range(len(levels))), 'int')})")
        values = Snippet("unnest(ARRAY[{}])", *levels)
        return query.add_columns(positions.label("psi_v0"), values.label("psi_v1"))

    def column_pieces(self, warehouse: Warehouse, query: Query) -> Iterator[list[Values]]:
        """A cursor of our own can be fetched in binary, which spares writing it out in hex."""
        width = len(query.selected_columns)
        packed = packed_rows(query, "coalesce({}, 'NaN')", "array_send(ARRAY[{}])")
        declare = warehouse.render(Snippet("DECLARE psi_values NO SCROLL CURSOR FOR {}", packed))
        fetch = f"FETCH {VALUES_A_BATCH // width} FROM psi_values"
        in_binary = {"binary": True} if warehouse.connection.dialect.driver == "psycopg" else {}
        # An array is sent as a header, and then each item's length and bytes.
        layout = np.dtype(
            [("header", "V20"), ("items", [("length", "V4"), ("value", ">f8")], width)]
        )
        with warehouse.guarded() as driver, closing(driver.cursor()) as cursor:
            cursor.execute("SET LOCAL cursor_tuple_fraction = 1")  # plan for all the rows
            cursor.execute(declare)
            while True:
                cursor.execute(fetch, **in_binary)
                if not (rows := cursor.fetchall()):
                    break
                arrays = np.frombuffer(b"".join(array for (array,) in rows), layout)
                yield list(arrays["items"]["value"].T)
            cursor.execute("CLOSE psi_values")


def _array(items: Iterable[str], item_type: str) -> str:
    """Spell an array for a Snippet's template, in which a brace has to be doubled."""
    return "'{{" + ",".join(items) + "}}'::" + item_type + "[]"
