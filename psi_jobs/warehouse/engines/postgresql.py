"""PostgreSQL 14 and later."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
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
from psi_jobs.warehouse.batches import VALUES_A_BATCH, packed_rows, some_at_a_time, unpacked
from psi_jobs.warehouse.columns import Column, driver_columns
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import ConnectArgs, Engine
from psi_jobs.warehouse.packed_sums import unpack_sum, weight_exponent
from psi_jobs.warehouse.sql import NUMBER_PATTERN, Expression, Query, Snippet, Sql, column, integer
from psi_jobs.warehouse.weights import cases_in, without_weight

LEAST_GROUPING_SETS = 8  # for fewer, a second scan costs more than it saves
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
        return _packed_sum(value, cuts, lambda power: power)

    def weighted_aggregates(
        self, sql: Sql, value: Expression, cuts: Cuts, weight: Expression
    ) -> Aggregates:
        # A double would become `numeric` by way of text, which is slow.
        return _packed_sum(value, cuts, lambda power: power * sa.cast(weight, sa.BigInteger))

    def computed_once(self, rows: Query) -> Query:
        """The scan stays parallel only if the 0 is quoted, and so needs no cast to `bigint`."""
        return rows.offset(sa.literal_column("'0'"))

    def unnested(self, sql: Sql, query: Query, values: Sequence[Expression]) -> Query:
        """A list of VALUES would be set up again for every row, and `unnest` is not parallel."""
        rows = (
            sa.select(integer(at).label("psi_v0"), value.label("psi_v1"))
            for at, value in enumerate(values)
        )
        stacked = sa.union_all(*rows).subquery("psi_features").lateral("psi_features")
        (relation,) = query.get_final_froms()
        return query.join_from(relation, stacked, sa.true()).add_columns(*stacked.c)

    def levels_of_one_day(
        self, warehouse: Warehouse, query: Query, levels: Sequence[Expression]
    ) -> Query | None:
        """GROUPING SETS takes half the work, but uses one core. So two workers take half each.

        Where the planner expects too many levels to hash, it would sort once for each feature.
        """
        if len(levels) < LEAST_GROUPING_SETS:
            return None
        numbered, half = list(enumerate(levels)), len(levels) // 2
        halves = (_grouping_sets(query, part) for part in (numbered[:half], numbered[half:]))
        both = sa.select(sa.union_all(*halves).subquery("psi_halves"))
        plan = str(warehouse.rows(Snippet("EXPLAIN {}", both)))
        return both if "Parallel Append" in plan and "Sort" not in plan else None

    def column_pieces(self, warehouse: Warehouse, query: Query) -> Iterator[list[Values]]:
        width = len(query.selected_columns)
        # An array is sent as a header, and then each item's length and bytes.
        item = [("length", "V4"), ("value", ">f8")]
        layout = np.dtype([("header", "V20"), ("items", item, (width,))])

        def unpack(arrays: list[bytes]) -> Values:
            values: Values = np.frombuffer(b"".join(arrays), layout)["items"]["value"]
            return values

        packed = packed_rows(query, "coalesce({}, 'NaN')", "array_send(ARRAY[{}])")
        read = _streamed if warehouse.connection.dialect.driver == "psycopg" else some_at_a_time
        return unpacked(read(warehouse, packed, width), unpack)


def _packed_sum(
    value: Expression, cuts: Cuts, added: Callable[[Expression], Expression]
) -> Aggregates:
    """`added` gives what a row adds to the sum, from the power of ten of its slot."""
    slots = len(cuts) + 1
    bounds = _array(map(repr, padded_cuts(cuts)), "float8")
    powers = _array((f"1e{weight_exponent(place)}" for place in range(slots)), "numeric")
    # Arrays start at 1, so the two outer slots, which mean missing, pick NULL and add nothing.
    power = Snippet(f"({powers})[width_bucket({{}}, {bounds})]", value)

    def decode(answers: Sequence[Any], rows: int) -> Cells:
        return with_missing(unpack_sum(answers[0], slots), rows)

    return Aggregates([Snippet("sum({})", added(power))], decode)


def _streamed(warehouse: Warehouse, query: Query, width: int) -> Iterator[Sequence[Any]]:
    """Unlike a cursor, this is binary, and the server works on while we do."""
    from psycopg import capabilities

    size, statement = VALUES_A_BATCH // width, warehouse.render(query)
    chunk = size if capabilities.has_stream_chunked() else 1
    with warehouse.guarded() as driver, driver.cursor() as cursor:
        rows = cursor.stream(statement, binary=True, size=chunk)
        while some := list(islice(rows, size)):
            yield some


def _grouping_sets(query: Query, levels: Sequence[tuple[int, Expression]]) -> Query:
    labelled = (level.label(f"psi_level{at}") for at, level in levels)
    rows = query.add_columns(*labelled).subquery("psi_rows")
    columns = without_weight(rows)
    keys, values = columns[: -len(levels)], columns[-len(levels) :]
    is_grouped_by = (sa.func.grouping(value) == integer(0) for value in values)
    position = sa.case(*zip(is_grouped_by, (integer(at) for at, _ in levels), strict=True))
    level = sa.func.coalesce(*values)  # all but that one are NULL
    counted = position.label("psi_v0"), level.label("psi_v1"), cases_in(rows).label("n")
    return sa.select(*keys, *counted).group_by(*keys, sa.func.grouping_sets(*values))


def _array(items: Iterable[str], item_type: str) -> str:
    """Spell an array for a Snippet's template, in which a brace has to be doubled."""
    return "'{{" + ",".join(items) + "}}'::" + item_type + "[]"
