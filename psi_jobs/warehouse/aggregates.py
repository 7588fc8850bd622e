"""The SQL aggregates that count one numeric feature's cells, in each engine's fastest shape."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.bins import Cells
from psi_jobs.stats.cells import cells_from_below, padded_cuts
from psi_jobs.warehouse.sql import Expression, Snippet, Sql, double_literal, integer

Cuts = Sequence[float]
PACKED_DIGITS = 12
SLOTS_IN_A_DECIMAL = 5  # MySQL's holds 65 digits


class Aggregates(NamedTuple):
    """What to select, and how to read the answer given the group's rows."""

    entries: list[Expression]
    decode: Callable[[Sequence[Any], int], Cells]


def aggregates_for(sql: Sql, value: Expression, cuts: Cuts) -> Aggregates:
    shapes = {"packed": _packed, "interval": _interval, "histogram": _histogram}
    return shapes.get(sql.engine.counting, _cumulative)(sql, value, cuts)


def _cumulative(sql: Sql, value: Expression, cuts: Cuts) -> Aggregates:
    entries: list[Expression] = [
        sa.func.count(sa.case((sql.below(value, fence), integer(1)))) for fence in padded_cuts(cuts)
    ]
    return Aggregates(entries, cells_from_below)


def _from_slots(slots: Mapping[int, int], cuts: Cuts, rows: int) -> Cells:
    finite = [slots.get(slot, 0) for slot in range(1, len(cuts) + 2)]
    return [*finite, rows - sum(finite)]


def _unpack(total: Any, first: int, slots: int) -> dict[int, int]:
    number, counts = int(total or 0), {}
    for slot in range(first, first + slots):
        number, counts[slot] = divmod(number, 10**PACKED_DIGITS)
    return counts


def _packed(sql: Sql, value: Expression, cuts: Cuts) -> Aggregates:
    """PostgreSQL pays by the aggregate. So a row adds a power of 10^12 to one exact sum, and each
    run of twelve digits in that sum is the count of one slot."""
    slots = len(cuts) + 1
    bounds = ",".join(map(repr, padded_cuts(cuts)))
    weights = ",".join(f"1e{PACKED_DIGITS * at}" for at in range(slots))
    # Arrays start at 1, so the outer slots, which mean missing, pick NULL. The braces are doubled
    # because the template is formatted once more.
    template = (
        f"sum(('{{{{{weights}}}}}'::numeric[])[width_bucket({{}}, '{{{{{bounds}}}}}'::float8[])])"
    )
    return Aggregates(
        [Snippet(template, value)],
        lambda entry, rows: _from_slots(_unpack(entry[0], 1, slots), cuts, rows),
    )


def _interval(sql: Sql, value: Expression, cuts: Cuts) -> Aggregates:
    """The same idea for MySQL, a few slots to a sum."""
    bounds = list(map(double_literal, padded_cuts(cuts)[:-1]))
    starts = range(0, len(bounds), SLOTS_IN_A_DECIMAL)
    weights = " ".join(
        f"WHEN {at + 1} THEN {10 ** (PACKED_DIGITS * at)}" for at in range(SLOTS_IN_A_DECIMAL)
    )
    runs = (", ".join(bounds[start : start + SLOTS_IN_A_DECIMAL + 1]) for start in starts)

    def decode(entries: Sequence[Any], rows: int) -> Cells:
        counts: dict[int, int] = {}
        for start, total in zip(starts, entries, strict=True):
            counts |= _unpack(total, start + 1, SLOTS_IN_A_DECIMAL)
        return _from_slots(counts, cuts, rows)

    return Aggregates(
        [Snippet(f"SUM(CASE INTERVAL({{}}, {run}) {weights} END)", value) for run in runs], decode
    )


def _histogram(sql: Sql, value: Expression, cuts: Cuts) -> Aggregates:
    # Trino's width_bucket refuses NaN and infinite bounds.
    bounds = ", ".join(map(double_literal, padded_cuts(cuts)[:-1]))
    template = f"histogram(IF(is_finite({{0}}), width_bucket({{0}}, ARRAY[{bounds}])))"
    return Aggregates(
        [Snippet(template, value)], lambda entry, rows: _from_slots(entry[0] or {}, cuts, rows)
    )
