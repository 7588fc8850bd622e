"""The incidents that the detection benchmark plants. Each changes one feature's values."""

import numpy as np
import pandas as pd


def in_part(share, change):
    """Apply a change to a random share of the rows."""

    def apply(values, random):
        return np.where(random.random(len(values)) < share, change(values), values)

    return apply


def times(factor):
    return lambda values: np.asarray(values, float) * factor


def constant(value):
    return lambda values: value


def for_numbers():
    return {
        "× 100": in_part(1, times(100)),
        "× 1.5": in_part(1, times(1.5)),
        "× 1.2": in_part(1, times(1.2)),
        "× 100 in 15% of rows": in_part(0.15, times(100)),
        "× 100 in 30% of rows": in_part(0.3, times(100)),
        "half turn to 0": in_part(0.5, constant(0)),
        "a fifth turn to 0": in_part(0.2, constant(0)),
        "10% NULL": in_part(0.1, constant(np.nan)),
        "30% NULL": in_part(0.3, constant(np.nan)),
    }


def for_levels(column):
    first, second, *_, rarest = column.value_counts().index

    def vanish(level):
        return in_part(1, lambda values: np.where(values == level, first, values))

    return {
        "the second level vanishes": vanish(second),
        "the rarest level vanishes": vanish(rarest),
        "a new level in 2% of rows": in_part(0.02, constant("new")),
        "a new level in 10% of rows": in_part(0.1, constant("new")),
        "a fifth turn to the second level": in_part(0.2, constant(second)),
        "10% NULL": in_part(0.1, constant(None)),
        "30% NULL": in_part(0.3, constant(None)),
    }


def for_column(column):
    return for_numbers() if pd.api.types.is_numeric_dtype(column) else for_levels(column)


def plain_break(column):
    """A change that is always far over the critical threshold."""
    is_numeric = pd.api.types.is_numeric_dtype(column)
    return in_part(0.3, constant(np.nan if is_numeric else None))


def small_shift(column, share):
    """Move a share of the rows to high values, or to the second level."""
    if pd.api.types.is_numeric_dtype(column):
        return in_part(share, constant(column.quantile(0.995, interpolation="higher")))
    return in_part(share, constant(column.value_counts().index[1]))


def halve_share(low, high):
    """Move half of the rows in a band to just under it."""
    return in_part(
        0.5, lambda values: np.where((values >= low) & (values < high), 0.99 * low, values)
    )
