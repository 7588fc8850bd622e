"""A model's rows in a warehouse, and the interface that each layout of them provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import sqlalchemy as sa

from psi_jobs.config.rows import LongLayout
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import Cadence, Period
from psi_jobs.domain.precision import Precision
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.phrases import suggestion
from psi_jobs.stats.fit import Values
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.day_filter import DayFilter, TimeSettings, keyed_during, make_day_filter
from psi_jobs.warehouse.peek import first_time, first_value
from psi_jobs.warehouse.sql import Expression, Query, Sql, choose, column
from psi_jobs.warehouse.weights import TOO_MANY, WEIGHT, checked_weight, may_count

if TYPE_CHECKING:
    from psi_jobs.warehouse.grouping import Group, GroupCells, Grouping, NumericColumn

# In a query that has a row for each feature, this says which feature a row is for.
POSITION: Expression = sa.column("psi_position")

# A column is EMPTY where only values could show its type, and there were none.
_WEIGHT_TYPES = (ColumnType.INTEGER, ColumnType.REAL, ColumnType.DOUBLE, ColumnType.EMPTY)

ConfigErrorFor = Callable[[str, str], PsiError]
ValueFilter = Callable[[Expression], Expression]


class SourceSettings(NamedTuple):
    """Where some rows are, and how to tell which day each belongs to."""

    model: str
    table: str | None
    query: str | None
    time_column: str
    timezone: str
    stored_zone: str | None = None
    long: LongLayout | None = None
    recent: Period | None = None  # where to look, if values must show what a column holds
    cadence: Cadence = "daily"  # only a monthly model's time may be a month
    weight: str | None = None  # the column that says how many cases a row stands for

    @property
    def time_settings(self) -> TimeSettings:
        return TimeSettings(self.timezone, self.stored_zone, self.cadence)


@dataclass
class Source(ABC):
    """A table or query, whose columns are known. A subclass knows where the features are in it."""

    warehouse: Warehouse
    settings: SourceSettings
    relation: sa.FromClause
    columns: dict[str, ColumnType]
    config_error_for: ConfigErrorFor  # words a mistake, given the setting's key and the reason
    decimals: Mapping[str, int | None] = field(default_factory=dict)
    is_typed_by_values: bool = False  # whether a column's type came from the rows that were seen

    has_every_feature_in_each_row: ClassVar[bool]

    @property
    def sql(self) -> Sql:
        return self.warehouse.sql

    def find(self, name: str, key: str) -> str:
        """Return the column that the setting `key` names, as the warehouse spells it."""
        found = find_name(name, self.columns)
        if found is None:
            hint = suggestion(name, self.columns)
            raise self.config_error_for(key, f"there is no column {name!r}. {hint}")
        return found

    @cached_property
    def day_filter(self) -> DayFilter:
        name = self.find(self.settings.time_column, "time_column")
        try:
            return make_day_filter(
                self.warehouse.engine,
                column(name),
                self.columns[name],
                lambda: self._example_time(name),
                self.settings.time_settings,
            )
        except ValueError as advice:
            raise self.config_error_for("time_column", f"{name!r} {advice}") from None

    def _example_time(self, name: str) -> Any:
        """All the rows are searched only if the recent days have none."""
        rows, recent = sa.select().select_from(self.relation), self.settings.recent
        engine, holds = self.warehouse.engine, self.columns[name]
        time_settings = self.settings.time_settings
        is_recent = (
            keyed_during(engine, column(name), holds, recent, time_settings) if recent else None
        )
        if is_recent is not None:
            found = first_value(self.warehouse, rows.where(is_recent), name)
            if found is not None:
                return found
        return first_time(self.warehouse, rows, name, holds)

    def select(self, period: Period | None, *entries: Expression) -> Query:
        """Select from the period's rows, or from all of them. One of weight 0 is no row at all."""
        query = sa.select(*entries).select_from(self.relation)
        query = query.where(self.day_filter.during(period)) if period else query
        return query.where(may_count(column(self.weight_column))) if self.weight_column else query

    @cached_property
    def weight_column(self) -> str | None:
        if not self.settings.weight:
            return None
        name = self.find(self.settings.weight, "weight")
        if self.columns[name] not in _WEIGHT_TYPES:
            why = f"{name!r} holds {self.columns[name]}, not whole numbers. Cast it in a `query`."
            raise self.config_error_for("weight", why)
        return name

    @property
    def weight_entries(self) -> list[Expression]:
        """What to select so that rows can be counted: their weight, if they have one."""
        name = self.weight_column
        return [checked_weight(self.sql, column(name)).label(WEIGHT)] if name else []

    def checked_count(self, cases: Any, which_row: str) -> int:
        """Read a count of rows. Refuse a sum of weights that has a bad one in it."""
        count: int = round(cases or 0)
        if count >= TOO_MANY and self.weight_column:
            raise PsiError(
                Failure.QUERY_FAILED,
                f"The weight {self.weight_column!r} is NULL, negative, text or not a whole number "
                f"in a row {which_row}, or adds up to 10^12 or more. "
                "Correct the rows, or say in a `query` what they count for.",
            )
        return count

    def column_as_number(self, name: str) -> Expression:
        found = self.find(name, "features")
        return self.sql.double(column(found), self.columns[found])

    def precision_of(self, feature: str) -> Precision:
        """Return how the column that holds this feature's numbers rounds them."""
        name = self.column_of(feature)
        return Precision(self.columns.get(name) is ColumnType.REAL, self.decimals.get(name))

    def column_as_level(self, name: str) -> Expression:
        """Return a column as text that compares exactly, to group by."""
        found = self.find(name, "segments")
        return self.sql.level(column(found), self.columns[found])

    def stacked_levels(self, query: Query, types: Mapping[str, ColumnType]) -> Query:
        """Give the query a row for each feature. Its position is psi_v0, and its level psi_v1."""
        levels = [self.level(name, holds) for name, holds in types.items()]
        return self._stacked_values(query, list(types), levels)

    def stacked_numbers(self, query: Query, features: Sequence[str]) -> Query:
        """Like `stacked_levels`, with each feature's number."""
        return self._stacked_values(query, features, list(map(self.number, features)))

    def _stacked_values(
        self, query: Query, features: Sequence[str], values: Sequence[Expression]
    ) -> Query:
        entries = POSITION.label("psi_v0"), choose(POSITION, values).label("psi_v1")
        return self.stacked(query, features).add_columns(*entries)

    def totals_agree(self, feature_rows: Mapping[Group, int], rows: Mapping[Group, int]) -> bool:
        """Say whether one feature's rows by group could have been counted among these rows."""
        if self.has_every_feature_in_each_row:
            return feature_rows == rows
        return feature_rows.keys() <= rows.keys()

    @abstractmethod
    def features(self, period: Period | None) -> dict[str, ColumnType]:
        """Return everything that could be a feature, and what it holds."""

    @abstractmethod
    def column_of(self, feature: str) -> str:
        """Return the name of the column that holds a feature's numbers."""

    @abstractmethod
    def number(self, feature: str) -> Expression:
        """Return a feature's value as a double."""

    @abstractmethod
    def level(self, feature: str, holds: ColumnType) -> Expression:
        """Return a feature's value as text that compares exactly."""

    @abstractmethod
    def rows_of(self, query: Query, feature: str) -> Query:
        """Narrow the query to the rows that hold this feature."""

    @abstractmethod
    def stacked(self, query: Query, features: Sequence[str]) -> Query:
        """Give the query a row for each case and feature, numbered by POSITION."""

    @abstractmethod
    def count_numbers(self, grouping: Grouping, features: Sequence[NumericColumn]) -> GroupCells:
        """Count each group's rows, and the cells of each numeric feature in it."""

    # The rest is for fitting, which reads the values themselves.

    @property
    @abstractmethod
    def features_a_read(self) -> int:
        """The most features that one query for values may have."""

    @abstractmethod
    def rows_by_feature(
        self, features: Collection[str], period: Period | None, rows: int
    ) -> dict[str, int]:
        """Return how many of the period's `rows` hold each feature."""

    @abstractmethod
    def stored_rows_by_feature(
        self, features: Collection[str], period: Period | None
    ) -> dict[str, int]:
        """Like `rows_by_feature`, with each row counted once, whatever its weight."""

    @abstractmethod
    def columns_in_use(self, features: Sequence[str]) -> list[str]:
        """Return the columns that may be read to tell these features' rows apart."""

    @abstractmethod
    def select_values(self, features: Sequence[str], period: Period | None) -> Query:
        """Select the features' values, in columns of doubles."""

    @abstractmethod
    def rows_to_hold(self, values: int, features: int) -> int:
        """Return how many rows `select_values` needs, to give so many values of each feature."""

    @abstractmethod
    def split_values(self, columns: list[Values], features: int) -> list[Values]:
        """Turn the columns that `select_values` gave into one array for each feature."""

    @abstractmethod
    def split_weights(self, columns: list[Values], weights: Values, features: int) -> list[Values]:
        """Return the weights that go with each array from `split_values`."""

    @abstractmethod
    def select_extremes(self, values: sa.Subquery, filters: Sequence[ValueFilter]) -> Query:
        """Select each feature's least and greatest value from `select_values`, in that order."""
