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
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import LevelCounts
from psi_jobs.domain.level_bins import LevelBins
from psi_jobs.domain.precision import DOUBLE_DIGITS, EXACT, SINGLE, Precision
from psi_jobs.domain.results import Status, Verdict
from psi_jobs.frames.inputs import Column
from psi_jobs.screening.numeric_text import what_text_holds
from psi_jobs.stats.cells import count_sorted, count_values
from psi_jobs.stats.fit import Values, fit_bins
from psi_jobs.stats.judge import judge
from psi_jobs.stats.levels import MOST_LEVELS, admitted_levels, number_level, storable_counts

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


def _error(baseline: Column, note: str) -> Verdict:
    return Verdict(Status.ERROR, baseline_rows=len(baseline), note=note)


def judge_columns(method: Monitoring, name: str, before: Column, after: Column | None) -> Verdict:
    if after is None:
        return _error(before, "The current data has no such column.")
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
            return _error(before, f"The baseline holds {old}, but the current data holds {new}.")
    feature = Feature(name, new if old is ColumnType.EMPTY else old, method.binning_of(name))
    if feature.is_numeric:
        ordered = np.sort(_doubles(before))
        precision = _shared_precision(before, after)
        bins = fit_bins(ordered, feature.binning, precision)
        cuts = precision.thresholds(bins)
        counts = count_sorted(ordered, cuts), count_values(_doubles(after), cuts)
        return judge(bins, *counts, method.rules(name))
    if feature.binning.kind != "categorical" and (feature.binning.kind or not old.can_be_feature):
        return _error(before, f"The baseline holds {old}, which cannot be binned as numbers.")
    # Nothing is stored here, so a share of 0 can give a bin to a level of any size.
    levels = feature.levels if feature.levels.min_share else replace(feature.levels, min_rows=1)
    known = _levels(before, old, levels, ())
    return judge(levels, known, _levels(after, new, levels, known.counts), method.rules(name))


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
    if not any(str(value).rstrip()[-1:].isdigit() for value in some.iloc[:100]):
        return False
    levels = Counter(map(str, some))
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
    column: Column, holds: ColumnType, levels: LevelBins, known: Container[str]
) -> LevelCounts:
    if holds is ColumnType.OTHER:  # lists have no hash
        counts = pd.Series(list(map(str, column.dropna()))).value_counts(sort=False)
    else:
        counts = column.value_counts(sort=False)
    if column.dtype.kind == "f" and type_of(column) is ColumnType.REAL:
        counts.index = pd.Index([SINGLE.written(float(value)) for value in counts.index])
    missing = len(column) - int(counts.sum())
    floor = counts.nlargest(MOST_LEVELS + 1).iloc[-1] if len(counts) > MOST_LEVELS else 0
    seen: Counter[str | None] = Counter({None: missing})
    for value, count in counts[counts > floor].items():
        seen[_level(value)] += int(count)
    return storable_counts(seen, len(column), admitted_levels(seen, known, levels), levels)


def _level(value: Any) -> str | None:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return str(int(value))
    if isinstance(value, float | np.floating | Decimal):
        return number_level(float(value))
    return str(value)
