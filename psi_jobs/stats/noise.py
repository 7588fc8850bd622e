"""How large a difference chance alone can make."""

import math
from functools import cache
from typing import NamedTuple

from psi_jobs.domain.bin_table import BinTable
from psi_jobs.domain.method import Rules

# A model's many side checks share one false-alarm budget, which has to last this many nights.
NIGHTS_PER_BUDGET = 30


class Share(NamedTuple):
    """How many of some rows met a condition."""

    hits: int
    rows: int

    @property
    def value(self) -> float:
        return self.hits / self.rows

    def plus(self, other: Share) -> Share:
        return Share(self.hits + other.hits, self.rows + other.rows)


def _chi2_tail(x: float, degrees: int) -> float:
    """P(χ² > x), by the finite series that holds for whole degrees of freedom."""
    half = x / 2
    first_power = (degrees % 2) / 2
    powers = (first_power + step for step in range(degrees // 2))
    series = sum(math.exp(k * math.log(half) - half - math.lgamma(k + 1)) for k in powers)
    return series + (math.erfc(math.sqrt(half)) if degrees % 2 else 0.0)


@cache
def chi2_critical(significance: float, degrees: int) -> float:
    """Return χ²(1 − α, degrees). SciPy has it, but is too slow to import."""
    if degrees < 1:
        return 0.0
    low, high = 0.0, 2.0 * degrees + 4 * -math.log(significance) + 10
    for _ in range(55):
        middle = (low + high) / 2
        low, high = (middle, high) if _chi2_tail(middle, degrees) > significance else (low, middle)
    return high


def noise_bound(baseline_rows: int, current_rows: int, bins: int, significance: float) -> float:
    """Return the PSI that chance stays under (Yurdakul and Naranjo, 2020)."""
    return (1 / baseline_rows + 1 / current_rows) * chi2_critical(significance, bins - 1)


def rows_needed(baseline_rows: int, bins: int, significance: float, bound: float) -> int | None:
    """Return the current rows that bring the noise bound under `bound`, if any number does."""
    room = bound / chi2_critical(significance, bins - 1) - 1 / baseline_rows
    return math.floor(1 / room) + 1 if room > 0 else None


def adjusted_alpha(significance: float | None, checks: int) -> float | None:
    """Return the α for one of many checks, so that adding checks does not add false alarms."""
    return significance and significance / (max(checks, 1) * NIGHTS_PER_BUDGET)


def shares_differ(before: Share, after: Share, significance: float | None) -> bool:
    """Say whether two shares differ by more than chance: a G-test on their 2 × 2 table."""
    if significance is None:
        return True
    pooled = (before.hits + after.hits) / (before.rows + after.rows)
    statistic = 2 * sum(
        seen * math.log(seen / (rows * share))
        for hits, rows in (before, after)
        for seen, share in ((hits, pooled), (rows - hits, 1 - pooled))
        if seen
    )
    return statistic > chi2_critical(significance, 1)


def two_bin_psi(before: Share, after: Share) -> float:
    old, new = ([side.hits, side.rows - side.hits] for side in (before, after))
    return BinTable.of_used_bins(["these", "the rest"], ["other", "other"], old, new, Rules()).psi
