"""Counts for whole days or a whole baseline, put together from as few scans as possible."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date

import numpy as np
import sqlalchemy as sa

from psi_jobs.config import limits
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import WHOLE, Counts, SegmentCounts
from psi_jobs.domain.periods import Period
from psi_jobs.stats.levels import MIN_ROWS
from psi_jobs.warehouse.count_levels import RowsByLevel, count_levels
from psi_jobs.warehouse.count_numbers import count_columns, rows_by_group
from psi_jobs.warehouse.failures import TornRead
from psi_jobs.warehouse.grouping import Group, GroupCells, Grouping, NumericColumn, cell_offsets
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.storable import segment_names, storable_levels
from psi_jobs.warehouse.wanted import Counting

DAYS_A_SCAN = 92
RESULTS_A_SCAN = 100_000  # days × segments × features, which bounds memory


def days_a_scan(baseline: Baseline) -> int:
    """Return how many days one scan may count, so that their results fit in memory."""
    results_a_day = len(baseline.counts) * len(baseline.features)
    return max(1, min(DAYS_A_SCAN, RESULTS_A_SCAN // results_a_day))


def rows_by_day(source: Source, period: Period) -> dict[date, int]:
    rows = rows_by_group(count_columns(Grouping(source, period, True, ()), []))
    return {day: rows.get((number,), 0) for number, day in enumerate(period.days())}


def rows_outside(source: Source, period: Period) -> int:
    """Count the rows that belong to no day of the period."""
    query = source.select(None, sa.func.count()).where(source.day_filter.outside(period))
    return int(source.warehouse.consistently(lambda: source.warehouse.rows(query))[0][0])


def count_days(source: Source, counting: Counting, period: Period) -> dict[date, Counts]:
    """Count each day of the period apart."""
    return dict(zip(period.days(), _count(source, counting, period, by_day=True), strict=True))


def count_whole(source: Source, counting: Counting, period: Period | None) -> Counts:
    """Count the period, or all the rows, as one."""
    return _count(source, counting, period, by_day=False)[0]


def count_rows(source: Source, period: Period | None) -> int:
    return count_whole(source, Counting({}), period)[WHOLE].rows


def _count(source: Source, counting: Counting, period: Period | None, by_day: bool) -> list[Counts]:
    features, segments = counting.features, counting.segments
    grouping = Grouping(source, period, by_day, [source.find(s, "segments") for s in segments])
    numeric = {name: NumericColumn(f.name, f.thresholds) for name, f in features.items() if f.bins}
    categorical = {name: feature for name, feature in features.items() if not feature.bins}

    def read() -> tuple[GroupCells, dict[str, dict[Group, RowsByLevel]]]:
        cells = source.count_numbers(grouping, list(numeric.values()))
        rows = rows_by_group(cells)
        levels = count_levels(grouping, {f.name: f.type for f in categorical.values() if rows})
        for by_group in levels.values():
            if not source.totals_agree({g: seen.rows for g, seen in by_group.items()}, rows):
                raise TornRead
        return cells, levels

    cells, levels = source.warehouse.consistently(read)
    rows, starts = rows_by_group(cells), cell_offsets(list(numeric.values()))
    groups_of_day = defaultdict(list)
    for group in cells:
        groups_of_day[group[0]].append(group)

    def counts_on(day: int) -> Counts:
        if day not in groups_of_day:
            return {WHOLE: SegmentCounts()}
        members = _groups_by_segment(grouping, counting, groups_of_day[day], rows)
        counts = {}
        for segment, groups in members.items():
            total = np.sum([cells[group] for group in groups], axis=0).tolist()
            by_feature = {
                name: total[starts[at] : starts[at + 1]] for at, name in enumerate(numeric)
            }
            counts[segment] = SegmentCounts(total[0], by_feature)
        for name, feature in categorical.items():
            seen = {s: _add_levels(levels[feature.name], groups) for s, groups in members.items()}
            for segment, found in storable_levels(counting, name, seen).items():
                counts[segment].features[name] = found
        return counts

    return [counts_on(day) for day in range(grouping.days)]


def _add_levels(by_group: Mapping[Group, RowsByLevel], groups: Iterable[Group]) -> RowsByLevel:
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
    grouping: Grouping, counting: Counting, groups: list[Group], rows: Mapping[Group, int]
) -> dict[str, list[Group]]:
    """Return the groups that make up each segment. Like a level, it is named from 10 rows up."""
    members: dict[str, list[Group]] = defaultdict(list)
    for at, column in enumerate(counting.segments, start=1):
        values = {group[at] for group in groups}
        if len(values) > limits.SEGMENT_VALUES:
            raise grouping.too_many_segments()
        names = segment_names(counting, column, values - {None})
        for group in groups:
            members[names.get(group[at], f"{column}=missing")].append(group)
    always_named = {*(counting.baseline or ()), *(f"{c}=missing" for c in counting.segments)}
    return {WHOLE: groups} | {
        segment: members[segment]
        for segment in sorted(members)
        if segment in always_named or sum(rows[group] for group in members[segment]) >= MIN_ROWS
    }
