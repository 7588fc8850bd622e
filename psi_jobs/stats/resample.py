"""Turn values with weights into sorted values without any, from which the same bins are fitted."""

import math
from fractions import Fraction

import numpy as np

from psi_jobs.domain.method import Binning
from psi_jobs.domain.precision import Precision
from psi_jobs.stats.fit import Values

USUAL_STEPS = 1_000  # so that the bins that `explain --sensitivity` tries are exact too


def resample(
    values: Values, weights: Values, binning: Binning, precision: Precision, most: int
) -> Values:
    """Repeat each value as often as its weight says, or in proportion if that is over `most`.

    Thinned out, the values still have the least, the greatest and each of the binning's quantiles.
    """
    order = values.argsort()
    values, weights, total = values[order], weights[order], weights.sum()
    if total <= most:
        return values.repeat(np.diff(np.rint(weights.cumsum()), prepend=0).astype(np.int64))
    # Quantiles are of the ordinary values alone, so those are thinned apart from the others.
    is_ordinary = np.isfinite(values)
    for low, high in map(precision.with_rounding(binning.rounding).bounds, binning.special_values):
        is_ordinary &= (values < low) | (values >= high)
    ordinary = _thinned(values[is_ordinary], weights[is_ordinary], binning, most / total, most)
    rate = len(ordinary) / weights[is_ordinary].sum() if len(ordinary) else most / total
    others = weights[~is_ordinary]
    size = min(most, round(others.sum() * rate))
    return np.sort(np.concatenate([ordinary, _evenly_spaced(values[~is_ordinary], others, size)]))


def _thinned(values: Values, weights: Values, binning: Binning, rate: float, most: int) -> Values:
    cases, steps = round(weights.sum()), _steps(binning, most)
    # In a multiple of `steps`, each quantile has a place of its own, which is at neither end.
    size = max(2, math.ceil(cases * rate / steps)) * steps
    if binning.closed == "right":  # its quantiles are the same, seen from the other end
        values, weights = values[::-1], weights[::-1]
    taken = _evenly_spaced(values, weights, min(cases, size))
    distinct = np.unique(values)
    if len(distinct) > binning.bins:
        return taken
    return np.concatenate([taken, np.setdiff1d(distinct, taken)])  # each has a bin, however rare


def _steps(binning: Binning, most: int) -> int:
    """Return a number of equal steps among which are all the quantiles, if there is room."""
    steps = math.lcm(USUAL_STEPS, binning.bins)
    for share in binning.quantiles:
        finer = math.lcm(steps, Fraction(str(share)).denominator)
        steps = finer if finer <= most else steps
    return steps


def _evenly_spaced(values: Values, weights: Values, size: int) -> Values:
    """Give place i the quantile i ÷ size, as `fit_bins` defines it. The last gets the last case."""
    if not size:
        return values[:0]
    cases_so_far = np.rint(weights.cumsum()).astype(np.int64)
    last, places = int(cases_so_far[-1]) - 1, np.arange(size, dtype=np.int64)
    whole, rest = divmod(last, size)
    ranks = places * whole - (-places * rest // size)  # ⌈place × last ÷ size⌉, without overflow
    ranks[-1] = last
    taken: Values = values[cases_so_far.searchsorted(ranks, "right")]
    return taken
