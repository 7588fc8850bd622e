"""Two sets of counts side by side, and the PSI formula that compares them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import mul, or_, sub, truediv
from typing import Any, NamedTuple, Self

from psi_jobs.domain.bins import BinKind
from psi_jobs.domain.method import Rules


class Bin(NamedTuple):
    """One line of the working behind a PSI."""

    label: str
    kind: BinKind
    baseline_count: int
    current_count: int
    baseline_share: float  # as used in the formula, after the rule for empty bins
    current_share: float
    log_ratio: float
    contribution: float


@dataclass(slots=True)
class BinTable:
    """The bins of one result, held as columns. Iterating over it gives the working for each.

    Only the counts are kept. The shares and logarithms follow from them and the rules.
    """

    labels: Sequence[str]
    kinds: Sequence[BinKind]
    baseline_counts: Sequence[int]
    current_counts: Sequence[int]
    rules: Rules

    @classmethod
    def of_used_bins(
        cls,
        labels: Sequence[str],
        kinds: Sequence[BinKind],
        baseline_counts: Sequence[int],
        current_counts: Sequence[int],
        rules: Rules,
    ) -> Self:
        """Leave out the bins that are empty on both sides."""
        is_used = list(map(or_, baseline_counts, current_counts))
        return cls(
            list(compress(labels, is_used)),
            list(compress(kinds, is_used)),
            list(compress(baseline_counts, is_used)),
            list(compress(current_counts, is_used)),
            rules,
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Bin]:
        counted = self.labels, self.kinds, self.baseline_counts, self.current_counts
        return map(Bin._make, zip(*counted, *self.working(), strict=True))

    def as_dicts(self) -> list[dict[str, Any]]:
        """Return the working as `run --json` and `compare` give it."""
        return [row._asdict() for row in self]

    @property
    def psi(self) -> float:
        *_, contributions = self.working()
        return math.fsum(contributions)

    def working(self) -> tuple[list[float], list[float], list[float], Iterator[float]]:
        """Return every bin's P, Q, ln(Q / P) and (Q − P) × ln(Q / P)."""
        baseline_rows, current_rows = sum(self.baseline_counts), sum(self.current_counts)
        p = [count / baseline_rows for count in self.baseline_counts]
        q = [count / current_rows for count in self.current_counts]
        epsilon = self.rules.epsilon or 0.0
        if self.rules.empty_bins == "additive":
            ratios = map(truediv, (share + epsilon for share in q), (s + epsilon for s in p))
        else:
            if not (all(p) and all(q)):
                p, q = self._fill(p, q, baseline_rows), self._fill(q, p, current_rows)
            ratios = map(truediv, q, p)
        log_ratios = list(map(math.log, ratios))
        return p, q, log_ratios, map(mul, map(sub, q, p), log_ratios)

    def _fill(self, shares: list[float], other_side: list[float], rows: int) -> list[float]:
        """Give each empty bin a share, because the logarithm of zero is not defined."""
        if self.rules.empty_bins == "floor":
            return [share or self.rules.epsilon or 0.0 for share in shares]
        half_a_row = 0.5 / rows
        pairs = zip(shares, other_side, strict=True)
        return [share or min(half_a_row, other) for share, other in pairs]


NO_BINS = BinTable([], [], [], [], Rules())


def is_same_figure(stored: float, recomputed: float) -> bool:
    """Another machine's logarithm may differ in its last digits."""
    return math.isclose(stored, recomputed, rel_tol=1e-9, abs_tol=1e-15)
