"""Find the numeric features that only age, such as a tenure or a counter."""

from collections.abc import Sequence

import numpy as np

from psi_jobs.domain.signals import MONTH_DAYS, WEEK_DAYS
from psi_jobs.stats.grid import Array

LEAST_T = 6  # the trend in standard errors. It is high, as one day tends to be like the next
LEAST_CORRELATION = 0.5
LEAST_IN_EACH_HALF = 0.25  # of the whole trend. A step has none in at least one half


def only_ages(day_numbers: Sequence[int], ranges: Array) -> bool:
    """Say whether the values move steadily one way, given each day's rows in ordered bins."""
    has_rows = ranges.sum(1) > 0
    days, ranges = np.array(day_numbers)[has_rows], ranges[has_rows]
    if len(days) < MONTH_DAYS:
        return False
    totals = ranges.sum(0)
    percentiles = (totals.cumsum() - totals / 2) / totals.sum()  # of the middle of each bin
    position = ranges @ percentiles / ranges.sum(1)
    slope, correlation = _trend(days, position)
    if abs(correlation) < LEAST_CORRELATION:
        return False
    if correlation**2 * (len(days) - WEEK_DAYS) < LEAST_T**2 * (1 - correlation**2):
        return False
    halves = zip(np.array_split(days, 2), np.array_split(position, 2), strict=True)
    return all(_trend(*half)[0] / slope >= LEAST_IN_EACH_HALF for half in halves)


def _trend(days: Array, values: Array) -> tuple[float, float]:
    """Return the slope and the correlation, once each weekday's mean is taken out."""
    weekdays = days.astype(int) % WEEK_DAYS
    sizes = np.maximum(np.bincount(weekdays), 1)
    x, y = (one - (np.bincount(weekdays, one) / sizes)[weekdays] for one in (days, values))
    if not (x.any() and np.abs(y).max() > 1e-12):
        return 0.0, 0.0
    return float(x @ y / (x @ x)), float(x @ y / np.sqrt((x @ x) * (y @ y)))
