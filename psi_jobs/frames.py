"""PSI of arrays and DataFrames in memory, by the same method as the nightly job."""

import os
from collections import Counter
from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from psi_jobs.config.method import Monitoring
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import LevelCounts
from psi_jobs.domain.names import find_name
from psi_jobs.domain.precision import SINGLE, Precision
from psi_jobs.domain.results import Status, Verdict
from psi_jobs.phrases import suggestion
from psi_jobs.screening.numeric_text import what_text_holds
from psi_jobs.stats.cells import count_sorted, count_values
from psi_jobs.stats.fit import Values, fit_bins
from psi_jobs.stats.judge import judge
from psi_jobs.stats.levels import MOST_LEVELS, admitted_levels, number_level, storable_counts

SCREENED_ROWS = 5_000
THREADED_ROWS = 50_000  # under this, threads cost more than they save
_INFERRED = {
    "integer": ColumnType.INTEGER,
    **dict.fromkeys(("floating", "decimal", "mixed-integer-float"), ColumnType.DOUBLE),
    **dict.fromkeys(("string", "categorical", "mixed-integer"), ColumnType.TEXT),
    "boolean": ColumnType.BOOLEAN,
    "empty": ColumnType.EMPTY,
    "date": ColumnType.DATE,
    **dict.fromkeys(("datetime", "datetime64"), ColumnType.TIMESTAMP),
}


def psi(expected: Any, actual: Any, bins: int = 10, **settings: Any) -> float:
    """The PSI of `actual` against the baseline `expected`: arrays, lists or Series.

    `settings` are those of an override in `psi.yml`, such as `special_values=[-999]`. Raises
    ValueError where there is no PSI, because NaN would pass every "is it over 0.25?" unnoticed.
    """
    method = Monitoring.model_validate({"overrides": {"values": {"bins": bins, **settings}}})
    before, after = (_plain(pd.Series(values, copy=False)) for values in (expected, actual))
    if before.empty or after.empty:
        raise ValueError(f"`{'expected' if before.empty else 'actual'}` has no values.")
    verdict = _judge(method, "values", before, after)
    if verdict.psi is None:
        raise ValueError(verdict.note)
    return verdict.psi


def compare(baseline: pd.DataFrame, current: pd.DataFrame, **settings: Any) -> pd.DataFrame:
    """A row for each column of `baseline` that can be a feature, with its PSI, status and bins.

    `settings` are those of a model in `psi.yml`: `bins`, `thresholds`, `exclude`, `overrides` and
    so on. Columns that were not compared are listed in the result's `attrs["not_monitored"]`.
    """
    method = Monitoring.model_validate(settings | _with_names_as_text(settings))
    if baseline.empty:
        raise ValueError("The baseline has no rows.")
    before, after = _columns(baseline), _columns(current)
    for name in (*method.features, *method.overrides):
        if not find_name(name, before):
            raise ValueError(f"The baseline has no column {name!r}. {suggestion(name, before)}")
    wanted = [name for name in before if method.monitors(name)]
    names = [n for n in wanted if method.binning_of(n).kind or _type_of(before[n]).can_be_feature]
    matches = {name: find_name(name, after) for name in names}

    def judge_column(name: str) -> Verdict:
        if match := matches[name]:
            return _judge(method, name, before[name], after[match])
        return _error(before[name], "The current data has no such column.")

    if len(baseline) < THREADED_ROWS:
        verdicts = list(map(judge_column, names))
    else:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            verdicts = list(pool.map(judge_column, names))
    numbers = partial(np.array, dtype=float)
    table = pd.DataFrame(
        {
            "feature": names,
            "psi": numbers([verdict.psi for verdict in verdicts]),
            "status": [verdict.status.value for verdict in verdicts],
            "baseline_rows": [verdict.baseline_rows for verdict in verdicts],
            "current_rows": [verdict.current_rows for verdict in verdicts],
            "noise_bound": numbers([verdict.bound for verdict in verdicts]),
            "note": [verdict.note for verdict in verdicts],
            "bins": [verdict.bins.as_dicts() for verdict in verdicts],
        }
    )
    seen = {*matches, *matches.values()}
    table.attrs["not_monitored"] = [
        n for n in before | after if n not in seen and method.monitors(n)
    ]
    return table


def _with_names_as_text(settings: dict[str, Any]) -> dict[str, Any]:
    """A DataFrame's columns may be named by numbers, or by tuples."""
    named: dict[str, Any] = {}
    for key in ("features", "exclude"):
        if (names := settings.get(key)) is not None:
            named[key] = list(map(str, names if pd.api.types.is_list_like(names) else [names]))
    if isinstance(overrides := settings.get("overrides"), dict):
        named["overrides"] = {str(name): override for name, override in overrides.items()}
    return named


