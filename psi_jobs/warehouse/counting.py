"""Counts for whole days or a whole baseline, put together from as few scans as possible."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

import numpy as np

from psi_jobs.config import limits
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.counts import WHOLE, Counts, LevelCounts, SegmentCounts, counts_of
from psi_jobs.domain.periods import Period
from psi_jobs.stats.levels import MIN_ROWS, admitted_levels, level_label, storable_counts
from psi_jobs.warehouse.connection import TornRead
from psi_jobs.warehouse.count_levels import Seen, count_levels
from psi_jobs.warehouse.count_numbers import Counted, Table, count_numbers, offsets
from psi_jobs.warehouse.grouping import Group, Grouping
from psi_jobs.warehouse.source import LongSource, Source


def rows_by_day(source: Source, period: Period) -> dict[date, int]:
    table = count_numbers(Grouping(source, period, True, ()), [])
    return {day: int(table.get((at,), [0])[0]) for at, day in enumerate(period.days())}


def count_days(
    source: Source,
    features: Mapping[str, Feature],
    segments: Sequence[str],
    period: Period,
    baseline: Counts,
) -> dict[date, Counts]:
    """`features` maps a name in the counts to the feature, which has its name in the source."""
    days = _count(source, features, segments, period, True, baseline)
    return dict(zip(period.days(), days, strict=True))


def count_whole(
    source: Source, features: Mapping[str, Feature], segments: Sequence[str], period: Period | None
) -> Counts:
    return _count(source, features, segments, period, False, {})[0]


def _count(
    source: Source,
    features: Mapping[str, Feature],
    segments: Sequence[str],
    period: Period | None,
    by_day: bool,
    baseline: Counts,
) -> list[Counts]:
    grouping = Grouping(source, period, by_day, [source.find(s, "segments") for s in segments])
    numeric = {name: Counted(f.name, f.bins.cuts) for name, f in features.items() if f.bins}
    categorical = {name: feature for name, feature in features.items() if not feature.bins}

    def read() -> tuple[Table, dict[str, dict[Group, Seen]]]:
        table = count_numbers(grouping, list(numeric.values()))
        seen = count_levels(grouping, {f.name: f.type for f in categorical.values() if table})
        rows = {group: counts[0] for group, counts in table.items()}
        for groups in seen.values():
            if isinstance(source, LongSource):
                agrees = groups.keys() <= rows.keys()
            else:
                agrees = {group: own.rows for group, own in groups.items()} == rows
            if not agrees:
                raise TornRead
        return table, seen

    table, seen = source.warehouse.consistently(read)
    starts = offsets(list(numeric.values()))
    groups_of_day = defaultdict(list)
    for group in table:
        groups_of_day[group[0]].append(group)

    def counts_on(day: int) -> Counts:
        if day not in groups_of_day:
            return {WHOLE: SegmentCounts()}
        members = _populations(grouping, segments, groups_of_day[day], table, baseline)
        counts = {}
        for segment, groups in members.items():
            cells = np.sum([table[group] for group in groups], axis=0).tolist()
            own = {name: cells[starts[at] : starts[at + 1]] for at, name in enumerate(numeric)}
            counts[segment] = SegmentCounts(cells[0], own)
        for name, feature in categorical.items():
            known = counts_of(baseline, name)
            totals = {s: _add_seen(seen[feature.name], groups) for s, groups in members.items()}
            admitted = admitted_levels(
                totals[WHOLE].levels, known.counts if isinstance(known, LevelCounts) else ()
            )
            for segment, total in totals.items():
                counts[segment].features[name] = storable_counts(total.levels, total.rows, admitted)
        return counts

    return [counts_on(day) for day in range(grouping.days)]


def _add_seen(seen: Mapping[Group, Seen], groups: Iterable[Group]) -> Seen:
    total = Seen()
    for group in groups:
        if group in seen:
            total.rows += seen[group].rows
            total.levels.update(seen[group].levels)
    return total


def _populations(
    grouping: Grouping, columns: Sequence[str], groups: list[Group], table: Table, baseline: Counts
) -> dict[str, list[Group]]:
    """The groups behind each segment. Like a level, a segment is named only from 10 rows up."""
    members: dict[str, list[Group]] = defaultdict(list)
    rows: Counter[str] = Counter()
    for at, column in enumerate(columns, start=1):
        if len({group[at] for group in groups}) > limits.SEGMENT_VALUES:
            raise grouping.too_many()
        for group in groups:
            segment = f"{column}={'missing' if group[at] is None else level_label(group[at])}"
            members[segment].append(group)
            rows[segment] += table[group][0]
    nulls = {f"{column}=missing" for column in columns}
    named = (s for s in sorted(members) if rows[s] >= MIN_ROWS or s in baseline or s in nulls)
    return {WHOLE: groups} | {segment: members[segment] for segment in named}
