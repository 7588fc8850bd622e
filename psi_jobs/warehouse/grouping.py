"""The groups that one scan is split into: each day, and each combination of segment values."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from psi_jobs.config import limits
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import Period
from psi_jobs.domain.precision import SINGLE
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.phrases import listing
from psi_jobs.stats.levels import number_level
from psi_jobs.warehouse.aggregates import Cuts
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.sql import Expression, Query, Sql

Group = tuple[Any, ...]  # the day's number, then each segment column's value
# For each group, one array: its rows, then the cells of each numeric feature in turn.
GroupCells = dict[Group, NDArray[np.int64]]


class NumericColumn(NamedTuple):
    """A numeric feature to count: its name in the source, and the cuts between its cells."""

    name: str
    cuts: Cuts


def cell_offsets(features: Sequence[NumericColumn]) -> list[int]:
    """Return where each feature's cells start in a group's array, and where the last one's end."""
    return list(accumulate((len(feature.cuts) + 2 for feature in features), initial=1))


def level_text(sql: Sql, value: Any, column_type: ColumnType) -> str | None:
    """Return the level for an engine's text. As numbers, 7, 7.0 and 7.0E0 are one level."""
    if value is None:
        return None
    text = sql.decoded(value)
    if not column_type.is_number:
        return text
    if whole := re.fullmatch(r"(-?\d+)(\.0*)?", text):
        return str(int(whole[1]))
    try:
        is_single = column_type is ColumnType.REAL
        return number_level(SINGLE.written(float(text)) if is_single else float(text))
    except ValueError:
        return text  # SQLite lets text into any column


class Grouping:
    """The rows of one scan, and the keys that split them into groups."""

    def __init__(
        self,
        source: Source,
        period: Period | None,
        segments: Sequence[str] = (),
        *,
        by_day: bool = False,
    ) -> None:
        self.source, self.period, self.segments = source, period, segments
        self.days = period.length if period and by_day else 1
        self.is_one_day = by_day and self.days == 1  # as on an ordinary night
        self.width = (self.days > 1) + len(segments)  # how many keys each row starts with
        self.most_groups = self.days * limits.SEGMENT_COMBINATIONS
        self._which_row = f"of {period or 'the baseline'}"
        self._group_by_keys: dict[tuple[Any, ...], Group] = {}

    def select(self, *values: Expression) -> Query:
        """Select from the period's rows the keys, from psi_k0 on, and the values, from psi_v0 on.

        Any weight comes between them. On some engines a label hides a column of the same name, so
        no label is a likely name.
        """
        keys = [self.source.column_as_level(name) for name in self.segments]
        if self.period and self.days > 1:
            keys.insert(0, self.source.day_filter.day_number(self.period))
        return self.source.select(
            self.period,
            *(key.label(f"psi_k{at}") for at, key in enumerate(keys)),
            *self.source.weight_entries,
            *(value.label(f"psi_v{at}") for at, value in enumerate(values)),
        )

    def keys(self, rows: sa.Subquery) -> list[Expression]:
        return [rows.c[f"psi_k{at}"] for at in range(self.width)]

    def checked_count(self, cases: Any) -> int:
        return self.source.checked_count(cases, self._which_row)

    def group_of(self, row: Sequence[Any]) -> Group:
        """Return the group of a row that starts with the keys."""
        keys = tuple(row[: self.width])
        if keys not in self._group_by_keys:
            day, values = (int(keys[0]), keys[1:]) if self.days > 1 else (0, keys)
            types = (self.source.columns[name] for name in self.segments)
            self._group_by_keys[keys] = (
                day,
                *map(partial(level_text, self.source.sql), values, types, strict=True),
            )
        return self._group_by_keys[keys]


def too_many_segments(columns: Sequence[str]) -> PsiError:
    return PsiError(
        Failure.SEGMENTS_FAILED,
        f"Too many segments in {listing(columns)}: the limit is {limits.SEGMENT_VALUES} values a "
        f"column, and {limits.SEGMENT_COMBINATIONS:,} combinations a day.",
    )
