"""The arithmetic that signals are made of, for many series at once."""

from collections.abc import Collection, Mapping
from datetime import date
from functools import cached_property
from typing import Literal, cast

import numpy as np

from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import WHOLE, Counts
from psi_jobs.domain.periods import Period
from psi_jobs.domain.results import Result
from psi_jobs.domain.signals import MONTH_DAYS, SignalLevel
from psi_jobs.domain.usual import UsualPsi
from psi_jobs.stats.grid import Array, Comparison, Grid, Mask, Series

EARLY_PSI = 0.02
MOST_PEAK_FACTOR = 3  # no bin's limit is more times its largest ordinary share than this
PEAK_MARGIN = 0.05  # nor is it nearer to that share than this
PEAK_ROWS = 20


class SeriesBatch:
    """The series of one grid, with their rules, their limits and their counts on some days."""

    def __init__(
        self,
        grid: Grid,
        baseline: Baseline,
        results: Mapping[Series, Result],
        days: Mapping[date, Counts],
        holidays: Collection[date],
    ) -> None:
        self.grid, self._learnt = grid, baseline.usual
        self._dates, self._holidays = list(days), holidays
        self.results = [results[series] for series in grid.series]
        self.warning = np.array([result.rules.warning for result in self.results])
        self.is_whole = np.array([segment == WHOLE for _, segment in grid.series])
        self.days = grid.of_days(days.values())
        self._baseline = grid.of(baseline.counts)

    @cached_property
    def significance(self) -> Array:
        return np.array([result.rules.significance or 0.0 for result in self.results])

    @cached_property
    def _usual(self) -> list[UsualPsi]:
        return [self._learnt.of(*series) for series in self.grid.series]

    @cached_property
    def _reference(self) -> Array:
        """The baseline without its days that were set aside."""
        aside = self._learnt.aside
        counts = [aside.get(segment, {}).get(feature) for feature, segment in self.grid.series]
        return np.maximum(self._baseline - self.grid.array(counts), 0)

    def against_baseline(self, counts: Array) -> Comparison:
        return self.grid.compare(self._baseline, counts)

    def against_reference(self, counts: Array) -> Comparison:
        return self.grid.compare(self._reference, counts)

    def limit(self, of: Literal["day", "period", "week"]) -> Array:
        return np.array([getattr(usual, of) for usual in self._usual])

    def is_breach(self, compared: Comparison) -> Mask:
        return (compared.psi >= self.warning) & (compared.psi > compared.bound(self.significance))

    def may_be_early(self, apart: Comparison) -> Mask:
        has_days = np.array([usual.days >= MONTH_DAYS for usual in self._usual])
        return cast(Mask, self.is_whole & has_days & (apart.psi >= EARLY_PSI))

    def level(self, at: int, psi: float) -> SignalLevel:
        is_critical = psi >= self.results[at].rules.critical
        return SignalLevel.CRITICAL if is_critical else SignalLevel.WARNING

    def series_where(self, mask: Mask) -> list[Series]:
        return [self.grid.series[at] for at in mask.nonzero()[0].tolist()]

    def bin_that_stands_out(self, at: int, counts: Array) -> tuple[float, float] | None:
        """Return the share and the limit of the fullest such bin in one series."""
        shares, most = _shares(counts), self._bin_limits[at]
        stands_out = _stands_out(counts, most)
        fullest = np.where(stands_out, shares, 0).argmax()
        return (float(shares[fullest]), float(most[fullest])) if stands_out.any() else None

    @cached_property
    def _bin_limits(self) -> Array:
        """A bin may pass its peak by the factor by which that peak passed its mean.

        In a segment one busy customer can fill a bin, so there it gets the most that any does.
        """
        stored = (usual.peaks for usual in self._usual)
        peaks = np.array([self.grid.stored_peaks(at, found) for at, found in enumerate(stored)])
        factor = peaks / np.maximum(_shares(self._reference), peaks / MOST_PEAK_FACTOR + 1e-12)
        factor[~self.is_whole] = MOST_PEAK_FACTOR
        return cast(Array, np.maximum(factor * peaks, peaks + PEAK_MARGIN))

    @cached_property
    def signals_alone(self) -> Mask:
        """For each day and series, whether the one-night rule would raise it."""
        is_breach = self.is_breach(self.against_baseline(self.days))
        is_breach[[day in self._holidays for day in self._dates]] = False
        if not is_breach.any():
            return is_breach
        apart = self.against_reference(self.days)
        is_unusual = apart.psi > np.maximum(self.limit("day"), apart.bound(self.significance))
        return is_breach & (is_unusual | _stands_out(self.days, self._bin_limits).any(-1))

    def pool(self, period: Period | None = None) -> Array:
        """Add up the days. Those that signal alone are left out, or they would echo for weeks."""
        kept = np.where(self.signals_alone[..., np.newaxis], 0, self.days)
        is_wanted = [period is None or period.start <= day <= period.end for day in self._dates]
        return cast(Array, kept[is_wanted].sum(0))


def _shares(counts: Array) -> Array:
    return counts / np.maximum(counts.sum(-1, keepdims=True), 1)


def _stands_out(counts: Array, most: Array) -> Mask:
    return (_shares(counts) > most) & (counts >= PEAK_ROWS)
