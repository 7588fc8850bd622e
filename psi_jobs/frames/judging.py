"""Bin, count and judge one column in memory against its baseline."""

from collections import Counter
from collections.abc import Container
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from psi_jobs.config.method import Monitoring
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.bins import Cells, NumericBins
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import LevelCounts
from psi_jobs.domain.level_bins import LevelBins
from psi_jobs.domain.method import Binning
from psi_jobs.domain.precision import DOUBLE_DIGITS, EXACT, SINGLE, Precision
from psi_jobs.domain.results import Status, Verdict
from psi_jobs.frames.inputs import Column
from psi_jobs.screening.numeric_text import what_text_holds
from psi_jobs.stats.cells import count_in_groups, count_sorted, count_values
from psi_jobs.stats.fit import EXACT_ROWS, Values, fit_bins
from psi_jobs.stats.judge import judge
from psi_jobs.stats.levels import MOST_LEVELS, admitted_levels, number_level, storable_counts
from psi_jobs.stats.resample import resample

SCREENED_ROWS = 5_000
_INFERRED = {
    "integer": ColumnType.INTEGER,
    **dict.fromkeys(("floating", "decimal", "mixed-integer-float"), ColumnType.DOUBLE),
    **dict.fromkeys(("string", "categorical", "mixed-integer"), ColumnType.TEXT),
    "boolean": ColumnType.BOOLEAN,
    "empty": ColumnType.EMPTY,
    "date": ColumnType.DATE,
    **dict.fromkeys(("datetime", "datetime64"), ColumnType.TIMESTAMP),
}


def type_of(column: Column) -> ColumnType:
    if column.dtype.kind == "f":
        return (
            ColumnType.REAL
            if column.dtype.name.lower().startswith("float32")
            else ColumnType.DOUBLE
        )
    if column.dtype == object and column.isna().all():
        return ColumnType.EMPTY
    inferred = pd.api.types.infer_dtype(column, skipna=True)
    if inferred == "mixed" and all(map(np.isscalar, column.dropna())):
        return ColumnType.TEXT
    return _INFERRED.get(inferred, ColumnType.OTHER)


def weights_in(name: str, column: Column) -> Values:
    """Return how many rows each row stands for."""
    if type_of(column).is_number or column.empty:
        weights = _doubles(column)
        if ((weights >= 0) & (weights == weights.round())).all() and weights.sum() < 2**53:
            return weights
    raise ValueError(f"The weight {name!r} must be a whole number of rows, 0 or more, in each row.")


def judge_columns(
    method: Monitoring,
    name: str,
    before: Column,
    after: Column | None,
    old_weights: Values | None = None,
    new_weights: Values | None = None,
) -> Verdict:
    def error(note: str) -> Verdict:
        return Verdict(Status.ERROR, baseline_rows=_rows(before, old_weights), note=note)

    if after is None:
        return error("The current data has no such column.")
    if _is_numeric_text(method, name, before, after):
        before, after = (pd.to_numeric(side, errors="coerce") for side in (before, after))
    old, new = type_of(before), type_of(after)
    if not old.compares_with(new):
        # pandas gives a column of nothing but NULL whatever type it likes.
        if after.isna().all():
            after, new = pd.Series(np.full(len(after), np.nan)), old
        elif before.isna().all():
            before, old = pd.Series(np.full(len(before), np.nan)), ColumnType.EMPTY
        else:
            return error(f"The baseline holds {old}, but the current data holds {new}.")
    feature = Feature(name, new if old is ColumnType.EMPTY else old, method.binning_of(name))
    if feature.is_numeric:
        precision = _shared_precision(before, after)
        bins, cuts, cells = _fit(_doubles(before), old_weights, feature.binning, precision)
        return judge(bins, cells, _cells(_doubles(after), new_weights, cuts), method.rules(name))
    if feature.binning.kind != "categorical" and (feature.binning.kind or not old.can_be_feature):
        return error(f"The baseline holds {old}, which cannot be binned as numbers.")
    # Nothing is stored here, so a share of 0 can give a bin to a level of any size.
    levels = feature.levels if feature.levels.min_share else replace(feature.levels, min_rows=1)
    known = _levels(before, old_weights, old, levels, ())
    found = _levels(after, new_weights, new, levels, known.counts)
    return judge(levels, known, found, method.rules(name))


def _rows(column: Column, weights: Values | None) -> int:
    return len(column) if weights is None else int(weights.sum())


