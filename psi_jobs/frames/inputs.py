"""Take columns from pandas, Polars or Arrow, and give each as a pandas Series of a plain type.

So one set of rules serves them all. A Series shares its source's memory wherever the types allow.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

Column = pd.Series
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def columns_of(frame: Any, is_needed: Callable[[str], bool]) -> tuple[dict[str, Any], int]:
    """Return each column for `as_column`, or None if it is not needed, and the number of rows."""
    if isinstance(frame, pd.DataFrame):
        names = list(map(str, frame.columns))
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"Two columns are called {repeated[0]!r}. Rename or drop one.")
        return {str(name): column for name, column in frame.items()}, len(frame)
    native = pa.table(frame) if isinstance(frame, pa.RecordBatch) else frame
    table = nw.from_native(native, pass_through=True)
    if not isinstance(table, nw.DataFrame | nw.LazyFrame):
        raise TypeError(
            f"`compare` takes tables of pandas, Polars or Arrow, not {type(frame).__name__}."
        )
    names = table.collect_schema().names()
    if isinstance(table, nw.LazyFrame):
        # By position, as Polars reads a name such as "*" as a pattern. One column counts the rows.
        needed = [at for at, name in enumerate(names) if is_needed(name)] or [0]
        table = table.select(nw.nth(needed) if names else []).collect()
    found = {column.name: column.to_native() for column in table.iter_columns()}
    return dict.fromkeys(names) | found, len(table)


def as_column(values: Any) -> Column:
    """Durations become seconds, and dictionaries and enums become categories."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return _from_arrow(values)
    if isinstance(values, pd.Series):
        return _from_pandas(values)
    series = nw.from_native(values, allow_series=True, pass_through=True)
    if isinstance(series, nw.DataFrame | nw.LazyFrame) or isinstance(values, pa.RecordBatch):
        raise ValueError("`psi` takes one column on each side. For tables, use `compare`.")
    if not isinstance(series, nw.Series):
        return _from_pandas(pd.Series(values, copy=False))
    if series.dtype in (nw.Object, nw.Int128, nw.UInt128):  # Arrow has no such types
        return _from_pandas(pd.Series(series.to_list(), dtype=object))
    return _from_arrow(series.to_arrow())


def _from_pandas(column: Column) -> Column:
    if isinstance(column.dtype, pd.ArrowDtype):
        return _from_arrow(pa.array(column))
    if column.dtype == object and pd.api.types.infer_dtype(column, skipna=True) == "timedelta":
        column = pd.to_timedelta(column)
    return column.dt.total_seconds() if column.dtype.kind == "m" else column


def _from_arrow(array: Any) -> Column:
    kind = array.type
    if types.is_dictionary(kind):
        return _categories(array)
    if types.is_run_end_encoded(kind):
        return _from_arrow(pc.run_end_decode(array))
    if types.is_null(kind):
        return pd.Series(np.full(len(array), None), dtype=object)
    if types.is_duration(kind):
        ticks = array.cast(pa.int64()).to_numpy(zero_copy_only=False)
        return pd.Series(ticks / _TICKS_A_SECOND[kind.unit], copy=False)
    # Arrow tells NaN from null, and NumPy makes one thing of them.
    if types.is_floating(kind) or (types.is_integer(kind) and not array.null_count):
        return pd.Series(array.to_numpy(zero_copy_only=False), copy=False)
    if types.is_string_view(kind):
        array = array.cast(pa.large_string())
    return pd.Series(pd.arrays.ArrowExtensionArray(array), copy=False)


def _categories(array: Any) -> Column:
    """Each chunk has its own dictionary, which unlike categories may hold nulls and repeats."""
    chunks = getattr(array, "chunks", None) or [pa.chunked_array([array]).combine_chunks()]
    entries = _from_arrow(pa.chunked_array([chunk.dictionary for chunk in chunks]))
    code_of_entry, levels = pd.factorize(entries)
    codes, start = [], 0
    for chunk in chunks:
        end = start + len(chunk.dictionary)
        its_codes = pa.array(code_of_entry[start:end], pa.int32())
        codes.append(its_codes.take(chunk.indices).fill_null(-1).to_numpy())
        start = end
    return pd.Series(pd.Categorical.from_codes(np.concatenate(codes), levels, validate=False))
