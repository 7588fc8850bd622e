"""Counts for whole days or a whole baseline, put together from as few scans as possible."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from psi_jobs.config import limits
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.counts import WHOLE, Counts, SegmentCounts
from psi_jobs.domain.level_bins import MIN_ROWS
from psi_jobs.domain.periods import Period
from psi_jobs.warehouse.count_levels import RowsByLevel, count_levels
from psi_jobs.warehouse.count_numbers import count_columns, rows_by_group
from psi_jobs.warehouse.failures import TornRead
from psi_jobs.warehouse.grouping import (
    Group,
    GroupCells,
    Grouping,
    NumericColumn,
    cell_offsets,
    too_many_segments,
)
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.sql import Query
from psi_jobs.warehouse.storable import segment_names, storable_levels
from psi_jobs.warehouse.wanted import Counting

DAYS_A_SCAN = 92
RESULTS_A_SCAN = 100_000  # days × segments × features, which bounds memory


class Tally(NamedTuple):
    """What the warehouse counted in each group. Nothing has been withheld from it yet."""

    cells: GroupCells
    levels: dict[str, dict[Group, RowsByLevel]]  # by the feature's name in the source


def days_a_scan(baseline: Baseline) -> int:
    return days_that_fit(len(baseline.counts) * len(baseline.features))


def days_that_fit(results_a_day: int) -> int:
    """Return how many days one scan may count, so that their results fit in memory."""
    return max(1, min(DAYS_A_SCAN, RESULTS_A_SCAN // max(results_a_day, 1)))


def rows_by_day(source: Source, period: Period) -> dict[date, int]:
    rows = rows_by_group(count_columns(Grouping(source, period, by_day=True), []))
    return {day: rows.get((number,), 0) for number, day in enumerate(period.days())}


def rows_outside(source: Source, period: Period) -> int:
    """Count the rows that belong to no day of the period."""
    query = plan_outside_query(source, period)
    ((cases,),) = source.warehouse.consistently(lambda: source.warehouse.rows(query))
    return source.checked_count(cases, "that has no usable time")


def plan_outside_query(source: Source, period: Period) -> Query:
    weight = source.weight_entries
    cases = sa.func.sum(*weight) if weight else sa.func.count()
    return source.select(None, cases).where(source.day_filter.outside(period))


def count_days(source: Source, counting: Counting, period: Period) -> dict[date, Counts]:
    """Count each day of the period apart."""
    return dict(zip(period.days(), _count(source, counting, period, by_day=True), strict=True))


def count_whole(source: Source, counting: Counting, period: Period | None) -> Counts:
    """Count the period, or all the rows, as one."""
    return _count(source, counting, period, by_day=False)[0]


def count_rows(source: Source, period: Period | None) -> int:
    return count_whole(source, Counting({}), period)[WHOLE].rows


def _count(source: Source, counting: Counting, period: Period | None, by_day: bool) -> list[Counts]:
    segments = [source.find(name, "segments") for name in counting.segments]
    grouping = Grouping(source, period, segments, by_day=by_day)
    found = counts_by_day(counting, tally(grouping, counting.features.values()))
    return [found.get(day) or {WHOLE: SegmentCounts()} for day in range(grouping.days)]


def tally(grouping: Grouping, features: Collection[Feature]) -> Tally:
    """Count the features in each group, in queries that have seen the same rows."""
    source = grouping.source
    types = {feature.name: feature.type for feature in features if not feature.bins}
    numeric = _numeric_columns(features)

    def read() -> Tally:
        if types and not numeric and source.has_every_feature_in_each_row:
            levels = count_levels(grouping, types)
            cells = {g: np.array([seen.rows]) for g, seen in next(iter(levels.values())).items()}
        else:
            cells = source.count_numbers(grouping, numeric)
            levels = count_levels(grouping, types if cells else {})
        rows = rows_by_group(cells)
        if len(rows) > grouping.most_groups:
            raise too_many_segments(grouping.segments)
        for by_group in levels.values():
            if not source.totals_agree({g: seen.rows for g, seen in by_group.items()}, rows):
                raise TornRead
        return Tally(cells, levels)

    return source.warehouse.consistently(read)


def counts_by_day(counting: Counting, counted: Tally) -> dict[Any, Counts]:
    """Add up the groups into segments, and withhold what may not be stored.

    The numeric features must be those that were tallied, in the same order.
    """
    cells, levels = counted
    numeric = {name: feature for name, feature in counting.features.items() if feature.bins}
    categorical = {n: f for n, f in counting.features.items() if n not in numeric}
    rows, starts = rows_by_group(cells), cell_offsets(_numeric_columns(numeric.values()))
    groups_of_day = defaultdict(list)
    for group in cells:
        groups_of_day[group[0]].append(group)

    def counts_in(groups_of_one_day: list[Group]) -> Counts:
        members = _groups_by_segment(counting, groups_of_one_day, rows)
        counts = {}
        for segment, groups in members.items():
            total = np.sum([cells[group] for group in groups], axis=0).tolist()
            by_feature = {
                name: total[starts[at] : starts[at + 1]] for at, name in enumerate(numeric)
            }
            counts[segment] = SegmentCounts(total[0], by_feature)
        for name, feature in categorical.items():
            seen = {s: add_levels(levels[feature.name], groups) for s, groups in members.items()}
            for segment, found in storable_levels(counting, name, seen).items():
                counts[segment].features[name] = found
        return counts

    return {day: counts_in(groups) for day, groups in groups_of_day.items()}


def _numeric_columns(features: Iterable[Feature]) -> list[NumericColumn]:
    return [NumericColumn(feature.name, feature.thresholds) for feature in features if feature.bins]


def add_levels(by_group: Mapping[Group, RowsByLevel], groups: Iterable[Group]) -> RowsByLevel:
    parts = [by_group[group] for group in groups if group in by_group]
    if len(parts) == 1:
        return parts[0]
    total = RowsByLevel()
    for part in parts:
        total.rows += part.rows
        for level, count in part.levels.items():
            total.levels[level] += count
    return total


def _groups_by_segment(
    counting: Counting, groups: list[Group], rows: Mapping[Group, int]
) -> dict[str, list[Group]]:
    """Return the groups that make up each segment. Like a level, it is named from 10 rows up."""
    members: dict[str, list[Group]] = defaultdict(list)
    for at, column in enumerate(counting.segments, start=1):
        values = {group[at] for group in groups}
        if len(values) > limits.SEGMENT_VALUES:
            raise too_many_segments(counting.segments)
        names = segment_names(counting, column, values - {None})
        for group in groups:
            members[names.get(group[at], f"{column}=missing")].append(group)
    always_named = {*(counting.baseline or ()), *(f"{c}=missing" for c in counting.segments)}
    return {WHOLE: groups} | {
        segment: members[segment]
        for segment in sorted(members)
        if segment in always_named or sum(rows[group] for group in members[segment]) >= MIN_ROWS
    }
