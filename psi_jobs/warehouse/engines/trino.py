"""Trino."""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from psi_jobs.domain.bins import Cells
from psi_jobs.domain.columns import ColumnType
from psi_jobs.stats.cells import padded_cuts
from psi_jobs.stats.fit import Values
from psi_jobs.warehouse.aggregates import Aggregates, Cuts, with_missing
from psi_jobs.warehouse.batches import packed_rows, some_at_a_time, unpacked
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import ConnectArgs, Engine
from psi_jobs.warehouse.sql import Expression, Query, Snippet, Sql, double_literal


class Trino(Engine):
    """A Trino cluster. The JVM limits the size of the code generated for one query."""

    extra = "trino"
    # Compressing a baseline's values takes the coordinator four times as long as sending them.
    connect_args: ClassVar[ConnectArgs] = {"http_headers": {"Accept-Encoding": "identity"}}
    begin = ("SET SESSION query_max_run_time = '{ms}ms'",)
    double = "CAST({} AS DOUBLE)"
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "TRY_CAST(trim({}) AS DOUBLE)",
        ColumnType.DURATION: "(to_milliseconds({}) / 1e3)",
    }
    text = "CAST({} AS VARCHAR)"
    row_hash = "crc32(to_utf8(concat_ws(',', {})))"
    hashable = "CAST({} AS VARCHAR)"
    select_entries = 250
    stacked_features = 50
    needs_outer_join = False

    def aggregates(self, sql: Sql, value: Expression, cuts: Cuts) -> Aggregates:
        """Count the cells with one histogram, which keeps the generated code small."""
        # width_bucket refuses NaN, and an infinite bound.
        listed = ",".join(map(double_literal, padded_cuts(cuts)[:-1]))
        bounds = f"CAST(split('{listed}', ',') AS ARRAY(DOUBLE))"  # ARRAY[] takes 254 at most
        template = f"histogram(IF(is_finite({{0}}), width_bucket({{0}}, {bounds})))"

        def decode(answers: Sequence[Any], rows: int) -> Cells:
            rows_by_slot = answers[0] or {}
            slots = range(1, len(cuts) + 2)
            return with_missing([rows_by_slot.get(slot, 0) for slot in slots], rows)

        return Aggregates([Snippet(template, value)], decode)

    def column_pieces(self, warehouse: Warehouse, query: Query) -> Iterator[list[Values]]:
        def unpack(rows: list[str]) -> Values:
            return np.frombuffer(b"".join(map(b64decode, rows)), ">f8")

        as_bytes = "transform(ARRAY[{}], value -> to_ieee754_64(value))"
        joined = f"to_base64(reduce({as_bytes}, X'', (all_, one) -> all_ || one, all_ -> all_))"
        packed = packed_rows(query, "coalesce({}, nan())", joined)
        return unpacked(some_at_a_time(warehouse, packed, len(query.selected_columns)), unpack)
