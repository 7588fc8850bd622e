"""Two sets of counts side by side, and the PSI formula that compares them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import or_
from typing import Any, Literal, NamedTuple, Self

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

    def is_substitute(self, side: Literal["baseline", "current"]) -> bool:
        """Say whether that side is empty, and has a share from the rule for empty bins."""
        return not getattr(self, f"{side}_count") and bool(getattr(self, f"{side}_share"))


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
        is_used = list(map(or_, baseline_counts, current_counts, strict=True))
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
        counted = zip(
            self.labels, self.kinds, self.baseline_counts, self.current_counts, strict=True
        )
        return (Bin(*line, *figures) for line, figures in zip(counted, self.working(), strict=True))

    @property
    def is_constant(self) -> bool:
        """Whether every row on both sides has one value, so that the PSI could only be 0."""
        return len(self) == 1 and self.kinds[0] in ("value", "level", "special")

    @property
    def has_substitutes(self) -> bool:
        return any(row.is_substitute("baseline") or row.is_substitute("current") for row in self)

    def as_dicts(self) -> list[dict[str, Any]]:
        """Return the working as `run --json` and `compare` give it."""
        return [row._asdict() for row in self]

    @property
    def psi(self) -> float:
        return math.fsum([contribution for _, _, _, contribution in self.working()])

    def working(self) -> list[tuple[float, float, float, float]]:
        """Return each bin's P, Q, ln(Q / P) and (Q − P) × ln(Q / P)."""
        baseline_rows, current_rows = sum(self.baseline_counts), sum(self.current_counts)
        rule, epsilon = self.rules.empty_bins, self.rules.epsilon or 0.0
        added = epsilon if rule == "additive" else 0.0
        figures = []
        for before, after in zip(self.baseline_counts, self.current_counts, strict=True):
            p, q = before / baseline_rows, after / current_rows
            if not (before and after):  # zero has no logarithm
                if rule == "floor":
                    p, q = p or epsilon, q or epsilon
                elif rule != "additive":
                    p, q = p or min(0.5 / baseline_rows, q), q or min(0.5 / current_rows, p)
            log_ratio = math.log((q + added) / (p + added))
            figures.append((p, q, log_ratio, (q - p) * log_ratio))
        return figures


NO_BINS = BinTable([], [], [], [], Rules())


def is_same_figure(stored: float, recomputed: float) -> bool:
    """Another machine's logarithm may differ in its last digits."""
    return math.isclose(stored, recomputed, rel_tol=1e-9, abs_tol=1e-15)
