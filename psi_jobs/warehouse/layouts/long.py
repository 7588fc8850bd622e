"""The long layout: a log with a row for each model, feature, value and time."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from psi_jobs.config import limits
from psi_jobs.config.rows import LongLayout
from psi_jobs.domain.columns import ColumnType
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
)
from psi_jobs.warehouse.source import POSITION, Source, ValueFilter
from psi_jobs.warehouse.sql import Expression, Query, choose, column, integer
from psi_jobs.warehouse.weights import cases_in, cases_with


class _LoggedFeature(NamedTuple):
    rows: int
    stored_rows: int  # each counted once, whatever its weight
    holds: ColumnType


class LongSource(Source):
    """Rows in which one column names the feature, and another holds its value."""

    has_every_feature_in_each_row = False

    @property
    def layout(self) -> LongLayout:
        assert self.settings.long
        return self.settings.long

    def select(self, period: Period | None, *entries: Expression) -> Query:
        query = super().select(period, *entries)
        if not self.layout.model_column:
            return query
        model = self.layout.model or self.settings.model
        found = self.find(self.layout.model_column, "long")
        is_key = self.columns[found].is_number and model.isdecimal()
        return query.where(column(found) == (int(model) if is_key else model))

    def features(self, period: Period | None) -> dict[str, ColumnType]:
        return {name: logged.holds for name, logged in self._logged_features(period).items()}

    def column_of(self, feature: str) -> str:
        return self._value_column

    def number(self, feature: str) -> Expression:
        return self._number

    def level(self, feature: str, holds: ColumnType) -> Expression:
        return self.column_as_level(self._value_column if holds.is_number else self._text_column)

    def rows_of(self, query: Query, feature: str) -> Query:
        return self.stacked(query, [feature])

    def stacked(self, query: Query, features: Sequence[str]) -> Query:
        texts = [self.sql.level(sa.literal(name, sa.Unicode), ColumnType.TEXT) for name in features]
        listed = self.sql.numbered(len(features), texts)
        is_named = self.column_as_level(self._name_column) == listed.c.psi_name
        is_outer = self.sql.engine.needs_outer_join
        query = query.join_from(self.relation, listed, is_named, isouter=is_outer)
        query = query.where(sa.func.coalesce(POSITION, integer(-1)) >= integer(0))
        if self.columns[self._name_column] is not ColumnType.TEXT:
            return query
        # The same test on the bare column lets indexes and partitions on it work.
        return query.where(column(self._name_column).in_(features))

    def count_numbers(self, grouping: Grouping, features: Sequence[NumericColumn]) -> GroupCells:
        rows, counted = count_columns(grouping, []), count_slots(grouping, features)
        if not counted.keys() <= rows.keys():
            raise TornRead
        nothing = np.zeros(cell_offsets(features)[-1], np.int64)
        return {
            group: np.concatenate([its_rows, counted.get(group, nothing)[1:]])
            for group, its_rows in rows.items()
        }

    def stacked_numbers(self, query: Query, features: Sequence[str]) -> Query:
        entries = POSITION.label("psi_v0"), self._number.label("psi_v1")
        return self.stacked(query.add_columns(*entries), features)

    @property
    def features_a_read(self) -> int:
        return self.sql.engine.stacked_features

    def rows_by_feature(
        self, features: Collection[str], period: Period | None, rows: int
    ) -> dict[str, int]:
        return {name: logged.rows for name, logged in self._logged_features(period).items()}

    def stored_rows_by_feature(
        self, features: Collection[str], period: Period | None
    ) -> dict[str, int]:
        return {name: logged.stored_rows for name, logged in self._logged_features(period).items()}

    def columns_in_use(self, features: Sequence[str]) -> list[str]:
        """Without its key for the case, a log of few distinct values has few distinct rows."""
        return list(self.columns)

    def select_values(self, features: Sequence[str], period: Period | None) -> Query:
        entries = self.sql.double(POSITION).label("psi_v0"), self._number.label("psi_v1")
        return self.stacked(self.select(period, *entries), features)

    def rows_to_hold(self, values: int, features: int) -> int:
        return values * features

    def split_values(self, columns: list[Values], features: int) -> list[Values]:
        positions, values = columns
        return [values[positions == position] for position in range(features)]

    def split_weights(self, columns: list[Values], weights: Values, features: int) -> list[Values]:
        return self.split_values([columns[0], weights], features)

    def select_extremes(self, values: sa.Subquery, filters: Sequence[ValueFilter]) -> Query:
        kept = choose(values.c.psi_v0, [keep(values.c.psi_v1) for keep in filters])
        ends = sa.select(sa.func.min(kept), sa.func.max(kept))
        return ends.group_by(values.c.psi_v0).order_by(values.c.psi_v0)

    @property
    def _number(self) -> Expression:
        number = self.column_as_number(self._value_column)
        has_text = self.columns[self._text_column] is ColumnType.TEXT
        if has_text and self.sql.reads(ColumnType.NUMERIC_TEXT):
            return sa.func.coalesce(number, self.column_as_number(self._text_column))
        return number

    @cached_property
    def _name_column(self) -> str:
        return self.find(self.layout.feature_column, "long")

    @cached_property
    def _value_column(self) -> str:
        name = self.find(self.layout.value_column, "long")
        if not self.columns[name].compares_with(ColumnType.DOUBLE):
            raise self.config_error_for(
                "long",
                f"{name!r} holds {self.columns[name]}, not numbers. Use a `query` to split it "
                "into a numeric value_column and a text_column.",
            )
        return name

    @cached_property
    def _text_column(self) -> str:
        return self.find(self.layout.text_column or self.layout.value_column, "long")

    def _logged_features(self, period: Period | None) -> dict[str, _LoggedFeature]:
        rows = self.select(
            period,
            self.column_as_level(self._name_column).label("psi_c0"),
            column(self._value_column).label("psi_c1"),
            column(self._text_column).label("psi_c2"),
            *self.weight_entries,
        ).subquery()
        counts = [sa.func.count(), cases_with(rows, rows.c.psi_c1), cases_with(rows, rows.c.psi_c2)]
        if self.weight_column:
            counts.append(cases_in(rows))
        query = (
            sa.select(rows.c.psi_c0, *counts)
            .where(rows.c.psi_c0.is_not(None))
            .group_by(rows.c.psi_c0)
        )
        found = self.warehouse.rows(query.limit(limits.FEATURES + 1))
        if len(found) > limits.FEATURES:
            reason = f"feature_column has over {limits.FEATURES:,} names."
            raise self.config_error_for("long", reason)
        logged = {}
        for name, stored, numbers, texts, *weighted in found:
            # A log may repeat each number as text.
            holder = self._value_column if numbers * 2 >= texts else self._text_column
            holds = self.columns[holder] if numbers or texts else ColumnType.EMPTY
            total = round(weighted[0]) if weighted else stored
            logged[self.sql.decoded(name)] = _LoggedFeature(total, stored, holds)
        return dict(sorted(logged.items()))
