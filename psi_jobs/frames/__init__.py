"""PSI of arrays and DataFrames in memory, by the same method as the nightly job."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from psi_jobs.config.method import Monitoring
from psi_jobs.domain.names import find_name
from psi_jobs.domain.results import Verdict
from psi_jobs.frames.inputs import as_column, columns_of
from psi_jobs.frames.judging import judge_columns, type_of, weights_in
from psi_jobs.phrases import suggestion
from psi_jobs.stats.fit import Values

THREADED_ROWS = 50_000  # under this, threads cost more than they save


def psi(expected: Any, actual: Any, bins: int = 10, **settings: Any) -> float:
    """The PSI of `actual` against the baseline `expected`: lists, or columns of any kind.

    `settings` are those of an override in `psi.yml`, such as `special_values=[-999]`. Raises
    ValueError where there is no PSI, because NaN would pass every "is it over 0.25?" unnoticed.
    """
    method = Monitoring.model_validate({"overrides": {"values": {"bins": bins, **settings}}})
    before, after = as_column(expected), as_column(actual)
    if before.empty or after.empty:
        raise ValueError(f"`{'expected' if before.empty else 'actual'}` has no values.")
    verdict = judge_columns(method, "values", before, after)
    if verdict.psi is None:
        raise ValueError(verdict.note)
    return verdict.psi


def compare(baseline: Any, current: Any, *, weight: Any = None, **settings: Any) -> pd.DataFrame:
    """A row for each column of `baseline` that can be a feature, with its PSI, status and bins.

    Each side is a pandas DataFrame, a Polars frame, or an Arrow table or record batch.
    `settings` are those of a model in `psi.yml`: `bins`, `thresholds`, `exclude`, `overrides` and
    so on. Columns that were not compared are listed in the result's `attrs["not_monitored"]`.
    `weight` names a column, on both sides, that says how many rows each row stands for.
    """
    method = Monitoring.model_validate(settings | _with_names_as_text(settings))
    weight_names = [] if weight is None else [str(weight)]

    def is_needed(name: str) -> bool:
        return method.monitors(name) or bool(find_name(name, weight_names))

    before, rows = columns_of(baseline, is_needed)
    if not (before and rows):
        raise ValueError("The baseline has no rows.")
    after, _ = columns_of(current, is_needed)
    weights = [_take_weights(side, name) for name in weight_names for side in (before, after)]
    if weights and not weights[0].any():
        raise ValueError("The baseline has no rows, as every weight is 0.")
    for name in (*method.features, *method.overrides):
        if not find_name(name, before):
            raise ValueError(f"The baseline has no column {name!r}. {suggestion(name, before)}")
    wanted = [name for name in before if method.monitors(name)]
    matches = {name: find_name(name, after) for name in wanted}

    def judge_column(name: str) -> Verdict | None:
        column, match = as_column(before[name]), matches[name]
        if not (method.binning_of(name).kind or type_of(column).can_be_feature):
            return None
        return judge_columns(
            method, name, column, as_column(after[match]) if match else None, *weights
        )

    if rows < THREADED_ROWS:
        judged = list(map(judge_column, wanted))
    else:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            judged = list(pool.map(judge_column, wanted))
    names, verdicts = list(compress(wanted, judged)), list(filter(None, judged))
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
    seen = {*names, *(matches[name] for name in names)}
    table.attrs["not_monitored"] = [
        n for n in before | after if n not in seen and method.monitors(n)
    ]
    return table


def _take_weights(columns: dict[str, Any], name: str) -> Values:
    """Remove the column, as it is no feature."""
    if not (found := find_name(name, columns)):
        raise ValueError(f"Both sides need the weight {name!r}. {suggestion(name, columns)}")
    return weights_in(found, as_column(columns.pop(found)))


def _with_names_as_text(settings: dict[str, Any]) -> dict[str, Any]:
    """A DataFrame's columns may be named by numbers, or by tuples."""
    named: dict[str, Any] = {}
    for key in ("features", "exclude"):
        if (names := settings.get(key)) is not None:
            named[key] = list(map(str, names if pd.api.types.is_list_like(names) else [names]))
    if isinstance(overrides := settings.get("overrides"), dict):
        named["overrides"] = {str(name): override for name, override in overrides.items()}
    return named
