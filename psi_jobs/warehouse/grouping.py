"""The groups that one scan is split into: each day, and each combination of segment values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from psi_jobs.config import limits
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.phrases import listing
from psi_jobs.stats.levels import number_level
from psi_jobs.warehouse.source import Source, as_text
from psi_jobs.warehouse.sql import Expression, Query

Group = tuple[Any, ...]  # the day's number, then each segment column's value


def level_text(value: Any, column_type: ColumnType) -> str | None:
    """An engine's text for a level. Numbers get one spelling: 7, 7.0 and 7.0E0 are one code."""
    if value is None:
        return None
    text = as_text(value)
    if not column_type.is_number:
        return text
    if whole := re.fullmatch(r"(-?\d+)(\.0*)?", text):
        return str(int(whole[1]))
    try:
        return number_level(float(text))
    except ValueError:
        return text  # SQLite lets text into any column


@dataclass(frozen=True)
class Grouping:
    source: Source
    period: Period | None
    by_day: bool
    segments: Sequence[str]

    @property
    def days(self) -> int:
        return self.period.length if self.period and self.by_day else 1

    @property
    def width(self) -> int:
        return (self.days > 1) + len(self.segments)

    @property
    def limit(self) -> int:
        return self.days * limits.SEGMENT_COMBINATIONS

    def select(self, *values: Expression) -> Query:
        """The period's rows, as keys k0, k1… and values v0, v1…"""
        keys = [self.source.level(name) for name in self.segments]
        if self.period and self.days > 1:
            keys.insert(0, self.source.clock.day_number(self.period))
        return self.source.select(
            self.period,
            *(key.label(f"k{at}") for at, key in enumerate(keys)),
            *(value.label(f"v{at}") for at, value in enumerate(values)),
        )

    def keys(self, rows: sa.Subquery) -> list[Expression]:
        return [rows.c[f"k{at}"] for at in range(self.width)]

    def group(self, row: Sequence[Any]) -> Group:
        """The group of a row that starts with the keys."""
        values = row[self.width - len(self.segments) : self.width]
        types = (self.source.columns[name] for name in self.segments)
        return (int(row[0]) if self.days > 1 else 0, *map(level_text, values, types))

    def too_many(self) -> PsiError:
        return PsiError(
            Failure.SEGMENTS_FAILED,
            f"Too many segments in {listing(self.segments)}: the limit is "
            f"{limits.SEGMENT_VALUES} values a column, and {limits.SEGMENT_COMBINATIONS:,} "
            "combinations a day.",
        )
