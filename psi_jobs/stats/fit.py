"""Choose a numeric feature's bins from its baseline values."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from psi_jobs.domain.bins import NumericBins, just_above
from psi_jobs.domain.method import Binning
from psi_jobs.stats.levels import MIN_ROWS

Values = NDArray[np.float64]
EXACT_ROWS = 1_000_000


def special_values(binning: Binning, single_precision: bool) -> tuple[float, ...]:
    """Return the declared codes as the column holds them. In a REAL, -999.9 is another double."""
    if single_precision:
        return tuple(sorted({float(np.float32(code)) for code in binning.special_values}))
    return binning.special_values


def fit_bins(
    ordered: Values,
    binning: Binning,
    single_precision: bool = False,
    span: tuple[float, float] | None = None,
) -> NumericBins:
    """Choose bins from sorted values. If those are a sample, `span` is the range of them all."""
    specials = special_values(binning, single_precision)
    values = ordered[ordered.searchsorted(-np.inf, "right") : ordered.searchsorted(np.inf)]
    for special in specials:
        first, after = values.searchsorted([special, just_above(special)])
        values = np.concatenate([values[:first], values[after:]])
    if span is None and len(values):
        span = (float(values[0]) + 0.0, float(values[-1]) + 0.0)
    if binning.strategy == "custom" or span is None or not len(values):
        stated = binning.edges if binning.strategy == "custom" else ()
        return NumericBins(stated, (), specials, span, binning.cutoffs)

    points = _values_with_a_bin(values, binning.bins)
    found = {*_edges(values, binning, span), *points, *map(just_above, points)}
    edges = tuple(sorted(edge + 0.0 for edge in found if math.isfinite(edge)))
    # An extreme that few rows hold is somebody's amount. Small whole numbers identify nobody.
    redacted_extremes = tuple(
        end
        for end in span
        if end in found
        and not (end.is_integer() and abs(end) <= 100)
        and values.searchsorted(end, "right") - values.searchsorted(end) < MIN_ROWS
    )
    return NumericBins(edges, points, specials, span, binning.cutoffs, redacted_extremes)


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
