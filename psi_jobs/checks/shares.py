"""Judge a watched share, such as that beyond a cut-off, by the rules that signals follow."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import NamedTuple

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.counts import FeatureCounts, counts_of, rows_in
from psi_jobs.domain.problems import AlertKey, Problem
from psi_jobs.domain.signals import MONTH_DAYS, WEEK_DAYS, ordinary
from psi_jobs.domain.usual import Band, UsualShare
from psi_jobs.phrases import percent
from psi_jobs.stats.noise import Share, adjusted_alpha, shares_differ
from psi_jobs.stats.signals import is_excused_as_holiday, pooled_days

ShareOf = Callable[[FeatureCounts], Share]


class MovedShare(NamedTuple):
    """A share that has moved, and whether that is worth an alert."""

    share: Share
    days: Sequence[date]  # those that it was counted on
    is_certain: bool
    is_usual: bool = False
    pool: int | None = None  # the length of the week or month, if it is not the period's share
    remark: str = ""

    def problem(self, key: AlertKey, sentence: str) -> Problem:
        opening = f"Over the last {self.pool} days: " if self.pool else ""
        message = f"{opening}{sentence} {self.remark}".rstrip()
        return Problem(key, message, self.is_certain, self.is_usual)


@dataclass(frozen=True)
class WatchedShare:
    """One share of one feature, and what a check makes of it."""

    evidence: Evidence
    feature: str
    share_of: ShareOf
    usual: UsualShare | None  # None if ordinary days differ no more than chance makes them
    has_moved: Callable[[Share], bool]  # far enough to matter
    is_beyond_chance: Callable[[Share], bool]

    def judge(self, tonight: Share) -> MovedShare | None:
        """Return None if neither the period's share, nor the week's or the month's, has moved."""
        period = self.evidence.period
        found = None
        if self.has_moved(tonight):
            found = MovedShare(tonight, period.days(), self.is_beyond_chance(tonight))
        if self.feature in self.evidence.basis.on_breach or period.length >= MONTH_DAYS:
            return found
        if found and found.is_certain:
            band = self.usual and self.usual.period
            found = found._replace(remark=_remark(band, period.length))
            if is_excused_as_holiday(period, self.evidence.basis):
                found = found._replace(remark="One holiday alone raises nothing.")
            elif _is_outside(band, tonight):
                return found
            found = found._replace(is_certain=False, is_usual=True)
        return self._of_the_pools() or found

    def _of_the_pools(self) -> MovedShare | None:
        period, basis = self.evidence.period, self.evidence.basis
        days = pooled_days(period, basis, WEEK_DAYS)
        week, kept = self._pool(days)
        if not (week.rows and self.has_moved(week)):
            return None
        band = self.usual and self.usual.week
        is_whole_week = period.length < WEEK_DAYS and kept == days
        if is_whole_week and self.is_beyond_chance(week) and _is_outside(band, week):
            return MovedShare(
                week, days, is_certain=True, pool=WEEK_DAYS, remark=_remark(band, WEEK_DAYS)
            )
        month, kept = self._pool(pooled_days(period, basis, MONTH_DAYS))
        if month.rows and self.has_moved(month) and self.is_beyond_chance(month):
            return MovedShare(month, kept, is_certain=True, pool=MONTH_DAYS)
        return None

    def _pool(self, days: Sequence[date]) -> tuple[Share, list[date]]:
        """Add up the days, but for those that would be raised alone. Return those kept, too."""
        total, kept = Share(0, 0), []
        for day in days:
            counts = counts_of(self.evidence.observed.counts[day], self.feature)
            share = self.share_of(counts) if counts and rows_in(counts) else Share(0, 0)
            if not (share.rows and self._is_raised_alone(day, share)):
                total = total.plus(share)
                kept.append(day)
        return total, kept

    def _is_raised_alone(self, day: date, share: Share) -> bool:
        return (
            self.has_moved(share)
            and day not in self.evidence.basis.holidays
            and _is_outside(self.usual and self.usual.day, share)
            and self.is_beyond_chance(share)
        )


def _is_outside(band: Band | None, share: Share) -> bool:
    """Half a row is allowed for, or no rows at all would be under even the lowest limit."""
    return band is None or (share.hits + 0.5) / share.rows < band[0] or share.value > band[1]


def _remark(band: Band | None, days: int) -> str:
    if band is None:
        return ""
    return f"{ordinary(days).capitalize()} range from {percent(band[0])} to {percent(band[1])}."


class ShareNow(NamedTuple):
    """A watched share, with its value in the baseline and in the period."""

    name: str
    watched: WatchedShare
    before: Share
    tonight: Share


def against_the_baseline(
    evidence: Evidence,
    watched_shares: Callable[[Feature, FeatureCounts], Mapping[str, ShareOf]],
    has_moved: Callable[[Share, Share], bool],
    checks: int,
) -> Iterator[ShareNow]:
    """Watch shares for a move from their baseline's value. So many `checks` share one α."""
    for feature, baseline_counts, counts in evidence.counted_features():
        for name, share_of in watched_shares(feature, baseline_counts).items():
            before = share_of(baseline_counts)
            alpha = adjusted_alpha(evidence.model.rules(feature.name).significance, checks)
            watched = WatchedShare(
                evidence,
                feature.name,
                share_of,
                evidence.usual_share(feature.name, name),
                partial(has_moved, before),
                partial(shares_differ, before, significance=alpha),
            )
            yield ShareNow(name, watched, before, share_of(counts))
