"""Other measures of how far apart a result's two sides are. They inform, and raise nothing."""

import math
from itertools import accumulate
from typing import NamedTuple

from psi_jobs.domain.bin_table import BinTable


class CumulativeGap(NamedTuple):
    """Each side's share of the rows up to the end of one bin, where those differ most."""

    last_bin: str
    baseline_share: float
    current_share: float

    @property
    def size(self) -> float:
        return abs(self.current_share - self.baseline_share)


def jensen_shannon_distance(table: BinTable) -> float:
    """Return it in base 2, so from 0 to 1. An empty bin needs no substitute, as 0 × log 0 is 0."""
    baseline_rows, current_rows = sum(table.baseline_counts), sum(table.current_counts)
    terms = []
    for before, after in zip(table.baseline_counts, table.current_counts, strict=True):
        p, q = before / baseline_rows, after / current_rows
        terms += [share * math.log2(2 * share / (p + q)) for share in (p, q) if share]
    return math.sqrt(max(math.fsum(terms) / 2, 0))  # rounding can leave the sum just under 0


def largest_cumulative_gap(table: BinTable) -> CumulativeGap | None:
    """Levels, special values and missing have no order, so their rows are left out altogether.

    There is no gap unless that leaves two bins, and rows on both sides. Of equals, the first wins.
    """
    ordered = [row for row in table if row.kind in ("range", "value")]
    before = list(accumulate(row.baseline_count for row in ordered))
    after = list(accumulate(row.current_count for row in ordered))
    if len(ordered) < 2 or not (before[-1] and after[-1]):
        return None
    at = max(
        range(len(ordered)), key=lambda at: abs(before[at] * after[-1] - after[at] * before[-1])
    )
    return CumulativeGap(ordered[at].label, before[at] / before[-1], after[at] / after[-1])
