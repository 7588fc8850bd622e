"""Learn how far a watched share, such as that beyond a cut-off, goes on ordinary days."""

from collections.abc import Iterator

import numpy as np

from psi_jobs.domain.signals import WEEK_DAYS
from psi_jobs.domain.usual import LEAST_DAYS, UsualShare
from psi_jobs.stats.grid import Array
from psi_jobs.stats.limits import days_to_learn_runs, quantile, runs_of, smoothing

SHARE_TAIL = 0.025  # a share's limits come from this quantile of its days, and from its opposite
STEADY_DEVIATIONS = 3  # if such a day is within these of the mean, chance explains it


def learn_share_limits(days: Array, window_days: int) -> Iterator[UsualShare | None]:
    """Yield each share's limits, or None if it is as steady as chance allows.

    `days` has, for each consecutive day and each share, the hits and the rows.
    """
    hits, rows = days.sum(0).T
    mean, counted = hits / np.maximum(rows, 1), (days[..., 1] > 0).sum(0)

    def ratios_learnt(length: int) -> Array:
        """Return each share's lower and upper limit, as multiples of its mean."""
        run_hits, run_rows = runs_of(days, length).transpose(2, 0, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = run_hits / run_rows / mean
            deviations = (run_hits - mean * run_rows) / np.sqrt(run_rows * mean * (1 - mean))
        # Twice as far on a log scale is four times the PSI, as in a night's limit.
        return np.array(
            [
                np.where(
                    sign * quantile(deviations, tail) > STEADY_DEVIATIONS,
                    quantile(ratios, tail) ** 2,
                    1,
                )
                for sign, tail in ((-1, SHARE_TAIL), (1, 1 - SHARE_TAIL))
            ]
        )

    def ratios_for(length: int) -> Array:
        smoothed = day ** (smoothing(length, counted, len(days)) ** -0.5)
        has_runs = counted >= days_to_learn_runs(length)
        return np.where(has_runs, ratios_learnt(length), smoothed) if has_runs.any() else smoothed

    day = np.where(counted >= LEAST_DAYS, ratios_learnt(1), 1)
    ratios = np.array(
        [day, day if window_days == 1 else ratios_for(window_days), ratios_for(WEEK_DAYS)]
    )
    bands = np.minimum(ratios * mean, 1).transpose(2, 0, 1).tolist()
    for is_steady, of_share in zip((ratios == 1).all((0, 1)), bands, strict=True):
        yield None if is_steady else UsualShare(*map(tuple, of_share))
