"""Choose a numeric feature's bins from its baseline values."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from psi_jobs.domain.bins import NumericBins, just_above
from psi_jobs.domain.level_bins import MIN_ROWS
from psi_jobs.domain.method import Binning
from psi_jobs.domain.precision import DOUBLE_DIGITS, EXACT, Precision
from psi_jobs.stats.stated_edges import MASS

Values = NDArray[np.float64]
EXACT_ROWS = 1_000_000


def fit_bins(
    ordered: Values,
    binning: Binning,
    precision: Precision = EXACT,
    span: tuple[float, float] | None = None,
) -> NumericBins:
    """Choose bins from sorted values. If those are a sample, `span` is the range of them all.

    The bins carry `closed` and `round`. Count rows against `precision.thresholds(bins)`.
    """
    specials, precision = binning.special_values, precision.with_rounding(binning.rounding)
    values = finite_part(ordered)
    for special in specials:
        first, after = values.searchsorted(precision.bounds(special))
        values = np.concatenate([values[:first], values[after:]])
    values = _rounded(values, precision)
    if span is None and len(values):
        span = (float(values[0]), float(values[-1]))
    span = span and (precision.written(span[0]), precision.written(span[1]))
    points: tuple[float, ...] = ()
    if is_stated := binning.strategy == "custom":
        chosen = set(binning.edges)
    elif span and len(values):
        points = _values_with_a_bin(values, binning.bins, precision)
        chosen = set(map(precision.written, _edges(values, binning, span)))
    else:
        chosen = set()
    upper_ends = tuple(sorted(chosen)) if binning.closed == "right" else ()
    found = {*(map(just_above, upper_ends) if upper_ends else chosen)}
    found |= {*points, *map(just_above, points)}
    edges = tuple(sorted(edge + 0.0 for edge in found if math.isfinite(edge)))
    # An extreme that few rows hold is somebody's amount. Small whole numbers identify nobody.
    redacted_extremes = tuple(
        end
        for end in (span if span and not is_stated else ())
        if (end in chosen or end in points)
        and not (end.is_integer() and abs(end) <= 100)
        and _rows_at(values, end, precision) < MIN_ROWS
    )
    return NumericBins(
        edges,
        points,
        specials,
        span,
        binning.cutoffs,
        redacted_extremes,
        upper_ends,
        binning.rounding,
        origin="stated" if is_stated else "fitted",
        masses=_masses(values, binning.edges, precision) if is_stated and len(values) else (),
    )


def finite_part(ordered: Values) -> Values:
    """Cut the infinities and NaN off the ends of sorted values."""
    return ordered[ordered.searchsorted(-np.inf, "right") : ordered.searchsorted(np.inf)]


def _masses(values: Values, edges: tuple[float, ...], precision: Precision) -> tuple[float, ...]:
    """Pick the edges that many rows are on, and a value that half of them have."""
    middle = precision.written(float(values[len(values) // 2]))
    shares = {middle: 0.5} | {edge: MASS for edge in edges if precision.written(edge) == edge}
    return tuple(
        value
        for value, share in sorted(shares.items())
        if _rows_at(values, value, precision) >= max(MIN_ROWS, share * len(values))
    )


def _rows_at(values: Values, value: float, precision: Precision) -> int:
    first, after = values.searchsorted(precision.bounds(value)).tolist()
    return int(after - first)


def _rounded(values: Values, precision: Precision) -> Values:
    """Round as the columns do. One that is too large to round stays as it is."""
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
        shares = [Fraction(str(share)).as_integer_ratio() for share in binning.quantiles]
    else:
        shares = [(step, binning.bins) for step in steps]
    # Of the two values around a quantile, the edge is the one on its closed side.
    if binning.closed == "right":
        positions = [part * last // whole for part, whole in shares]
    else:
        positions = [-(-part * last // whole) for part, whole in shares]
    edges: list[float] = values[positions].tolist()
    return edges


def _values_with_a_bin(values: Values, bins: int, precision: Precision) -> tuple[float, ...]:
    """Pick every value of a column that has few, and otherwise those with at least 1/K of it."""
    size = len(values)
    picked: list[float] = []
    position = 0
    while position < size and len(picked) < bins:
        picked.append(float(values[position]))
        position = int(values.searchsorted(precision.bounds(picked[-1])[1]))
    if position < size:
        # A run that long cannot fall between two of these positions.
        candidates = values[[step * size // bins for step in range(bins)]].tolist()
        picked = [one for one in candidates if _rows_at(values, one, precision) * bins >= size]
    return tuple(sorted(set(map(precision.written, picked))))
