"""Where the marks go in a chart of one feature's PSI through time.

Every position is a percentage of the plot, from its top left, so a chart can have any size.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from psi_jobs.domain.calendar import DAILY, Calendar
from psi_jobs.domain.method import Rules
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.results import BREACHES
from psi_jobs.phrases import psi_text, short_day

MOST_TICKS = 4  # as many as a phone has room for
MONTHS_APART = (1, 2, 3, 6, 12, 24, 60)
LEAST_LABEL_GAP = 14


class PsiPoint(NamedTuple):
    """One period's PSI, and what it was judged against."""

    day: date  # the period's last
    status: str
    psi: float
    warning: float
    critical: float
    usual: float = 0.0  # 0 if nothing was learnt
    has_signal: bool | None = None  # None if signals were not read


class Label(NamedTuple):
    """Words at a place on one axis."""

    at: float
    text: str


@dataclass
class PsiChart:
    """The scale is a square root, so that one bad night leaves the thresholds in sight."""

    span: Period
    calendar: Calendar
    points: Sequence[PsiPoint]
    missed: Sequence[date] = ()  # the ends of the periods that were due, and have no PSI
    new_baselines: Mapping[date, int] = field(default_factory=dict)  # versions, by first day

    @cached_property
    def highest(self) -> float:
        return max((max(p.psi, p.critical, p.usual) for p in self.points), default=1.0)

    def x(self, day: date) -> float:
        """Return where the day begins."""
        return round(max(0, 100 * (day - self.span.start).days / self.span.length), 3)

    def y(self, psi: float) -> float:
        return round(100 - 96 * math.sqrt(psi / self.highest), 1)

    def sides(self, day: date) -> tuple[float, float]:
        return self.x(self.calendar.step(day).start), self.x(day + DAY)

    def middle(self, day: date) -> float:
        return round(sum(self.sides(day)) / 2, 3)

    @property
    def bars(self) -> dict[str, str]:
        """An SVG path for each status. A PSI of 0 still shows, as it is not a gap."""
        paths = defaultdict(list)
        for point in self.points:
            paths[point.status].append(self._bar(point.day, min(self.y(point.psi), 98)))
        return {status: "".join(parts) for status, parts in paths.items()}

    @property
    def gaps(self) -> str:
        return "".join(self._bar(day, 0) for day in self.missed)

    def _bar(self, day: date, top: float) -> str:
        left, right = self.sides(day)
        margin = (right - left) * 0.12 if right - left > 0.5 else 0
        return f"M{left + margin:.2f} 100V{top}H{right - margin:.2f}V100z"

    def line(self, limit: str) -> str:
        """An SVG path for `warning`, `critical` or `usual`, each of which may change with time."""
        parts = []
        for value, run in groupby(self.points, lambda point: getattr(point, limit)):
            days = [point.day for point in run]
            if value:
                parts.append(f"M{self.sides(days[0])[0]} {self.y(value)}H{self.sides(days[-1])[1]}")
        return "".join(parts)

    @property
    def marked(self) -> list[PsiPoint]:
        """A bar among a thousand is too thin to see, so these get a mark too."""
        known = (point for point in self.points if point.has_signal is not None)
        return [point for point in known if point.has_signal or point.status in BREACHES]

    @property
    def psi_labels(self) -> list[Label]:
        last = self.points[-1]
        thresholds = [(value, f"{value:g}") for value in (last.warning, last.critical)]
        others = [(self.highest, psi_text(self.highest)), (0.0, "0"), (0.01, "0.01")]
        labels = (Label(self.y(value), text) for value, text in (*thresholds, *others))
        return _apart(label for label in labels if label.at >= 0)

    @property
    def date_labels(self) -> list[Label]:
        if self.span.length < 100:
            days = self.span.days()[:: math.ceil(self.span.length / MOST_TICKS)]
            return [Label(self.x(day), short_day(day)) for day in days]
        months = [day for day in self.span.days() if day.day == 1 and self.x(day) < 86]
        apart = next((n for n in MONTHS_APART if len(months) <= n * MOST_TICKS), len(months))
        chosen = [day for day in months if (12 * day.year + day.month - 1) % apart == 0]
        return [Label(self.x(day), f"{day:%b %Y}") for day in chosen]

    @property
    def summary(self) -> str:
        """What the chart shows, for someone who cannot see it."""
        last, top = self.points[-1], max(self.points, key=lambda point: point.psi)
        return (
            f"PSI from {self.span}. The latest is {psi_text(last.psi, 3)}, {last.status}. "
            f"The highest is {psi_text(top.psi, 3)}, {self.calendar.when(top.day)}."
        )


def chart_of_days(
    days: Mapping[date, tuple[str, float | None]],
    rules: Rules,
    span: Period,
    calendar: Calendar | None,
) -> PsiChart:
    """Chart each period's status and PSI against one pair of thresholds."""
    points = [
        PsiPoint(day, status, psi, *rules.thresholds)
        for day, (status, psi) in sorted(days.items())
        if psi is not None
    ]
    return PsiChart(span, calendar or DAILY, points)


def _apart(labels: Iterable[Label]) -> list[Label]:
    """Drop each label that would overlap an earlier one."""
    kept: list[Label] = []
    for label in labels:
        if all(abs(label.at - other.at) >= LEAST_LABEL_GAP for other in kept):
            kept.append(label)
    return kept
