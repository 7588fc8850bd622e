"""Numbers for the charts that the templates draw."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from psi_jobs.domain.method import Rules
from psi_jobs.domain.results import Verdict
from psi_jobs.report.data import TrendPoint

MOST_BARS = 12
MOVED_SHARE = 0.15  # of the PSI, for a bin to be marked as one that moved


class ShareBar(NamedTuple):
    """One bin's share of rows in the baseline and now."""

    label: str
    before: float
    after: float
    before_width: int  # percent of the widest
    after_width: int
    moved: bool


class TrendBar(NamedTuple):
    """One day in the chart of a feature's PSI."""

    day: date
    status: str
    psi: float | None
    height: float  # from 0 to 1


class _Counted(NamedTuple):
    label: str
    baseline_count: int
    current_count: int
    contribution: float


def share_bars(verdict: Verdict) -> list[ShareBar]:
    """Draw the bins in order. If there are too many, those that moved least share one bar."""
    rows = [
        _Counted(b.label, b.baseline_count, b.current_count, b.contribution) for b in verdict.bins
    ]
    largest = max((row.contribution for row in rows), default=0.0)
    if len(rows) > MOST_BARS:
        shown = sorted(rows, key=lambda row: -row.contribution)[: MOST_BARS - 1]
        rest = [row for row in rows if row not in shown]
        pooled = _Counted(
            label=f"{len(rest)} other bins",
            baseline_count=sum(row.baseline_count for row in rest),
            current_count=sum(row.current_count for row in rest),
            contribution=0.0,
        )
        rows = [*(row for row in rows if row in shown), pooled]
    shares = [
        (row.baseline_count / verdict.baseline_rows, row.current_count / verdict.current_rows)
        for row in rows
    ]
    widest = max(map(max, shares), default=1.0)

    def width(share: float) -> int:
        return max(1, round(100 * share / widest)) if share else 0

    moved_from = min(largest, MOVED_SHARE * (verdict.psi or 0))
    return [
        ShareBar(
            row.label, before, after, width(before), width(after), row.contribution >= moved_from
        )
        for row, (before, after) in zip(rows, shares, strict=True)
    ]


def trend_bars(points: Sequence[TrendPoint], rules: Rules) -> list[TrendBar]:
    """There are none until there are two days to compare."""
    known = [psi for _, _, psi in points if psi is not None]
    if len(known) < 2:
        return []
    top = max(rules.critical, *known)
    return [TrendBar(day, status or "none", psi, (psi or 0) / top) for day, status, psi in points]
