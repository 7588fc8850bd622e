"""Count numbers into cells with NumPy."""

import sys
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from psi_jobs.domain.bins import Cells
from psi_jobs.stats.fit import Values

CHUNK = 65_536  # values that stay in the processor's cache while each cut is compared


def padded_cuts(cuts: Sequence[float]) -> list[float]:
    """Add a cut at each end. Only NaN and the two infinities lie outside those."""
    return [-sys.float_info.max, *cuts, np.inf]


def cells_from_below(below: Sequence[int], rows: int) -> Cells:
    """Work out the cells from the number of values under each padded cut."""
    return [*(high - low for low, high in pairwise(below)), rows - (below[-1] - below[0])]


def cell_of_slot(slot: int, cuts: Sequence[float]) -> int:
    """Return the cell for a slot, which is the number of padded cuts at or under a value.

    The lowest and highest slots both mean missing.
    """
    return slot - 1 if slot else len(cuts) + 1


def count_sorted(ordered: Values, cuts: Sequence[float]) -> Cells:
    return cells_from_below(ordered.searchsorted(padded_cuts(cuts)).tolist(), len(ordered))


def count_values(values: Values, cuts: Sequence[float]) -> Cells:
    bounds = padded_cuts(cuts)
    below = [0] * len(bounds)
    for start in range(0, len(values), CHUNK):
        chunk = values[start : start + CHUNK]
        for at, bound in enumerate(bounds):
            below[at] += int(np.count_nonzero(chunk < bound))
    return cells_from_below(below, len(values))


def count_in_groups(
    values: Values,
    cuts: Sequence[float],
    group_of_row: NDArray[np.intp],
    groups: int,
    weights: Values | None = None,
) -> NDArray[np.int64]:
    """Return a row of cells for each group. Any `weights` are whole, and add up to under 2⁵³."""
    if groups == 1 and weights is None:
        return np.array([count_values(values, cuts)])
    bounds = np.array(padded_cuts(cuts))
    is_at_or_above = values >= bounds[:, np.newaxis]  # a row for each bound
    slots = is_at_or_above.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(bounds)))
    return count_slots_in_groups(slots, cuts, group_of_row, groups, weights)


def count_slots_in_groups(
    slots: NDArray[np.integer],
    cuts: Sequence[float],
    group_of_row: NDArray[np.intp],
    groups: int,
    weights: Values | None = None,
) -> NDArray[np.int64]:
    """Like `count_in_groups`, from each value's slot."""
    width = len(cuts) + 3
    places = group_of_row * width + slots if groups > 1 else slots
    counts = np.bincount(places, weights, minlength=groups * width)
    table = counts.astype(np.int64, copy=False).reshape(-1, width)
    table[:, -1] += table[:, 0]
    return table[:, 1:]
