"""The rows in levels that the baseline lacks, but that are too rare to have bins of their own."""

from psi_jobs.domain.counts import LevelCounts
from psi_jobs.domain.level_bins import MIN_ROWS, USUAL_LEVELS, LevelBins
from psi_jobs.domain.method import Rules
from psi_jobs.stats.noise import Share, two_bin_psi

LEAST_RISE = 0.05


def expected_share(baseline: LevelCounts) -> Share:
    """A level that the baseline only just told apart could as well have been missed."""
    barely_known = sum(rows for rows in baseline.counts.values() if rows <= MIN_ROWS)
    return Share(baseline.other + barely_known, baseline.rows)


def pooled_new_share(
    baseline: LevelCounts, current: LevelCounts, levels: LevelBins = USUAL_LEVELS
) -> Share:
    rows = current.rows
    least = levels.rows_for_a_bin(rows)
    new = sum(
        n for level, n in current.counts.items() if n < least and level not in baseline.counts
    )
    return Share(current.other + new, rows)


def has_risen(expected: Share, found: Share, rules: Rules) -> bool:
    """Say whether those rows, as a bin of their own, would reach the warning threshold."""
    is_enough = found.value >= expected.value + LEAST_RISE
    return is_enough and two_bin_psi(expected, found) >= rules.warning
