"""A model's rows in a warehouse: a table or query, laid out wide or long."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import sqlalchemy as sa

from psi_jobs.config import limits
from psi_jobs.config.model import LongLayout
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import Period
from psi_jobs.errors import PsiError
from psi_jobs.phrases import suggestion
from psi_jobs.warehouse.clock import DayFilter, make_day_filter
from psi_jobs.warehouse.columns import describe, first_value
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.sql import Expression, Query, choose, column, integer, numbered, subquery

POSITION = column("psi_position")


class Spec(NamedTuple):
    model: str
    table: str | None
    query: str | None
    time_column: str
    timezone: str
    stored_zone: str | None = None
    long: LongLayout | None = None


class Source:
    """The wide layout: a row for each case, and a column for each feature."""

    def __init__(
        self,
        warehouse: Warehouse,
        spec: Spec,
        relation: sa.FromClause,
        columns: dict[str, ColumnType],
        config_error_for: Callable[[str, str], PsiError],
    ) -> None:
        """`config_error_for` words a mistake in the setting that it is given the key of."""
        self.warehouse, self.sql = warehouse, warehouse.sql
        self.spec, self.relation, self.columns, self.config_error_for = (
            spec,
            relation,
            columns,
            config_error_for,
        )

    def find(self, name: str, key: str) -> str:
        found = find_name(name, self.columns)
        if found is None:
            raise self.config_error_for(
                key, f"there is no column {name!r}. {suggestion(name, self.columns)}"
            )
        return found

    @cached_property
    def clock(self) -> DayFilter:
        name, spec = self.find(self.spec.time_column, "time_column"), self.spec
        try:
            return make_day_filter(
                self.warehouse.engine,
                column(name),
                self.columns[name],
                lambda: first_value(self.warehouse, self.relation, name),
                spec.timezone,
                spec.stored_zone,
            )
        except ValueError as advice:
            raise self.config_error_for("time_column", f"{name!r} {advice}") from None

    def select(self, period: Period | None, *entries: Expression) -> Query:
        query = sa.select(*entries).select_from(self.relation)
        return query.where(self.clock.during(period)) if period else query

    def features(self, period: Period | None) -> dict[str, ColumnType]:
        """Everything that could be a feature, and what it holds."""
        time_column = find_name(self.spec.time_column, self.columns)
        return {name: kind for name, kind in self.columns.items() if name != time_column}

    def number(self, name: str) -> Expression:
        return self.sql.double(column(self.find(name, "features")))

    def level(self, name: str) -> Expression:
        """A column as text, to group by."""
        found = self.find(name, "segments")
        return self.sql.level(column(found), self.columns[found])

    def feature_level(self, name: str, holds: ColumnType) -> Expression:
        return self.level(name)

    def stacked_levels(self, query: Query, types: dict[str, ColumnType]) -> Query:
        """The query with a row for each feature: its position as v0, and its level as v1."""
        levels = [self.feature_level(name, holds) for name, holds in types.items()]
        if self.sql.engine.stacking == "lateral" and not self.spec.long:
            names = sa.column("psi_position", sa.Integer), sa.column("psi_level", sa.Text)
            pairs = [(integer(at), level) for at, level in enumerate(levels)]
            listed = sa.values(*names, name="psi_features").data(pairs).lateral()
            query, level = query.join_from(self.relation, listed, sa.true()), column("psi_level")
        else:
            query, level = self.stacked(query, list(types)), choose(POSITION, levels)
        return query.add_columns(POSITION.label("v0"), level.label("v1"))

    def stacked(self, query: Query, names: Sequence[str]) -> Query:
        """The query with a row for each case and named feature, numbered by POSITION."""
        listed, is_outer = numbered(len(names)), self.sql.engine.stacking == "outer"
        return query.join_from(self.relation, listed, integer(1) == integer(1), isouter=is_outer)


class LongSource(Source):
    """The long layout: a row for each model, feature, value and time."""

    @property
    def layout(self) -> LongLayout:
        assert self.spec.long
        return self.spec.long

    def select(self, period: Period | None, *entries: Expression) -> Query:
        query = super().select(period, *entries)
        if self.layout.model_column:
            model = self.layout.model or self.spec.model
            found = self.find(self.layout.model_column, "long")
            is_key = self.columns[found].is_number and model.isdecimal()
            query = query.where(column(found) == (int(model) if is_key else model))
        return query

    @property
    def _name(self) -> Expression:
        return self.level(self.find(self.layout.feature_column, "long"))

    @cached_property
    def _value(self) -> str:
        name = self.find(self.layout.value_column, "long")
        if not self.columns[name].compares_with(ColumnType.DOUBLE):
            message = (
                f"{name!r} holds {self.columns[name]}, not numbers. Use a `query` to split it "
            )
            raise self.config_error_for(
                "long", message + "into a numeric value_column and a text_column."
            )
        return name

    @cached_property
    def _text(self) -> str:
        return self.find(self.layout.text_column or self.layout.value_column, "long")

    def sizes(self, period: Period | None) -> dict[str, tuple[int, ColumnType]]:
        """Each feature's rows, and what it holds."""
        entries = (self._name, column(self._value), column(self._text))
        rows = self.select(period, *(e.label(f"c{at}") for at, e in enumerate(entries))).subquery()
        counts = sa.func.count(), sa.func.count(rows.c.c1), sa.func.count(rows.c.c2)
        query = sa.select(rows.c.c0, *counts).where(rows.c.c0.is_not(None)).group_by(rows.c.c0)
        found = self.warehouse.rows(query.limit(limits.FEATURES + 1))
        if len(found) > limits.FEATURES:
            raise self.config_error_for(
                "long", f"feature_column has over {limits.FEATURES:,} names."
            )
        sizes = {}
        for name, total, numbers, texts in found:
            kind = ColumnType.EMPTY
            if numbers or texts:
                # A log may repeat each number as text.
                kind = self.columns[self._value if numbers * 2 >= texts else self._text]
            sizes[as_text(name)] = (total, kind)
        return dict(sorted(sizes.items()))

    def features(self, period: Period | None) -> dict[str, ColumnType]:
        return {name: kind for name, (_, kind) in self.sizes(period).items()}

    def number(self, name: str) -> Expression:
        return super().number(self._value)

    def stacked(self, query: Query, names: Sequence[str]) -> Query:
        texts = [self.sql.level(sa.literal(name, sa.Unicode), ColumnType.TEXT) for name in names]
        listed = numbered(len(names), texts)
        # As an inner join, SQLite would scan the log once for each name.
        query = query.outerjoin_from(self.relation, listed, self._name == listed.c.psi_name)
        query = query.where(sa.func.coalesce(POSITION, integer(-1)) >= integer(0))
        raw = self.find(self.layout.feature_column, "long")
        # The same test on the bare column lets indexes and partitions on it work.
        return (
            query.where(column(raw).in_(names)) if self.columns[raw] is ColumnType.TEXT else query
        )

    def feature_level(self, name: str, holds: ColumnType) -> Expression:
        return self.level(self._value if holds.is_number else self._text)


def as_text(value: str | bytes) -> str:
    return value if isinstance(value, str) else bytes(value).decode(errors="replace")


def open_source(
    warehouse: Warehouse, spec: Spec, config_error_for: Callable[[str, str], PsiError]
) -> Source:
    relation = warehouse.sql.table(spec.table) if spec.table else subquery(spec.query or "")
    columns = describe(warehouse, relation, spec.table)
    return (LongSource if spec.long else Source)(
        warehouse, spec, relation, columns, config_error_for
    )
