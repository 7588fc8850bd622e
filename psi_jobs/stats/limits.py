"""Learn, from days on which nothing was wrong, how far each PSI ordinarily goes."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import cast

import numpy as np
from numpy.typing import NDArray

from psi_jobs.domain.method import Rules
from psi_jobs.domain.signals import MONTH_DAYS, WEEK_DAYS
from psi_jobs.domain.usual import LEAST_DAYS, UsualPsi
from psi_jobs.stats.grid import Array, Grid, Mask

ORDINARY = 0.9  # a limit is a multiple of this quantile of the PSIs
PERIOD_FACTOR = 4  # χ²(0.999, 1) / χ²(0.90, 1)
WEEK_FACTOR = 3  # found by trial
SPIKE_FACTOR = 2  # times the second highest spike
MOST_FOR_SPIKES = 4  # times the limit without them, so that a steady feature stays sharp
SPIKE_DAYS = 3  # before and after a spike, PSI is under half of it
SEGMENT_FACTOR = 2  # about what their shared α does to χ²(1 − α, 1)
MOST_SMOOTHING = 4  # without enough runs to learn from, their limit is at least a day's over this
ASIDE_PSI = 0.25
ASIDE_FACTOR = 20  # times the median day's PSI
PEAK_DECIMALS = 4


def learn_limits(
    grid: Grid,
    dates: Sequence[date],
    days: Array,
    baseline: Array,
    are_its_own: bool,
    window_days: int,
) -> Iterator[UsualPsi]:
    """Yield the limits of each series, from its counts on consecutive `dates`.

    Days that are not the baseline's own show only how far they differ from each other.
    """
    if not are_its_own:
        days = np.where(_in_a_week_of_drift(grid, days, baseline)[..., np.newaxis], 0, days)
    whole = baseline if are_its_own else days.sum(0)
    counted = (days.sum(-1) > 0).sum(0)
    is_aside = _far_from_ordinary(grid, dates, days, whole) & (counted >= MONTH_DAYS)
    kept, reference = _without(is_aside, days, whole)
    alone = grid.compare(np.maximum(reference - kept, 0), days).psi
    day = PERIOD_FACTOR * _ordinary(np.where(is_aside, np.nan, alone)) * (counted >= LEAST_DAYS)
    # Rent days or storms come back, but too seldom to reach the quantile.
    with_spikes = np.clip(SPIKE_FACTOR * _second_spike(alone), day, MOST_FOR_SPIKES * day)
    day = np.where(counted >= MONTH_DAYS, with_spikes, day)
    is_aside &= alone > day
    kept, reference = _without(is_aside, days, whole)

    def limit_for(length: int, factor: float) -> Array:
        limit: Array = day / smoothing(length, counted, len(dates))
        has_runs = counted >= days_to_learn_runs(length)
        if has_runs.any():
            runs = runs_of(kept, length)
            psi = grid.compare(np.maximum(reference - runs, 0), runs).psi
            limit = np.where(has_runs, factor * _ordinary(psi), limit)
        return limit

    week = limit_for(WEEK_DAYS, WEEK_FACTOR)
    period = day if window_days == 1 else limit_for(window_days, PERIOD_FACTOR)
    if window_days > WEEK_DAYS:  # a longer run varies no more than a week does
        period = np.minimum(period, week)
    # Segments are many, so like their noise bounds, their limits must be harder to pass.
    stretch = np.array([SEGMENT_FACTOR if segment else 1 for _, segment in grid.series])
    peaks = (kept / np.maximum(kept.sum(-1, keepdims=True), 1)).max(0).round(PEAK_DECIMALS).tolist()
    for at, (of_day, of_period, of_week) in enumerate((stretch * [day, period, week]).T.tolist()):
        set_aside = [dates[position] for position in is_aside[:, at].nonzero()[0]]
        of_bins = grid.peaks_to_store(at, peaks[at])
        yield UsualPsi(int(counted[at]), of_day, of_period, of_week, of_bins, set_aside)


def days_to_learn_runs(length: int) -> int:
    """Return how many days it takes for runs of this length to show how much such runs vary."""
    return max(MONTH_DAYS, 3 * length)


def smoothing(length: int, days_with_rows: NDArray[np.int64], days: int) -> Array:
    """Return how many days' worth of chance a run evens out. A weekly snapshot's week has one."""
    in_a_run = np.round(length * days_with_rows / days)
    return np.clip(in_a_run, 1, MOST_SMOOTHING)


def runs_of(days: Array, length: int) -> Array:
    """Return the sum of every run of consecutive days, which are the first axis."""
    if length == 1:
        return days
    totals = np.concatenate([np.zeros_like(days[:1]), days.cumsum(0)])
    return totals[length:] - totals[:-length]


def quantile(values: Array, share: float) -> Array:
    """Return what `numpy.nanquantile` does along the first axis. That one is too slow here."""
    ordered = np.sort(values, axis=0)  # NaN goes last
    position = share * np.maximum((~np.isnan(values)).sum(0, keepdims=True) - 1, 0)
    low, high = (
        np.take_along_axis(ordered, whole(position).astype(int), 0) for whole in (np.floor, np.ceil)
    )
    interpolated: Array = (low + (high - low) * (position % 1))[0]
    return interpolated


def _without(is_aside: Mask, days: Array, whole: Array) -> tuple[Array, Array]:
    """Return the days and the whole, each without the days that are set aside."""
    kept = np.where(is_aside[..., np.newaxis], 0, days)
    return kept, whole - (days - kept).sum(0)


def _ordinary(psi: Array) -> Array:
    return np.nan_to_num(quantile(psi, ORDINARY))


def _second_spike(psi: Array) -> Array:
    """Return the second highest of the brief spikes in each series. One alone may be a fault."""
    psi = np.nan_to_num(psi)
    padded = np.pad(psi, ((SPIKE_DAYS, SPIKE_DAYS), (0, 0)), "edge")
    around = np.lib.stride_tricks.sliding_window_view(padded, 2 * SPIKE_DAYS + 1, axis=0)
    is_spike = (around.argmax(-1) == SPIKE_DAYS) & (2 * around[..., [0, -1]].max(-1) < psi)
    return cast(Array, np.sort(np.where(is_spike, psi, 0), axis=0)[-min(2, len(psi))])


def _in_a_week_of_drift(grid: Grid, days: Array, baseline: Array) -> Mask:
    """Nobody has vouched for these days, and drift among them must not be learnt as usual."""
    weeks = grid.compare(baseline, runs_of(days, WEEK_DAYS))
    bound = weeks.bound(np.full(len(grid.series), Rules().significance))
    is_breach = (weeks.psi >= Rules().warning) & (weeks.psi > bound)
    found = np.zeros(days.shape[:2], bool)
    for offset in range(WEEK_DAYS):
        found[offset : offset + len(is_breach)] |= is_breach
    return found


def _far_from_ordinary(grid: Grid, dates: Sequence[date], days: Array, whole: Array) -> Mask:
    """Compare each day with the median shares of its weekday."""
    with np.errstate(invalid="ignore"):
        shares = days / days.sum(-1, keepdims=True)
    typical = np.empty_like(days)
    for first in range(min(WEEK_DAYS, len(dates))):
        typical[first::WEEK_DAYS] = np.nan_to_num(quantile(shares[first::WEEK_DAYS], 0.5))
    compared = grid.compare(typical * whole.sum(-1, keepdims=True), days)
    bound = compared.bound(np.full(len(grid.series), Rules().significance))
    least = np.maximum(ASIDE_FACTOR * quantile(compared.psi, 0.5), bound)
    return (compared.psi >= ASIDE_PSI) & (compared.psi > least)
