"""The first read of a baseline: its rows and its levels, by day and segment.

That one read serves the screen, the baseline's counts and those of its days.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import sqlalchemy as sa

from psi_jobs.config import limits
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.periods import DAY, Period, consecutive
from psi_jobs.stats.levels import MOST_LEVELS
from psi_jobs.warehouse.count_levels import RowsByLevel
from psi_jobs.warehouse.count_numbers import rows_by_group
from psi_jobs.warehouse.counting import Tally, add_levels, days_that_fit, tally
from psi_jobs.warehouse.failures import TornRead
from psi_jobs.warehouse.grouping import Group, Grouping, too_many_segments
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.sql import integer

LevelsByGroup = dict[Group, RowsByLevel]
FIRST_ROWS = 20_000  # enough to show a segment column that is really an identifier
MOST_COUNTS_HELD = 4_000_000
COUNTS_A_GROUP = 10  # what a group costs in memory, besides its levels


@dataclass
class Census:
    """Each group starts with its date, or with None if it stands for the whole baseline."""

    source: Source
    period: Period | None
    segments: Sequence[str]  # as the source spells them
    rows: dict[Group, int] = field(default_factory=dict)
    levels: dict[str, LevelsByGroup] = field(default_factory=dict)  # of the whole baseline
    daily_levels: dict[str, LevelsByGroup] = field(default_factory=dict)  # where there is room

    @property
    def total(self) -> int:
        return sum(self.rows.values())

    @property
    def whole(self) -> Tally:
        cells = {group: np.array([rows]) for group, rows in undated(self.rows).items()}
        return Tally(cells, self.levels)

    def daily_rows(self, period: Period) -> dict[date, int]:
        rows = self._rows_by_key(0)
        return {day: rows[day] for day in period.days()}

    def feature_levels(self, feature: str) -> RowsByLevel:
        by_group = self.levels[feature]
        return add_levels(by_group, by_group.keys())

    def segment_levels(self, segment: str) -> RowsByLevel:
        rows = self._rows_by_key(1 + self.segments.index(segment))
        return RowsByLevel(self.total, defaultdict(int, rows))

    def _rows_by_key(self, at: int) -> Counter[Any]:
        found: Counter[Any] = Counter()
        for group, rows in self.rows.items():
            found[group[at]] += rows
        return found


def take_census(
    source: Source, period: Period | None, segments: Sequence[str], features: Iterable[Feature]
) -> Census:
    """Numeric features are passed over. One with too many levels to hold by day is read again."""
    found = [source.find(name, "segments") for name in segments]
    categorical = {feature.name: feature for feature in features if not feature.is_numeric}

    def read() -> Census:
        census = Census(source, period, found)
        whole = Grouping(source, period, found)
        groups = _groups_in_first_rows(whole) if found and categorical else 1
        if period is None or period.length == 1:
            cells, levels = tally(whole, categorical.values())
            census.rows = dated(rows_by_group(cells), period)
            census.levels = {name: dated(levels.get(name, {}), None) for name in categorical}
            return census
        _count_days(census, period, categorical, days_that_fit(groups * len(categorical)))
        if rest := [one for name, one in categorical.items() if name not in census.levels]:
            cells, levels = tally(whole, rest)
            if dated(rows_by_group(cells), None) != undated(census.rows):
                raise TornRead
            census.levels |= {name: dated(by_group, None) for name, by_group in levels.items()}
        return census

    return source.warehouse.consistently(read)


def _groups_in_first_rows(grouping: Grouping) -> int:
    """Refuse too many segments now, or every level would be counted in each of them."""
    rows = grouping.select(integer(1)).limit(FIRST_ROWS).subquery("psi_rows")
    keys = grouping.keys(rows)
    groups = grouping.source.warehouse.rows(sa.select(*keys).group_by(*keys))
    if len(groups) > limits.SEGMENT_COMBINATIONS:
        raise too_many_segments(grouping.segments)
    return len(groups)


def _count_days(
    census: Census, period: Period, features: Mapping[str, Feature], days_a_scan: int
) -> None:
    daily = census.daily_levels = {name: {} for name in features}
    distinct: dict[str, dict[str | None, str | None]] = {name: {} for name in features}
    held = dict.fromkeys(features, 0)

    def let_go(name: str) -> None:
        del daily[name], distinct[name], held[name]

    for part in consecutive(period.days(), days_a_scan):
        grouping = Grouping(census.source, part, census.segments, by_day=True)
        cells, levels = tally(grouping, [features[name] for name in daily])
        census.rows |= dated(rows_by_group(cells), part)
        if len(undated(census.rows)) > limits.SEGMENT_COMBINATIONS:
            raise too_many_segments(census.segments)
        for name, by_group in levels.items():
            for seen in by_group.values():  # each level's text is held once, and not once a day
                shared = map(distinct[name].setdefault, seen.levels, seen.levels, strict=True)
                seen.levels = defaultdict(int, zip(shared, seen.levels.values(), strict=True))
                held[name] += COUNTS_A_GROUP + len(seen.levels)
            daily[name] |= dated(by_group, part)
            # Once rare levels are folded, the days no longer add up to the whole baseline.
            is_folded = any(sum(seen.levels.values()) < seen.rows for seen in by_group.values())
            if is_folded or len(distinct[name]) > MOST_LEVELS:
                let_go(name)
        while sum(held.values()) > MOST_COUNTS_HELD:
            let_go(max(held, key=held.__getitem__))
    census.levels = {name: _levels_of_whole(by_group) for name, by_group in daily.items()}


def _levels_of_whole(daily: LevelsByGroup) -> LevelsByGroup:
    days_of = defaultdict(list)
    for group in daily:
        days_of[None, *group[1:]].append(group)
    return {whole: add_levels(daily, groups) for whole, groups in days_of.items()}


def dated[T](by_group: Mapping[Group, T], part: Period | None) -> dict[Group, T]:
    """Give each group its date, in place of its day's number within a part of the baseline."""
    return {(part and part.start + day * DAY, *keys): one for (day, *keys), one in by_group.items()}


def undated[T](by_group: Mapping[Group, T]) -> dict[Group, T]:
    """Add up each group's days. They may be numbers of rows, or arrays of cells."""
    totals: dict[Group, Any] = {}
    for (_, *keys), counts in by_group.items():
        totals[None, *keys] = totals.get((None, *keys), 0) + counts
    return totals
