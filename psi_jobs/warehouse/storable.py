"""Turn the levels and segment values that were read into counts and names that may be stored."""

from collections.abc import Collection, Container, Mapping

from psi_jobs.domain.counts import WHOLE, LevelCounts, counts_of
from psi_jobs.domain.privacy import Privacy
from psi_jobs.screening.withholding import stand_ins
from psi_jobs.stats.levels import (
    MIN_ROWS,
    admitted_levels,
    fingerprint,
    level_label,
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
    withheld = stand_ins(
        [level for level in by_segment[WHOLE].levels if level is not None],
        counting.privacy.get(feature, Privacy.GUARDED),
        (lambda level: fingerprint(level) in fingerprints) if counting.baseline else None,
    )
    if withheld:
        names = _of_common_values(withheld, by_segment[WHOLE], fingerprints, counting)
        by_segment = {s: seen.withholding(withheld, names) for s, seen in by_segment.items()}
    admitted = admitted_levels(by_segment[WHOLE].levels, fingerprints)
    levels = counting.features[feature].levels
    return {
        s: storable_counts(of.levels, of.rows, admitted, levels) for s, of in by_segment.items()
    }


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
