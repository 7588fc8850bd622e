"""Decide which results are unusual for their feature. docs/signals.md has the rules."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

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
from psi_jobs.stats.grid import Array, Series, grids
from psi_jobs.stats.series_batch import SeriesBatch

EARLY_PART = 2 / 3  # of the week's limit. An early signal costs no email, so it needs less
MONTH_DAYS_COUNTED = 21  # of the last 28, for those to be judged together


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
        for batch in self._batches(self._worth_a_look(), self.week):
            found.update(self._of_the_period(batch))
            if self.week:
                week = batch.pool()
                if self.period.length < WEEK_DAYS:
                    _keep_stronger(found, self._of_the_week(batch, week))
                lasting += batch.series_where(batch.is_breach(batch.against_baseline(week)))
        for batch in self._batches(lasting if self.month else [], self.month):
            _keep_stronger(found, self._of_the_month(batch))
        return found

    def _batches(self, series: Sequence[Series], days: Sequence[date]) -> Iterator[SeriesBatch]:
        if series:
            counts = {day: self.counts[day] for day in days}
            for grid in grids(self.baseline, series, [self.current, *counts.values()]):
                yield SeriesBatch(grid, self.baseline, self.results, counts, self.basis.holidays)

    def _worth_a_look(self) -> list[Series]:
        """A segment can signal only if it is in breach, or if its week reaches the threshold."""
        chosen: list[Series] = []
        others: list[Series] = []
        for series, result in self.results.items():
            is_chosen = series[1] == WHOLE or result.verdict.status.is_breach
            (chosen if is_chosen else others).append(series)
        for batch in self._batches(others if self.week else [], self.week):
            chosen += batch.series_where(
                batch.against_baseline(batch.days.sum(0)).psi >= batch.warning
            )
        return chosen

    def _of_the_period(self, batch: SeriesBatch) -> Iterator[tuple[Series, Signal]]:
        length, counts = self.period.length, batch.grid.of(self.current)
        apart = batch.against_reference(counts)
        limit, bound = batch.limit("period"), apart.bound(batch.significance)
        is_unusual = apart.psi > np.maximum(limit, bound)
        is_breach = np.array([result.verdict.status.is_breach for result in batch.results])
        is_early = is_unusual & batch.may_be_early(apart) & (length >= WEEK_DAYS)
        for at in (is_breach | is_early).nonzero()[0].tolist():
            verdict = batch.results[at].verdict
            figures = float(apart.psi[at]), float(limit[at]), float(bound[at])
            signal = Signal(None, SignalRule.USUAL, length, verdict.psi or 0.0, *figures)
            if not is_breach[at]:
                signal = signal._replace(level=SignalLevel.EARLY, rule=SignalRule.PERIOD)
            elif is_excused_as_holiday(self.period, self.basis):
                signal = signal._replace(rule=SignalRule.HOLIDAY)
            elif is_unusual[at] or length >= MONTH_DAYS:
                signal = signal._replace(level=SignalLevel(verdict.status), rule=SignalRule.PERIOD)
            elif share_and_peak := batch.bin_that_stands_out(at, counts[at]):
                level = SignalLevel(verdict.status)
                signal = Signal(level, SignalRule.BIN, length, signal.psi, *share_and_peak)
            yield batch.grid.series[at], signal

    def _of_the_week(self, batch: SeriesBatch, week: Array) -> Iterator[tuple[Series, Signal]]:
        whole, apart = batch.against_baseline(week), batch.against_reference(week)
        limit, bound = batch.limit("week"), apart.bound(batch.significance)
        is_alert = (whole.psi >= batch.warning) & (apart.psi > np.maximum(limit, bound))
        limit = np.where(is_alert, limit, EARLY_PART * limit)
        is_early = batch.may_be_early(apart) & (apart.psi > np.maximum(limit, bound))
        for at in ((is_alert | is_early) & ~batch.signals_alone.any(0)).nonzero()[0].tolist():
            level = batch.level(at, whole.psi[at]) if is_alert[at] else SignalLevel.EARLY
            figures = map(float, (whole.psi[at], apart.psi[at], limit[at], bound[at]))
            yield batch.grid.series[at], Signal(level, SignalRule.WEEK, WEEK_DAYS, *figures)

    def _of_the_month(self, batch: SeriesBatch) -> Iterator[tuple[Series, Signal]]:
        month = batch.against_baseline(batch.pool())
        bound = month.bound(batch.significance)
        qualifies = batch.is_breach(month)
        # Among many small segments, one odd week would otherwise often carry a whole month.
        for weeks_ago in range(1, MONTH_DAYS // WEEK_DAYS):
            week = batch.pool(
                Period.ending(self.period.end - weeks_ago * WEEK_DAYS * DAY, WEEK_DAYS)
            )
            qualifies &= batch.is_whole | ~(batch.against_baseline(week).psi < batch.warning)
        for at in qualifies.nonzero()[0].tolist():
            psi = float(month.psi[at])
            figures = psi, psi, 0.0, float(bound[at])
            signal = Signal(batch.level(at, psi), SignalRule.MONTH, MONTH_DAYS, *figures)
            yield batch.grid.series[at], signal


def _keep_stronger(found: dict[Series, Signal], more: Iterator[tuple[Series, Signal]]) -> None:
    """Of two signals at one level, the earlier rule's stays, as it is the plainer to explain."""
    order = [*SignalLevel, None]
    for series, signal in more:
        if series not in found or order.index(signal.level) < order.index(found[series].level):
            found[series] = signal
