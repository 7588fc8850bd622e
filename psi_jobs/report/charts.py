"""Numbers for the charts that the templates draw."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from psi_jobs.domain.method import Rules
from psi_jobs.domain.results import Verdict
from psi_jobs.report.facts import TrendPoint

MOST_BARS = 12
MOVED_SHARE = 0.15  # of the PSI, for a bin to be marked as one that moved


class Bar(NamedTuple):
    label: str
    before: float
    after: float
    before_width: int  # percent of the widest
    after_width: int
    moved: bool


class Column(NamedTuple):
    day: date
    status: str
    psi: float | None
    height: float  # from 0 to 1


def distribution(verdict: Verdict) -> list[Bar]:
    """The bins in order. If there are too many, those that moved least share one bar."""
    rows = [(b.label, b.baseline_count, b.current_count, b.contribution) for b in verdict.bins]
    largest = max((row[3] for row in rows), default=0.0)
    if len(rows) > MOST_BARS:
        shown = sorted(rows, key=lambda row: -row[3])[: MOST_BARS - 1]
        rest = [row for row in rows if row not in shown]
        pooled = (f"{len(rest)} other bins", sum(r[1] for r in rest), sum(r[2] for r in rest), 0.0)
        rows = [*(row for row in rows if row in shown), pooled]
    shares = [(row[1] / verdict.baseline_rows, row[2] / verdict.current_rows) for row in rows]
    widest = max(map(max, shares), default=1.0)

    def width(share: float) -> int:
        return max(1, round(100 * share / widest)) if share else 0

    moved_from = min(largest, MOVED_SHARE * (verdict.psi or 0))
    return [
        Bar(row[0], before, after, width(before), width(after), row[3] >= moved_from)
        for row, (before, after) in zip(rows, shares, strict=True)
    ]


def trend(points: Sequence[TrendPoint], rules: Rules) -> list[Column]:
    """Empty until there are two days to compare."""
    known = [psi for _, _, psi in points if psi is not None]
    if len(known) < 2:
        return []
    top = max(rules.critical, *known)
    return [Column(day, status or "none", psi, (psi or 0) / top) for day, status, psi in points]
