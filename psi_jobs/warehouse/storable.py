"""Turn the levels and segment values that were read into counts and names that may be stored."""

from collections import Counter
from collections.abc import Collection, Container, Mapping

from psi_jobs.domain.counts import WHOLE, LevelCounts, counts_of
from psi_jobs.domain.level_bins import MIN_ROWS, LevelBins
from psi_jobs.domain.privacy import Privacy
from psi_jobs.screening.withholding import stand_ins
from psi_jobs.stats.levels import (
    admitted_levels,
    fingerprint,
    level_label,
    shortened,
    storable_counts,
)
from psi_jobs.warehouse.count_levels import RowsByLevel
from psi_jobs.warehouse.wanted import Counting


def storable_levels(
    counting: Counting, feature: str, by_segment: Mapping[str, RowsByLevel]
) -> dict[str, LevelCounts]:
    """Turn one feature's levels into counts that hold nothing personal."""
    known = counts_of(counting.baseline or {}, feature)
    fingerprints = known.counts if isinstance(known, LevelCounts) else ()
    levels = counting.features[feature].levels
    seen = [level for level in by_segment[WHOLE].levels if level is not None]
    withheld = stand_ins(
        [level for level in seen if not _listed_key(levels, level)] if levels.listed else seen,
        counting.privacy.get(feature, Privacy.GUARDED),
        (lambda level: fingerprint(level) in fingerprints) if counting.baseline else None,
    )
    if withheld:
        names = _of_common_values(withheld, by_segment[WHOLE], fingerprints, counting)
        by_segment = {s: seen.withholding(withheld, names) for s, seen in by_segment.items()}
    if levels.listed and isinstance(known, LevelCounts):
        return {s: _in_listed_bins(levels, known, of) for s, of in by_segment.items()}
    admitted = admitted_levels(by_segment[WHOLE].levels, fingerprints)
    return {
        s: storable_counts(of.levels, of.rows, admitted, levels) for s, of in by_segment.items()
    }


def _listed_key(levels: LevelBins, level: str | None) -> str | None:
    """A file that `baseline show` wrote has only the start of a very long level."""
    return levels.key_of_level.get(level) or levels.key_of_level.get(level and shortened(level))


def _in_listed_bins(levels: LevelBins, baseline: LevelCounts, seen: RowsByLevel) -> LevelCounts:
    """Count each bin of a bins file as one level, so that nothing later need know of groups."""
    listed: Counter[str] = Counter()
    unlisted = {}
    for level, rows in seen.levels.items():
        if key := _listed_key(levels, level):
            listed[key] += rows
        else:
            unlisted[level] = rows
    admitted = [] if levels.key_of_the_rest else admitted_levels(unlisted, ())
    counts = storable_counts(unlisted, seen.rows, admitted, levels)
    counts.other -= listed.total()
    if levels.key_of_the_rest:
        listed[levels.key_of_the_rest] += counts.other
        counts.other = 0
    # A day's digest needs both in the stored order.
    counts.counts = dict(sorted((counts.counts | +listed).items()))
    names = counts.names | baseline.names
    counts.names = {key: names[key] for key in counts.counts if key in names}
    return counts


def _of_common_values(
    withheld: Mapping[str, str], seen: RowsByLevel, known: Container[str], counting: Counting
) -> dict[str, str]:
    """Rare values do not add up to a stand-in of their own, or a column of IDs would fill them all.

    Where the baseline has a stand-in, every value that shares it is counted, on both sides.
    """
    common = {level: name for level, name in withheld.items() if seen.levels[level] >= MIN_ROWS}
    if counting.baseline:
        kept = {name for name in set(withheld.values()) if fingerprint(name) in known}
    else:
        kept = set(common.values())
    return common | {level: name for level, name in withheld.items() if name in kept}


def segment_names(counting: Counting, column: str, values: Collection[str]) -> dict[str, str]:
    def name_of(value: str) -> str:
        return f"{column}={level_label(value)}"

    known = counting.baseline
    privacy = counting.privacy.get(column, Privacy.GUARDED)
    withheld = stand_ins(values, privacy, (lambda v: name_of(v) in known) if known else None)
    return {value: name_of(withheld.get(value, value)) for value in values}
