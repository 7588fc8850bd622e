"""The wide layout: a row for each case, and a column for each feature."""

from collections.abc import Collection, Sequence

import numpy as np
import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import Period
from psi_jobs.stats.fit import Values
from psi_jobs.warehouse.count_numbers import count_columns
from psi_jobs.warehouse.count_slots import count_slots
from psi_jobs.warehouse.failures import TornRead
from psi_jobs.warehouse.grouping import (
    GroupCells,
    Grouping,
    NumericColumn,
    cell_offsets,
    too_many_segments,
)
from psi_jobs.warehouse.source import Source, ValueFilter
from psi_jobs.warehouse.sql import Expression, Query, integer


class WideSource(Source):
    """Rows in which every column but the time column could be a feature."""

    has_every_feature_in_each_row = True

    def features(self, period: Period | None) -> dict[str, ColumnType]:
        time_column = find_name(self.settings.time_column, self.columns)
        return {name: holds for name, holds in self.columns.items() if name != time_column}

    def column_of(self, feature: str) -> str:
        return feature

    def number(self, feature: str) -> Expression:
        return self.column_as_number(feature)

    def level(self, feature: str, holds: ColumnType) -> Expression:
        return self.column_as_level(feature)

    def rows_of(self, query: Query, feature: str) -> Query:
        return query

    def stacked(self, query: Query, features: Sequence[str]) -> Query:
        positions, is_outer = self.sql.numbered(len(features)), self.sql.engine.needs_outer_join
        return query.join_from(self.relation, positions, integer(1) == integer(1), isouter=is_outer)

    def _stacked_values(
        self, query: Query, features: Sequence[str], values: Sequence[Expression]
    ) -> Query:
        stacked = self.sql.engine.unnested(self.sql, query, values)
        return super()._stacked_values(query, features, values) if stacked is None else stacked

    def count_numbers(self, grouping: Grouping, features: Sequence[NumericColumn]) -> GroupCells:
        if not (features and self.sql.engine.counting == "slots"):
            return count_columns(grouping, features)
        counted, starts = count_slots(grouping, features), cell_offsets(features)
        if len(counted) > grouping.most_groups:
            raise too_many_segments(grouping.segments)
        for cells in counted.values():
            rows = np.add.reduceat(cells, starts[:-1])  # as each feature has them
            if rows.min() != rows.max():
                raise TornRead
            cells[0] = rows[0]
        return counted

    @property
    def features_a_read(self) -> int:
        return self.sql.engine.select_entries - 1 - len(self.weight_entries)

    def rows_by_feature(
        self, features: Collection[str], period: Period | None, rows: int
    ) -> dict[str, int]:
        return dict.fromkeys(features, rows)

    def stored_rows_by_feature(
        self, features: Collection[str], period: Period | None
    ) -> dict[str, int]:
        ((rows,),) = self.warehouse.rows(self.select(period, sa.func.count()))
        return dict.fromkeys(features, rows)

    def columns_in_use(self, features: Sequence[str]) -> list[str]:
        names = (find_name(name, self.columns) for name in (self.settings.time_column, *features))
        return list(filter(None, names))

    def select_values(self, features: Sequence[str], period: Period | None) -> Query:
        values = (self.number(name).label(f"psi_v{at}") for at, name in enumerate(features))
        return self.select(period, *values)

    def rows_to_hold(self, values: int, features: int) -> int:
        return values

    def split_values(self, columns: list[Values], features: int) -> list[Values]:
        return columns

    def split_weights(self, columns: list[Values], weights: Values, features: int) -> list[Values]:
        return [weights] * features

    def select_extremes(self, values: sa.Subquery, filters: Sequence[ValueFilter]) -> Query:
        kept = [keep(value) for keep, value in zip(filters, values.c, strict=True)]
        return sa.select(*(end(value) for value in kept for end in (sa.func.min, sa.func.max)))
