"""The SQL aggregates that count one numeric feature's cells."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.bins import Cells
from psi_jobs.stats.cells import cells_from_below, padded_cuts
from psi_jobs.warehouse.sql import Expression, Sql, integer

Cuts = Sequence[float]


class Aggregates(NamedTuple):
    """What to select for a feature, and how to turn the answers and the row count into cells."""

    entries: Sequence[Expression]
    decode: Callable[[Sequence[Any], int], Cells]


def count_under_each_cut(sql: Sql, value: Expression, cuts: Cuts) -> Aggregates:
    """Use one COUNT for each cut, which every engine can do."""
    conditions = (sql.below(value, cut) for cut in padded_cuts(cuts))
    entries = [sa.func.count(sa.case((condition, integer(1)))) for condition in conditions]
    return Aggregates(entries, cells_from_below)


def weigh_under_each_cut(sql: Sql, value: Expression, cuts: Cuts, weight: Expression) -> Aggregates:
    """Like `count_under_each_cut`, for rows that have weights."""
    conditions = (sql.below(value, cut) for cut in padded_cuts(cuts))
    entries = [sa.func.sum(sa.case((condition, weight))) for condition in conditions]
    return Aggregates(entries, cells_from_sums)


def cells_from_sums(below: Sequence[Any], rows: int) -> Cells:
    """A sum of weights is a double, or NULL if no row added to it."""
    return cells_from_below([round(cases or 0) for cases in below], rows)


def with_missing(finite_cells: list[int], rows: int) -> Cells:
    """Add the last cell, which has the rows that are in no other."""
    return [*finite_cells, rows - sum(finite_cells)]
