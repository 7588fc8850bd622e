"""Choose a numeric feature's bins from its baseline values."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from psi_jobs.domain.bins import NumericBins, just_above
from psi_jobs.domain.method import Binning
from psi_jobs.domain.precision import DOUBLE_DIGITS, EXACT, Precision
from psi_jobs.stats.levels import MIN_ROWS

Values = NDArray[np.float64]
EXACT_ROWS = 1_000_000


def fit_bins(
    ordered: Values,
    binning: Binning,
    precision: Precision = EXACT,
    span: tuple[float, float] | None = None,
) -> NumericBins:
    """Choose bins from sorted values. If those are a sample, `span` is the range of them all."""
    specials = binning.special_values
    values = ordered[ordered.searchsorted(-np.inf, "right") : ordered.searchsorted(np.inf)]
    for special in specials:
        first, after = values.searchsorted(precision.bounds(special))
        values = np.concatenate([values[:first], values[after:]])
    values = _rounded(values, precision)
    if span is None and len(values):
        span = (float(values[0]), float(values[-1]))
    span = span and (precision.written(span[0]), precision.written(span[1]))
    if binning.strategy == "custom" or span is None or not len(values):
        stated = binning.edges if binning.strategy == "custom" else ()
        return NumericBins(stated, (), specials, span, binning.cutoffs)

    points = tuple(map(precision.written, _values_with_a_bin(values, binning.bins)))
    chosen = map(precision.written, _edges(values, binning, span))
    found = {*chosen, *points, *map(just_above, points)}
    edges = tuple(sorted(edge + 0.0 for edge in found if math.isfinite(edge)))
    # An extreme that few rows hold is somebody's amount. Small whole numbers identify nobody.
    redacted_extremes = tuple(
        end
        for end in span
        if end in found
        and not (end.is_integer() and abs(end) <= 100)
        and np.diff(values.searchsorted(precision.bounds(end)))[0] < MIN_ROWS
    )
    return NumericBins(edges, points, specials, span, binning.cutoffs, redacted_extremes)


def _rounded(values: Values, precision: Precision) -> Values:
    """One that is too large to round stays as it is."""
    rounded = values
    with np.errstate(over="ignore", invalid="ignore"):
        if precision.decimals is not None:
            rounded = rounded.round(min(precision.decimals, DOUBLE_DIGITS))
        if precision.is_single:
            rounded = rounded.astype(np.float32).astype(np.float64)
    return values if rounded is values else np.where(np.isfinite(rounded), rounded, values)


def _edges(values: Values, binning: Binning, span: tuple[float, float]) -> list[float]:
    steps, last = range(1, binning.bins), len(values) - 1
    if binning.strategy == "equal_width":
        low, high = map(Fraction, span)
        return [float(low + (high - low) * step / binning.bins) for step in steps]
    # Positions use exact arithmetic, so that no rounding picks the neighbouring value.
    if binning.strategy == "quantile":
        positions = [math.ceil(Fraction(str(share)) * last) for share in binning.quantiles]
    else:
        positions = [-(-step * last // binning.bins) for step in steps]
    edges: list[float] = values[positions].tolist()
    return edges


def _values_with_a_bin(values: Values, bins: int) -> tuple[float, ...]:
    """Pick every value of a column that has few, and otherwise those with at least 1/K of it."""
    size = len(values)
    distinct: list[float] = []
    position = 0
    while position < size and len(distinct) < bins:
        distinct.append(float(values[position]) + 0.0)
        position = int(values.searchsorted(distinct[-1], "right"))
    if position == size:
        return tuple(distinct)
    # A run that long cannot fall between two of these positions.
    candidates = values[[step * size // bins for step in range(bins)]]
    rows = values.searchsorted(candidates, "right") - values.searchsorted(candidates)
    return tuple(sorted(set((candidates[rows * bins >= size] + 0.0).tolist())))
