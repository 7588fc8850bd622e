"""Count categorical features, many to a scan, without fetching a row for every rare level."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.stats.levels import MOST_LEVELS
from psi_jobs.warehouse.grouping import Group, Grouping, level_text
from psi_jobs.warehouse.sql import Expression, Query, Sql, integer
from psi_jobs.warehouse.weights import cases_by_the_rest


@dataclass
class RowsByLevel:
    """One feature's rows in one group. The levels may be customers' names, so it is not stored."""

    rows: int = 0  # those of the levels that were too rare to tell apart included
    levels: defaultdict[str | None, int] = field(default_factory=lambda: defaultdict(int))

    def withholding(self, withheld: Container[str], stand_ins: Mapping[str, str]) -> RowsByLevel:
        """A withheld level that has no stand-in is no longer told apart."""
        kept = RowsByLevel(self.rows)
        for level, rows in self.levels.items():
            if level is None or level not in withheld:
                kept.levels[level] += rows
            elif level in stand_ins:
                kept.levels[stand_ins[level]] += rows
        return kept


def count_levels(
    grouping: Grouping, types: Mapping[str, ColumnType]
) -> dict[str, dict[Group, RowsByLevel]]:
    warehouse, names = grouping.source.warehouse, list(types)
    counted: dict[str, dict[Group, RowsByLevel]] = {n: defaultdict(RowsByLevel) for n in names}
    size = warehouse.engine.stacked_features
    for first in range(0, len(names), size):
        part = {name: types[name] for name in names[first : first + size]}
        rows = warehouse.rows(plan_level_query(grouping, part))
        # There is a row for every level, so what depends only on the rest of it is done once.
        by_feature: dict[tuple[Any, ...], list[Sequence[Any]]] = defaultdict(list)
        for row in rows:
            by_feature[tuple(row[: grouping.width + 1])].append(row)
        for keys, of_feature in by_feature.items():
            name = names[first + keys[-1]]
            seen = counted[name][grouping.group_of(keys)]
            _add_rows(seen, of_feature, types[name], warehouse.sql)
            grouping.checked_count(seen.rows)
    return counted


def _add_rows(
    seen: RowsByLevel, rows: Iterable[Sequence[Any]], holds: ColumnType, sql: Sql
) -> None:
    is_number = holds.is_number
    for row in rows:
        level, is_folded, count = row[-3:]
        seen.rows += round(count)
        if not is_folded:
            is_plain_text = isinstance(level, str) and not is_number
            seen.levels[level if is_plain_text else level_text(sql, level, holds)] += round(count)


def plan_level_query(grouping: Grouping, types: Mapping[str, ColumnType]) -> Query:
    """Plan a query for the rows in each group, feature and level.

    All but each day's commonest levels are folded into one row. A level stays if it has more rows
    than the first for which there is no room. So ties stay or go together, and no collation decides
    between them.
    """
    zero, one = integer(0), integer(1)
    counted = _rows_by_level(grouping, types).subquery("psi_levels")

    def day_and_feature(table: sa.Subquery) -> Sequence[Expression]:
        return [table.c.psi_k0, table.c.psi_v0] if grouping.days > 1 else [table.c.psi_v0]

    total: Expression = counted.c.n
    stands_for_level: Expression = counted.c.psi_v1.is_not(None)
    if grouping.segments:
        level = [*day_and_feature(counted), counted.c.psi_v1]
        total = sa.func.sum(counted.c.n).over(partition_by=level)
        stands_for_level &= (
            sa.func.row_number().over(partition_by=level, order_by=counted.c.n) == one
        )
    once = sa.case((stands_for_level, one), else_=zero)
    totals = sa.select(*counted.c, total.label("total"), once.label("once")).subquery("psi_totals")
    place = sa.func.row_number().over(
        partition_by=day_and_feature(totals), order_by=[totals.c.once.desc(), totals.c.total.desc()]
    )
    placed = sa.select(*totals.c, place.label("place")).subquery("psi_places")
    is_first_left_out = (placed.c.once == one) & (placed.c.place == integer(MOST_LEVELS + 1))
    # A sum of one row. MariaDB would work out a MAX afresh for every row.
    too_few = sa.func.sum(sa.case((is_first_left_out, placed.c.total), else_=zero))
    too_few_rows = too_few.over(partition_by=day_and_feature(placed)).label("too_few")
    ranked = sa.select(*placed.c, too_few_rows).subquery("psi_ranks")
    is_kept = ranked.c.psi_v1.is_(None) | (ranked.c.total > ranked.c.too_few)
    folded = sa.select(
        *grouping.keys(ranked),
        ranked.c.psi_v0,
        sa.case((is_kept, ranked.c.psi_v1)).label("psi_v1"),
        sa.case((is_kept, zero), else_=one).label("folded"),
        ranked.c.n,
    ).subquery("psi_folded")
    *keys, count = folded.c
    return sa.select(*keys, sa.func.sum(count)).group_by(*keys)


def _rows_by_level(grouping: Grouping, types: Mapping[str, ColumnType]) -> Query:
    source = grouping.source
    if grouping.is_one_day and source.has_every_feature_in_each_row:
        levels = [source.level(name, holds) for name, holds in types.items()]
        faster = source.sql.engine.levels_of_one_day(source.warehouse, grouping.select(), levels)
        if faster is not None:
            return faster
    rows = source.stacked_levels(grouping.select(), types).subquery("psi_rows")
    return cases_by_the_rest(rows, "n")