def _columns(frame: pd.DataFrame) -> dict[str, "pd.Series[Any]"]:
    columns: dict[str, pd.Series[Any]] = {}
    for name, column in frame.items():
        if str(name) in columns:
            raise ValueError(f"Two columns are called {str(name)!r}. Rename or drop one.")
        columns[str(name)] = _plain(column)
    return columns


def _plain(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return durations as seconds, and an Arrow dictionary as the categories that it holds."""
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype) and pyarrow.types.is_dictionary(dtype.pyarrow_dtype):
        return column.astype(pd.ArrowDtype(dtype.pyarrow_dtype.value_type)).astype("category")
    if dtype.kind == "m":
        return pd.Series(column.dt.total_seconds())
    if (
        pd.api.types.is_object_dtype(dtype)
        and pd.api.types.infer_dtype(column, skipna=True) == "timedelta"
    ):
        return pd.to_timedelta(column).dt.total_seconds()
    return column


def _type_of(column: "pd.Series[Any]") -> ColumnType:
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


def _error(baseline: "pd.Series[Any]", note: str) -> Verdict:
    return Verdict(Status.ERROR, baseline_rows=len(baseline), note=note)


def _judge(
    method: Monitoring, name: str, before: "pd.Series[Any]", after: "pd.Series[Any]"
) -> Verdict:
    if _is_numeric_text(method, name, before, after):
        before, after = (pd.to_numeric(side, errors="coerce") for side in (before, after))
    old, new = _type_of(before), _type_of(after)
    if not old.compares_with(new):
        # pandas gives a column of nothing but NULL whatever type it likes.
        if after.isna().all():
            after = pd.Series(np.full(len(after), np.nan))
        elif before.isna().all():
            before, old = pd.Series(np.full(len(before), np.nan)), ColumnType.EMPTY
        else:
            return _error(before, f"The baseline holds {old}, but the current data holds {new}.")
    feature = Feature(name, new if old is ColumnType.EMPTY else old, method.binning_of(name))
    if feature.is_numeric:
        ordered = np.sort(_doubles(before))
        precision = _precision_of(before).shared_with(_precision_of(after))
        bins = fit_bins(ordered, feature.binning, precision)
        cuts = precision.thresholds(bins)
        counts = count_sorted(ordered, cuts), count_values(_doubles(after), cuts)
        return judge(bins, *counts, method.rules(name))
    if feature.binning.kind != "categorical" and (feature.binning.kind or not old.can_be_feature):
        return _error(before, f"The baseline holds {old}, which cannot be binned as numbers.")
    known = _levels(before, ())
    return judge(None, known, _levels(after, known.counts), method.rules(name))


def _precision_of(column: "pd.Series[Any]") -> Precision:
    decimals = getattr(getattr(column.dtype, "pyarrow_dtype", None), "scale", None)
    return Precision(_type_of(column) is ColumnType.REAL, decimals)


def _is_numeric_text(
    method: Monitoring, name: str, before: "pd.Series[Any]", after: "pd.Series[Any]"
) -> bool:
    kind = method.binning_of(name).kind
    if kind == "numeric":
        return ColumnType.TEXT in (_type_of(before), _type_of(after))
    if kind or _type_of(before) is not ColumnType.TEXT:
        return False
    some = before.iloc[:: max(1, len(before) // SCREENED_ROWS)].dropna()
    if not any(str(value).rstrip()[-1:].isdigit() for value in some.iloc[:100]):
        return False
    levels = Counter(map(str, some))
    return what_text_holds(name, levels, len(some), levels) is ColumnType.NUMERIC_TEXT


def _doubles(column: "pd.Series[Any]") -> Values:
    if column.dtype == np.float64:
        return np.ascontiguousarray(column.values, dtype=np.float64)
    return column.to_numpy(np.float64, na_value=np.nan)


def _levels(column: "pd.Series[Any]", known: Container[str]) -> LevelCounts:
    counts = column.value_counts(sort=False)
    if column.dtype.kind == "f" and _type_of(column) is ColumnType.REAL:
        counts.index = pd.Index([SINGLE.written(float(value)) for value in counts.index])
    missing = len(column) - int(counts.sum())
    floor = counts.nlargest(MOST_LEVELS + 1).iloc[-1] if len(counts) > MOST_LEVELS else 0
    seen: Counter[str | None] = Counter({None: missing})
    for value, count in counts[counts > floor].items():
        seen[_level(value)] += int(count)
    return storable_counts(seen, len(column), admitted_levels(seen, known))


def _level(value: Any) -> str | None:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return str(int(value))
    if isinstance(value, float | np.floating | Decimal):
        return number_level(float(value))
    return str(value)
