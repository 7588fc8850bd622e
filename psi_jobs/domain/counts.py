"""Everything counted for one day or one baseline. Counts add up, so any period is a sum of days."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import cast

from psi_jobs.domain.bins import Cells

WHOLE = ""  # the segment that is the whole population


@dataclass
class LevelCounts:
    """A categorical feature's rows by level.

    A level is known by its fingerprint. It is in `names` only if it is common enough to have a bin.
    """

    counts: dict[str, int] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    other: int = 0
    missing: int = 0

    @property
    def rows(self) -> int:
        return sum(self.counts.values()) + self.other + self.missing


FeatureCounts = Cells | LevelCounts


@dataclass
class SegmentCounts:
    """The rows of one segment, and each feature's counts among them."""

    rows: int = 0
    features: dict[str, FeatureCounts] = field(default_factory=dict)


# Its keys are WHOLE and each segment's name, such as "region=north".
Counts = dict[str, SegmentCounts]


def rows_in(counts: FeatureCounts | None) -> int:
    return counts.rows if isinstance(counts, LevelCounts) else sum(counts or ())


def are_same(one: FeatureCounts | None, other: FeatureCounts | None) -> bool:
    """Which levels are named makes no difference."""
    if isinstance(one, LevelCounts) and isinstance(other, LevelCounts):
        return (one.other, one.missing, one.counts) == (other.other, other.missing, other.counts)
    return one == other


def agrees_with(stored: Counts, fresh: Counts) -> bool:
    """Say whether the fresh counts' segments, and the features that both have, are as stored."""
    return all(
        segment in stored
        and stored[segment].rows == of.rows
        and all(
            are_same(stored[segment].features[name], of.features[name])
            for name in of.features.keys() & stored[segment].features.keys()
        )
        for segment, of in fresh.items()
    )


def counts_of(counts: Counts, feature: str, segment: str = WHOLE) -> FeatureCounts | None:
    return counts[segment].features.get(feature) if segment in counts else None


def has_segments(counts: Counts) -> bool:
    """Say whether the rows were counted by segment, and not only as a whole."""
    return len(counts) > 1


def is_segment_of(segment: str, column: str) -> bool:
    return segment.startswith(f"{column}=")


def only_features(counts: Counts, features: Collection[str]) -> Counts:
    return {
        segment: SegmentCounts(of.rows, {n: of.features[n] for n in features if n in of.features})
        for segment, of in counts.items()
    }


def add_counts(days: Iterable[Counts]) -> Counts:
    segments: dict[str, list[SegmentCounts]] = {WHOLE: []}
    for day in days:
        for segment, counts in day.items():
            segments.setdefault(segment, []).append(counts)
    return {segment: _add_segment_counts(parts) for segment, parts in segments.items()}


def add_feature_counts(parts: Sequence[FeatureCounts]) -> FeatureCounts:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], LevelCounts):
        return _add_level_counts(cast(Sequence[LevelCounts], parts))
    return list(map(sum, zip(*cast(Sequence[Cells], parts), strict=True)))


def _add_segment_counts(parts: Sequence[SegmentCounts]) -> SegmentCounts:
    if len(parts) == 1:
        return parts[0]
    features: dict[str, list[FeatureCounts]] = defaultdict(list)
    for part in parts:
        for name, counts in part.features.items():
            features[name].append(counts)
    totals = {name: add_feature_counts(counts) for name, counts in features.items()}
    return SegmentCounts(sum(part.rows for part in parts), totals)


def _add_level_counts(parts: Iterable[LevelCounts]) -> LevelCounts:
    counts: Counter[str] = Counter()
    total = LevelCounts(counts)
    for part in parts:
        counts.update(part.counts)
        total.names |= part.names
        total.other += part.other
        total.missing += part.missing
    return total
