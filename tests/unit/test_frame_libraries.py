"""The same data gives the same result in pandas, Polars and Arrow."""

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import psi_jobs
from psi_jobs.frames.inputs import as_column
from tests.support.bank import counts

BIG = 2**62  # a double cannot tell it from the next number
CODES = {"kind": "categorical"}
CENTS = [Decimal("0.35"), Decimal("0.57"), None]  # Arrow's own cast misses both
WIDE = [Decimal("0.35"), Decimal("12345678901234567.57"), None]
# Two values and a missing one; their type in pandas and in Arrow; settings; the two bins' labels.
COLUMNS = {
    "double": ([0.5, 1.5, None], "float64", pa.float64(), {}, ["0.5", "1.5"]),
    "nan": ([0.5, 1.5, math.nan], "float64", pa.float64(), {}, ["0.5", "1.5"]),
    "nan code": ([0.5, 1.5, math.nan], "float64", pa.float64(), CODES, ["0.5", "1.5"]),
    "single": ([0.1, 0.7, None], "float32", pa.float32(), {"edges": [0.7]}, ["< 0.7", "≥ 0.7"]),
    "single code": ([0.1, 0.7, None], "float32", pa.float32(), CODES, ["0.1", "0.7"]),
    "integer": ([1, 2, None], "Int64", pa.int8(), {}, ["1", "2"]),
    "big": ([1, BIG + 1, None], "Int64", pa.int64(), {"edges": [2]}, ["< 2", "≥ 2"]),
    "big code": ([BIG, BIG + 1, None], "Int64", pa.uint64(), CODES, [f"{BIG}", f"{BIG + 1}"]),
    "flag": ([True, False, None], "boolean", pa.bool_(), {}, ["true", "false"]),
    "decimal": (CENTS, object, pa.decimal128(9, 2), {}, ["0.35", "0.57"]),
    "special": (
        CENTS,
        object,
        pa.decimal128(38, 18),
        {"special_values": [0.57]},
        ["0.35", "0.57 (special)"],
    ),
    "wide": (
        WIDE,
        object,
        pa.decimal128(38, 2),
        {"special_values": [0.35], "edges": [1]},
        ["0.35 (special)", "≥ 1"],
    ),
    "decimal code": (CENTS, object, pa.decimal128(9, 2), CODES, ["0.35", "0.57"]),
    "text": (["NA", "", None], object, pa.string(), {}, ["NA", '""']),
    "view": (["GB", "中国", None], "string", pa.string_view(), {}, ["GB", "中国"]),
    "numeric text": (["1.5", "2", None], object, pa.string(), {"kind": "numeric"}, ["1.5", "2"]),
    "unreadable text": (["1.5", "2", "?"], object, pa.string(), {"kind": "numeric"}, ["1.5", "2"]),
    "category": (
        ["b", "a", None],
        "category",
        pa.dictionary(pa.int8(), pa.string()),
        {},
        ["b", "a"],
    ),
    "duration": (
        [timedelta(seconds=0.3), timedelta(days=1), None],
        "timedelta64[ns]",
        pa.duration("ms"),
        {"edges": [86_400]},
        ["< 86,400", "≥ 86,400"],
    ),
    "date code": (
        [date(2026, 1, 1), date(2026, 1, 2), None],
        object,
        pa.date32(),
        CODES,
        ["2026-01-01", "2026-01-02"],
    ),
    "list code": ([[1], [1, 2], None], object, pa.list_(pa.int64()), CODES, ["[1]", "[1, 2]"]),
}
HOLDERS = {
    "pandas": lambda frame, table: frame,
    "pandas on Arrow": lambda frame, table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "table": lambda frame, table: pa.concat_tables([table[:7], table[7:]]),
    "batch": lambda frame, table: table.to_batches()[0],
    "polars": lambda frame, table: pl.from_arrow(table),
    "lazy": lambda frame, table: pl.from_arrow(table).lazy(),
}


def held(holder, rows):
    frame, table = {}, {}
    for name, (values, dtype, arrow_type, _, _) in COLUMNS.items():
        repeated = [value for value, times in zip(values, rows, strict=True) for _ in range(times)]
        frame[name], table[name] = pd.Series(repeated, dtype=dtype), pa.array(repeated, arrow_type)
    return HOLDERS[holder](pd.DataFrame(frame), pa.table(table))


@pytest.mark.parametrize("current", HOLDERS)
@pytest.mark.parametrize("baseline", HOLDERS)
def test_every_type_gives_the_same_bins_whichever_holds_it(baseline, current):
    sides = held(baseline, [50, 30, 20]), held(current, [20, 30, 50])
    table = psi_jobs.compare(*sides, overrides={name: of[3] for name, of in COLUMNS.items()})
    assert {row.feature: counts(row) for _, row in table.iterrows()} == {
        name: {first: (50, 20), second: (30, 30), "missing": (20, 50)}
        for name, (*_, (first, second)) in COLUMNS.items()
    }
    # (.2 − .5) ln(.2 / .5) + 0 + (.5 − .2) ln(.5 / .2)
    assert list(table.psi) == pytest.approx([0.6 * math.log(2.5)] * len(COLUMNS))