def _fit(
    values: Values, weights: Values | None, binning: Binning, precision: Precision
) -> tuple[NumericBins, list[float], Cells]:
    """Return the bins, what to compare values with to count them, and these values' cells."""
    if weights is None:
        ordered = np.sort(values)
    else:
        ordered = resample(
            values[weights > 0],
            weights[weights > 0],
            binning,
            precision.with_rounding(binning.rounding),
            EXACT_ROWS,
        )
    bins = fit_bins(ordered, binning, precision)
    cuts = precision.thresholds(bins)
    cells = count_sorted(ordered, cuts) if weights is None else _cells(values, weights, cuts)
    return bins, cuts, cells


def _cells(values: Values, weights: Values | None, cuts: list[float]) -> Cells:
    if weights is None:
        return count_values(values, cuts)
    cells: Cells = count_in_groups(values, cuts, np.zeros(0, np.intp), 1, weights)[0].tolist()
    return cells


def _shared_precision(before: Column, after: Column) -> Precision:
    old, new = (Precision(type_of(c) is ColumnType.REAL, _scale_of(c)) for c in (before, after))
    if (old.decimals is None) != (new.decimals is None):
        # Python's decimals state no scale, but were not rounded as a float is.
        unscaled = before if old.decimals is None else after
        if pd.api.types.infer_dtype(unscaled, skipna=True) == "decimal":
            return EXACT
    return old.shared_with(new)


def _scale_of(column: Column) -> int | None:
    return getattr(getattr(column.dtype, "pyarrow_dtype", None), "scale", None)


def _is_numeric_text(method: Monitoring, name: str, before: Column, after: Column) -> bool:
    kind = method.binning_of(name).kind
    if kind == "numeric":
        return ColumnType.TEXT in (type_of(before), type_of(after))
    if kind or type_of(before) is not ColumnType.TEXT:
        return False
    some = before.iloc[:: max(1, len(before) // SCREENED_ROWS)].dropna()
    if not any(str(value).rstrip()[-1:].isdigit() for value in some.iloc[:100].tolist()):
        return False
    levels = Counter(map(str, some.tolist()))
    return what_text_holds(name, levels, len(some), levels) is ColumnType.NUMERIC_TEXT


def _doubles(column: Column) -> Values:
    if column.dtype == np.float64:
        return np.ascontiguousarray(column.values, dtype=np.float64)
    if isinstance(column.dtype, pd.ArrowDtype):
        return _arrow_doubles(pa.array(column), _scale_of(column))
    return column.to_numpy(np.float64, na_value=np.nan)


def _arrow_doubles(array: Any, scale: int | None) -> Values:
    """Arrow's cast of a decimal can miss the nearest double, and so put 0.35 beside an edge."""
    values: Values = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if not scale:
        return values
    if 0 < scale <= DOUBLE_DIGITS and not (abs(values) >= 10.0 ** (DOUBLE_DIGITS - scale)).any():
        return values.round(scale)
    return _arrow_doubles(array.cast(pa.large_string()), None)


def _levels(
    column: Column,
    weights: Values | None,
    holds: ColumnType,
    levels: LevelBins,
    known: Container[str],
) -> LevelCounts:
    if holds is ColumnType.OTHER:  # lists have no hash
        column = pd.Series(list(map(str, column)), dtype=object).where(column.notna().to_numpy())
    if weights is None:
        counts = column.value_counts(sort=False)
    else:
        by_value = pd.Series(weights).groupby(
            column.reset_index(drop=True), observed=True, sort=False
        )
        counts = by_value.sum().astype(int)
    if column.dtype.kind == "f" and type_of(column) is ColumnType.REAL:
        counts.index = pd.Index([SINGLE.written(float(value)) for value in counts.index])
    rows = _rows(column, weights)
    missing = rows - int(counts.sum())
    floor = counts.nlargest(MOST_LEVELS + 1).iloc[-1] if len(counts) > MOST_LEVELS else 0
    seen: Counter[str | None] = Counter({None: missing})
    for value, count in counts[counts > floor].items():
        seen[_level(value)] += int(count)
    return storable_counts(seen, rows, admitted_levels(seen, known, levels), levels)


def _level(value: Any) -> str | None:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return str(int(value))
    if isinstance(value, float | np.floating | Decimal):
        return number_level(float(value))
    return str(value)
