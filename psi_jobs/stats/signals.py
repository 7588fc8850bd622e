"""Decide which results are unusual for their feature. docs/method.md has the rules."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import cast

import numpy as np

from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import WHOLE, Counts
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.results import Result
from psi_jobs.domain.signals import (
    MONTH_DAYS,
    WEEK_DAYS,
    Signal,
    SignalBasis,
    SignalLevel,
    SignalRule,
)
from psi_jobs.domain.usual import UsualPsi
from psi_jobs.stats.grid import Array, Comparison, Grid, Mask, Series, grids

EARLY_PSI = 0.02
EARLY_PART = 2 / 3  # of the week's limit. An early signal costs no email, so it needs less
MONTH_DAYS_COUNTED = 21  # of the last 28, for those to be judged together
MOST_PEAK_FACTOR = 3  # no bin's limit is more times its largest ordinary share than this
PEAK_MARGIN = 0.05  # nor is it nearer to that share than this
PEAK_ROWS = 20


def with_signals(
    baseline: Baseline,
    period: Period,
    current: Counts,
    results: Sequence[Result],
    basis: SignalBasis,
    counts: Mapping[date, Counts],
) -> list[Result]:
    """Return the results with their signals. `counts` has the days that `basis` lists."""
    on_breach = set(basis.on_breach)
    judged = {
        (result.feature, result.segment): result
        for result in results
        if result.verdict.psi is not None and result.feature not in on_breach
    }
    signals = _Night(baseline, period, current, judged, basis, counts).signals()

    def with_signal(result: Result) -> Result:
        signal = signals.get((result.feature, result.segment))
        if result.feature in on_breach and result.verdict.status.is_breach:
            signal = Signal(SignalLevel(result.verdict.status), SignalRule.BREACH)
        return result._replace(verdict=result.verdict._replace(signal=signal)) if signal else result

    return list(map(with_signal, results))


def pooled_days(period: Period, basis: SignalBasis, length: int) -> list[date]:
    """Return the days of the last week or month, or none if too few of them were counted."""
    days = [day for day in sorted(basis.days) if 0 <= (period.end - day).days < length]
    needed = WEEK_DAYS if length == WEEK_DAYS else MONTH_DAYS_COUNTED
    return days if len(days) >= needed else []


def is_excused_as_holiday(period: Period, basis: SignalBasis) -> bool:
    """A period of a week or more is a pool already, and holidays count in pools."""
    return period.length < WEEK_DAYS and period.end in basis.holidays


class _Night:
    """Finds the signals of one period. Each step reads only the series that could need it."""

    def __init__(
        self,
        baseline: Baseline,
        period: Period,
        current: Counts,
        results: Mapping[Series, Result],
        basis: SignalBasis,
        counts: Mapping[date, Counts],
    ) -> None:
        self.baseline, self.period, self.current = baseline, period, current
        self.results, self.basis, self.counts = results, basis, counts
        self.week, self.month = (
            pooled_days(period, basis, length) for length in (WEEK_DAYS, MONTH_DAYS)
        )
        if period.length >= MONTH_DAYS or not results:  # the period is already the longest pool
            self.week, self.month = [], []

    def signals(self) -> dict[Series, Signal]:
        found: dict[Series, Signal] = {}
        lasting: list[Series] = []
        for rows in self._rows(self._worth_a_look(), self.week):
            found.update(self._of_the_period(rows))
            if self.week:
                week = rows.pool()
                if self.period.length < WEEK_DAYS:
                    _keep_stronger(found, self._of_the_week(rows, week))
                lasting += rows.series_where(rows.is_breach(rows.against_baseline(week)))
        for rows in self._rows(lasting if self.month else [], self.month):
            _keep_stronger(found, self._of_the_month(rows))
        return found

    def _rows(self, series: Sequence[Series], days: Sequence[date]) -> Iterator["_Rows"]:
        if series:
            seen = [self.current, *(self.counts[day] for day in days)]
            for grid in grids(self.baseline, series, seen):
                yield _Rows(self, grid, days)

    def _worth_a_look(self) -> list[Series]:
        """A segment can signal only if it is in breach, or if its week reaches the threshold."""
        chosen: list[Series] = []
        others: list[Series] = []
        for series, result in self.results.items():
            is_chosen = series[1] == WHOLE or result.verdict.status.is_breach
            (chosen if is_chosen else others).append(series)
        for rows in self._rows(others if self.week else [], self.week):
            chosen += rows.series_where(rows.against_baseline(rows.days.sum(0)).psi >= rows.warning)
        return chosen

    def _of_the_period(self, rows: "_Rows") -> Iterator[tuple[Series, Signal]]:
        length, counts = self.period.length, rows.grid.of(self.current)
        apart = rows.against_reference(counts)
        limit, bound = rows.limit("period"), apart.bound(rows.significance)
        is_unusual = apart.psi > np.maximum(limit, bound)
        is_breach = np.array([result.verdict.status.is_breach for result in rows.results])
        is_early = is_unusual & rows.may_be_early(apart) & (length >= WEEK_DAYS)
        for at in (is_breach | is_early).nonzero()[0].tolist():
            verdict = rows.results[at].verdict
            figures = float(apart.psi[at]), float(limit[at]), float(bound[at])
            signal = Signal(None, SignalRule.USUAL, length, verdict.psi or 0.0, *figures)
            if not is_breach[at]:
                signal = signal._replace(level=SignalLevel.EARLY, rule=SignalRule.PERIOD)
            elif is_excused_as_holiday(self.period, self.basis):
                signal = signal._replace(rule=SignalRule.HOLIDAY)
            elif is_unusual[at] or length >= MONTH_DAYS:
                signal = signal._replace(level=SignalLevel(verdict.status), rule=SignalRule.PERIOD)
            elif share_and_peak := rows.bin_that_stands_out(at, counts[at]):
                level = SignalLevel(verdict.status)
                signal = Signal(level, SignalRule.BIN, length, signal.psi, *share_and_peak)
            yield rows.grid.series[at], signal

    def _of_the_week(self, rows: "_Rows", week: Array) -> Iterator[tuple[Series, Signal]]:
        whole, apart = rows.against_baseline(week), rows.against_reference(week)
        limit, bound = rows.limit("week"), apart.bound(rows.significance)
        is_alert = (whole.psi >= rows.warning) & (apart.psi > np.maximum(limit, bound))
        limit = np.where(is_alert, limit, EARLY_PART * limit)
        is_early = rows.may_be_early(apart) & (apart.psi > np.maximum(limit, bound))
        for at in ((is_alert | is_early) & ~rows.signals_alone.any(0)).nonzero()[0].tolist():
            level = rows.level(at, whole.psi[at]) if is_alert[at] else SignalLevel.EARLY
            figures = map(float, (whole.psi[at], apart.psi[at], limit[at], bound[at]))
            yield rows.grid.series[at], Signal(level, SignalRule.WEEK, WEEK_DAYS, *figures)

    def _of_the_month(self, rows: "_Rows") -> Iterator[tuple[Series, Signal]]:
        month = rows.against_baseline(rows.pool())
        bound = month.bound(rows.significance)
        qualifies = rows.is_breach(month)
        # Among many small segments, one odd week would otherwise often carry a whole month.
        for weeks_ago in range(1, MONTH_DAYS // WEEK_DAYS):
            week = rows.pool(
                Period.ending(self.period.end - weeks_ago * WEEK_DAYS * DAY, WEEK_DAYS)
            )
            qualifies &= rows.is_whole | ~(rows.against_baseline(week).psi < rows.warning)
        for at in qualifies.nonzero()[0].tolist():
            psi = float(month.psi[at])
            figures = psi, psi, 0.0, float(bound[at])
            signal = Signal(rows.level(at, psi), SignalRule.MONTH, MONTH_DAYS, *figures)
            yield rows.grid.series[at], signal


class _Rows:
    """The series of one grid, with their rules, their limits and their counts on some days."""

    def __init__(self, night: _Night, grid: Grid, dates: Sequence[date]) -> None:
        self.grid, self._night, self._dates = grid, night, dates
        self.results = [night.results[series] for series in grid.series]
        self.warning = np.array([result.rules.warning for result in self.results])
        self.is_whole = np.array([segment == WHOLE for _, segment in grid.series])
        self.days = grid.of_days(night.counts[day] for day in dates)
        self._baseline = grid.of(night.baseline.counts)

    @cached_property
    def significance(self) -> Array:
        return np.array([result.rules.significance or 0.0 for result in self.results])

    @cached_property
    def _usual(self) -> list[UsualPsi]:
        return [self._night.baseline.usual.of(*series) for series in self.grid.series]

    @cached_property
    def _reference(self) -> Array:
        """The baseline without its days that were set aside."""
        aside = self._night.baseline.usual.aside
        counts = [aside.get(segment, {}).get(feature) for feature, segment in self.grid.series]
        return np.maximum(self._baseline - self.grid.array(counts), 0)

    def against_baseline(self, counts: Array) -> Comparison:
        return self.grid.compare(self._baseline, counts)

    def against_reference(self, counts: Array) -> Comparison:
        return self.grid.compare(self._reference, counts)

    def limit(self, name: str) -> Array:
        return np.array([getattr(usual, name) for usual in self._usual])

    def is_breach(self, compared: Comparison) -> Mask:
        return (compared.psi >= self.warning) & (compared.psi > compared.bound(self.significance))

    def may_be_early(self, apart: Comparison) -> Mask:
        return cast(
            Mask, self.is_whole & (self.limit("days") >= MONTH_DAYS) & (apart.psi >= EARLY_PSI)
        )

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
        is_breach[[day in self._night.basis.holidays for day in self._dates]] = False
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
    return cast(Array, counts / np.maximum(counts.sum(-1, keepdims=True), 1))


def _stands_out(counts: Array, most: Array) -> Mask:
    return (_shares(counts) > most) & (counts >= PEAK_ROWS)


def _keep_stronger(found: dict[Series, Signal], more: Iterator[tuple[Series, Signal]]) -> None:
    """Of two signals at one level, the earlier rule's stays, as it is the plainer to explain."""
    order = [*SignalLevel, None]
    for series, signal in more:
        if series not in found or order.index(signal.level) < order.index(found[series].level):
            found[series] = signal