@pytest.mark.parametrize(
    "column",
    [
        pa.array,
        pl.Series,
        lambda v: pa.chunked_array([v[:3], [], v[3:]], pa.int64()),
        lambda v: pa.compute.run_end_encode(pa.array(v)),
        lambda v: pl.Series(v, dtype=pl.Int128),
        lambda v: pl.Series(v, dtype=pl.Object),
        lambda v: pl.Series(v).cast(pl.String).cast(pl.Categorical),
        lambda v: pl.Series(v).cast(pl.String).cast(pl.Enum(["2", "unused", "1"])),
        lambda v: pa.array(v).dictionary_encode(null_encoding="encode"),
        lambda v: pa.chunked_array(
            [pa.array(part).dictionary_encode() for part in (v[:60], v[60:])]
        ),
    ],
)
def test_psi_takes_any_column(column):
    before, after = [1] * 50 + [2] * 30 + [None] * 20, [None] * 50 + [2] * 30 + [1] * 20
    assert psi_jobs.psi(column(before), column(after)) == pytest.approx(0.6 * math.log(2.5))
    with pytest.raises(ValueError, match="`actual` has no values"):
        psi_jobs.psi(column(before), column(after)[:0])


@pytest.mark.parametrize("hold", [lambda t: pd.DataFrame(t.to_pydict()), pa.table, pl.from_arrow])
def test_what_cannot_be_a_feature_and_what_is_all_null(hold):
    moment = datetime(2026, 1, 1, tzinfo=UTC)
    others = {"date": moment.date(), "moment": moment, "list": [1], "struct": {"a": 1}, "raw": b"a"}
    before = others | {"null": None, "filled": None, "emptied": 1.5, "lost": "a", "retyped": 1}
    after = others | {"null": None, "filled": "a", "emptied": None, "lost": None, "retyped": "a"}
    table = psi_jobs.compare(*(hold(pa.Table.from_pylist([row] * 500)) for row in (before, after)))
    assert table.attrs["not_monitored"] == list(others)
    assert list(table.status) == ["inconclusive", "critical", "critical", "critical", "error"]


def test_a_lazy_frame_computes_only_the_columns_that_are_compared():
    frame = pl.LazyFrame({"x": range(100), "text": ["a"] * 100})
    frame = frame.with_columns(pl.col("text").cast(pl.Int64), pl.col("x").alias("^x$"))
    assert list(psi_jobs.compare(frame, frame, exclude=["text"]).feature) == ["x", "^x$"]


def test_numbers_are_not_copied():
    values = np.arange(1_000.0)
    for column in (pa.array(values), pa.chunked_array([values]), pl.Series(values)):
        assert np.shares_memory(as_column(column).to_numpy(), values)


def test_wrong_input_is_refused():
    table = pa.table({"x": [1]})
    with pytest.raises(ValueError, match="use `compare`"):
        psi_jobs.psi(table, table)
    with pytest.raises(TypeError, match="not list"):
        psi_jobs.compare([1], table)
    with pytest.raises(ValueError, match="no rows"):
        psi_jobs.compare(pl.LazyFrame(), table)
    with pytest.raises(ValueError, match="'x'"):
        psi_jobs.compare(table.append_column("x", [[2]]), table)


@pytest.mark.parametrize("holder", ["pandas", "table", "lazy"])
def test_a_weight_gives_what_repeating_the_rows_does(holder):
    def counted(cases):
        table, rows = held("table", [1, 1, 1]), held("pandas", [1, 1, 1])
        return HOLDERS[holder](rows.assign(Cases=cases), table.append_column("Cases", [cases]))

    settings = {"overrides": {name: of[3] for name, of in COLUMNS.items()}}
    for sides in (([50, 30, 20], [20, 30, 50]), ([50, 0, 20], [0, 30, 0])):
        weighted = psi_jobs.compare(*map(counted, sides), weight="cases", **settings)
        repeated = psi_jobs.compare(*(held("table", side) for side in sides), **settings)
        pd.testing.assert_frame_equal(weighted, repeated)
        assert weighted.attrs["not_monitored"] == []


def test_weights_move_the_quantiles_and_may_be_huge():
    frame = pl.LazyFrame({"x": range(100), "n": [3 * 10**9] * 25 + [10**9] * 75})
    result = psi_jobs.compare(frame, frame, weight="n", features=["x"], bins=2).iloc[0]
    assert counts(result) == {"< 25": (75 * 10**9,) * 2, "≥ 25": (75 * 10**9,) * 2}


@pytest.mark.parametrize(
    "weights", [[1, -1], [1, 0.5], [1, None], [1, math.inf], ["1", "2"], [0, 0]]
)
def test_a_weight_that_is_no_count_is_refused(weights):
    frame = pd.DataFrame({"x": [1, 2], "n": weights})
    with pytest.raises(ValueError, match="weight"):
        psi_jobs.compare(frame, frame, weight="n")
    with pytest.raises(ValueError, match="Both sides need the weight 'm'"):
        psi_jobs.compare(frame, frame, weight="m")
