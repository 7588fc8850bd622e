import math
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import psi_jobs
from psi_jobs.stats.noise import chi2_critical, noise_bound
from tests.support.bank import counts
from tests.support.hard_columns import KNOWN_VALUES, OVERRIDES, awkward, hard_columns, levels

HARD = hard_columns()


def one(baseline, current, **settings):
    frames = pd.DataFrame({"x": baseline}), pd.DataFrame({"x": current})
    return psi_jobs.compare(*frames, overrides={"x": settings}).iloc[0]


@pytest.mark.parametrize(("baseline", "current", "expected", "places"), KNOWN_VALUES)
def test_known_values(baseline, current, expected, places):
    assert round(psi_jobs.psi(levels(baseline), levels(current)), places) == expected


def test_known_noise_bounds():
    assert round(noise_bound(100, 100, 10, 0.05), 3) == 0.338
    assert round(noise_bound(1000, 1000, 10, 0.05), 3) == 0.034


@pytest.mark.parametrize(
    ("alpha", "degrees", "tabulated"),
    [
        (0.05, 1, 3.841),
        (0.001, 1, 10.828),
        (0.001, 2, 13.816),
        (0.001, 9, 27.877),
        (0.01, 100, 135.807),
    ],
)
def test_chi_square_quantiles(alpha, degrees, tabulated):
    assert round(chi2_critical(alpha, degrees), 3) == tabulated


@pytest.mark.parametrize("name", HARD)
def test_hard_columns(name):
    baseline, current, status, value = HARD[name]
    settings = OVERRIDES.get(name, {})
    result = one(baseline, current, **settings)
    assert result.status == status
    assert result.psi == psi_jobs.psi(list(baseline), pd.Series(current), **settings)
    if value is not None:
        assert result.psi == pytest.approx(value, abs=0.02)


def test_a_new_level_is_named_and_levels_compare_exactly():
    assert set(counts(one(*HARD["new_level"][:2]))) == {"GB", "CN", "cn", "NA", "KP"}


def test_no_rows_is_never_stable():
    result = one([1.0, 2.0], [])
    assert result.status == "no_data"
    assert math.isnan(result.psi)
    with pytest.raises(ValueError, match="`actual` has no values"):
        psi_jobs.psi([1, 2], [])
    with pytest.raises(ValueError, match="`expected` has no values"):
        psi_jobs.psi([], [1, 2])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"bins": 4}, {"< 250": 250, "250 to < 500": 250, "500 to < 750": 250, "≥ 750": 250}),
        ({"quantiles": [0.5, 0.99]}, {"< 500": 500, "500 to < 990": 490, "≥ 990": 10}),
        ({"binning": "equal_width", "bins": 2}, {"< 499.5": 500, "≥ 499.5": 500}),
        ({"binning": "custom", "edges": [20, 40]}, {"< 20": 20, "20 to < 40": 20, "≥ 40": 960}),
    ],
)
def test_strategies(settings, expected):
    values = np.arange(1000)
    assert counts(one(values, values, **settings)) == {k: (n, n) for k, n in expected.items()}


def test_a_common_value_has_a_bin_with_an_edge_on_both_sides():
    baseline = np.concatenate([np.arange(900) / 9 + 0.01, np.full(100, 50.0)])
    assert counts(one(baseline, [49.999, 50, 50, 50.001]))["50"] == (100, 2)


def test_special_values_are_left_out_of_the_quantiles():
    values = np.concatenate([np.arange(100), np.full(900, 9999)])
    found = counts(one(values, values, bins=2, special_values=[9999]))
    assert found == {"< 50": (50, 50), "≥ 50": (50, 50), "9999 (special)": (900, 900)}


def test_a_special_value_matches_in_single_precision():
    values = np.array([-999.9] * 50 + list(range(50)), np.float32)
    assert counts(one(values, values, special_values=[-999.9]))["-999.9 (special)"] == (50, 50)


def test_an_extreme_that_few_rows_hold_is_not_spelled_out():
    values = [0] * 500 + [7_654_321]
    assert set(counts(one(values, values))) == {"0", "baseline max"}


@pytest.mark.parametrize(
    ("rule", "empty_share", "added"),
    [("half_count", 1 / 1800, 0), ("floor", 1e-4, 0), ("additive", 0, 1e-6)],
)
def test_rules_for_an_emptied_decile(rule, empty_share, added):
    def term(p, q):
        return (q - p) * math.log((q + added) / (p + added))

    result = one(np.arange(1000), np.arange(900), empty_bins=rule)
    assert result.psi == pytest.approx(9 * term(0.1, 1 / 9) + term(0.1, empty_share))


def test_half_count_never_exceeds_the_other_side():
    result = one(["a"] * 990 + ["b"] * 10, ["a"] * 20)
    assert [row["contribution"] for row in result.bins if row["label"] == "b"] == [0]


def test_merge_joins_an_empty_bin_to_its_neighbour():
    current = np.concatenate([np.arange(250), np.arange(500, 750)])
    found = counts(one(np.arange(1000), current, bins=4, empty_bins="merge"))
    assert found == {"< 250": (250, 250), "≥ 250": (750, 250)}


@pytest.mark.parametrize("current", [[1] * 50 + [2] * 50, [1] * 50 + [None] * 50])
def test_merge_falls_back_where_it_would_hide_everything(current):
    assert one([1] * 100, current, empty_bins="merge").psi == one([1] * 100, current).psi > 2


def test_a_level_needs_ten_rows_and_half_a_percent():
    values = ["a"] * 3_952 + ["b"] * 20 + ["c"] * 19 + ["d"] * 9
    assert counts(one(values, values)) == {"a": (3952, 3952), "b": (20, 20), "other": (28, 28)}


def test_a_level_of_the_baseline_is_counted_however_few_rows_it_has_now():
    assert counts(one(["a"] * 90 + ["b"] * 10, ["a"] * 27 + ["b"] * 3))["b"] == (10, 3)


def test_levels_cannot_pass_for_our_own_bins():
    values = ["missing", "other", "", None] * 10
    assert set(counts(one(values, values))) == {'"missing"', '"other"', '""', "missing"}


@pytest.mark.parametrize(
    ("baseline", "current", "settings", "status"),
    [
        (levels([5000, 5000]), levels([14, 6]), {}, "inconclusive"),
        (levels([5000, 5000]), levels([14, 6]), {"significance": None}, "warning"),
        (np.arange(10_000), np.arange(0, 10_000, 200), {}, "inconclusive"),
        ([None] * 500, [None] * 500, {}, "inconclusive"),
        ([f"a{n}" for n in range(500)], [f"b{n}" for n in range(500)], {}, "inconclusive"),
        (levels([500, 500]), levels([600, 400]), {}, "stable"),
        (levels([500, 500]), levels([600, 400]), {"thresholds": {"warning": 0.03}}, "warning"),
        ([1.5] * 50, ["a"] * 50, {}, "error"),
        (["a"] * 50, [np.nan] * 50, {}, "critical"),
    ],
)
def test_status(baseline, current, settings, status):
    assert one(baseline, current, **settings).status == status


def test_the_noise_bound_holds_back_false_alarms_and_passes_real_shifts():
    random = np.random.default_rng(2)
    baseline = pd.DataFrame(random.normal(size=(5_000, 600)))

    def breaches(rows, shift):
        current = pd.DataFrame(random.normal(shift, size=(rows, 600)))
        return psi_jobs.compare(baseline, current).status.isin(["warning", "critical"]).mean()

    assert max(breaches(20, 0), breaches(60, 0), breaches(100, 0)) <= 0.005
    assert breaches(60, 1) > 0.95


def test_pandas_types():
    frame = pd.DataFrame(
        {
            "nullable": pd.array([1, None] * 200, "Int64"),
            "decimal": [Decimal("0.10"), Decimal("2.50")] * 200,
            "flag": pd.array([True, None] * 200, "boolean"),
            "enum": pd.Categorical([3, 4] * 200),
            "when": [date(2026, 1, 1)] * 400,
            "json": [{"a": 1}] * 400,
        }
    )
    table = psi_jobs.compare(frame, frame.drop(columns="decimal").assign(extra=1))
    assert dict(zip(table.feature, table.status, strict=True)) == {
        "nullable": "stable",
        "decimal": "error",
        "flag": "stable",
        "enum": "stable",
    }
    assert table.attrs["not_monitored"] == ["when", "json", "extra"]


def test_wrong_settings_are_refused():
    with pytest.raises(ValueError, match="less than or equal to 200"):
        psi_jobs.psi([1], [1], bins=10**9)
    with pytest.raises(ValueError, match="Did you mean 'x'"):
        psi_jobs.compare(pd.DataFrame({"x": [1]}), pd.DataFrame({"x": [1]}), overrides={"xx": {}})


@pytest.mark.parametrize("seed", range(60))
def test_properties(seed):
    random = np.random.default_rng(seed)
    before, after = (awkward(random, int(rows)) for rows in random.integers(1, 2_000, 2))
    settings = {
        "bins": int(random.integers(2, 40)),
        "binning": ["equal_frequency", "quantile", "equal_width"][seed % 3],
        "empty_bins": ["half_count", "floor", "additive", "merge"][seed % 4],
        "special_values": [-999] if seed % 5 else [],
    }
    if seed % 7 == 0:
        settings = {"kind": "categorical"}
    result = one(before, after, **settings)
    assert sum(row["baseline_count"] for row in result.bins) == len(before)
    assert sum(row["current_count"] for row in result.bins) == len(after)
    assert len(counts(result)) == len(result.bins)
    assert all(row["contribution"] >= 0 for row in result.bins)
    assert result.psi == math.fsum(row["contribution"] for row in result.bins)
    assert psi_jobs.psi(before, before, **settings) == 0
    assert (
        psi_jobs.psi(random.permutation(before), random.permutation(after), **settings)
        == result.psi
    )


DICTIONARY = pd.ArrowDtype(pa.dictionary(pa.int32(), pa.string()))


@pytest.mark.parametrize(
    ("convert", "plain"),
    [
        (lambda v: pd.Series(pa.array(v.astype(str)).dictionary_encode(), dtype=DICTIONARY), str),
        (lambda v: pd.to_timedelta(v, "s"), float),
        (lambda v: pd.Series(pd.to_timedelta(v, "s")).astype(object), float),
        (lambda v: pd.Series(pd.to_timedelta(v, "s")).astype("duration[us][pyarrow]"), float),
    ],
    ids=["dictionary", "timedelta", "timedelta objects", "arrow duration"],
)
def test_dictionaries_and_durations_are_compared(convert, plain):
    sides = np.repeat([1, 2, 3], [500, 300, 200]), np.repeat([1, 2, 3], [200, 300, 500])
    expected = psi_jobs.psi(*(side.astype(plain) for side in sides))
    table = psi_jobs.compare(*(pd.DataFrame({"x": convert(side)}) for side in sides))
    assert (list(table.psi), list(table.status)) == ([expected], ["critical"])
    assert psi_jobs.psi(*map(convert, sides)) == expected


def test_columns_that_are_named_by_numbers():
    frame = pd.DataFrame(np.arange(600).reshape(-1, 3))
    table = psi_jobs.compare(frame, frame, exclude=[0], overrides={2: {"bins": 4}})
    assert (list(table.feature), len(table.bins[1])) == (["1", "2"], 4)
    assert list(psi_jobs.compare(frame, frame, features=frame.columns[:1]).feature) == ["0"]


def test_a_repeated_column_is_named():
    frame = pd.DataFrame([[1, 2, 3]], columns=["a", "amount", "amount"])
    with pytest.raises(ValueError, match="'amount'"):
        psi_jobs.compare(frame, frame)


def test_bins_closed_on_the_right():
    before, after = (np.repeat([0, 1, 3], rows) for rows in ([70, 20, 10], [30, 60, 10]))
    assert psi_jobs.psi(before, after, edges=[0, 2]) == 0
    # .4 ln(.7 / .3) + .4 ln(.6 / .2)
    assert psi_jobs.psi(before, after, edges=[0, 2], closed="right") == pytest.approx(
        0.4 * math.log(7)
    )
    table = psi_jobs.compare(
        *(pd.DataFrame({"x": x}) for x in (before, after)), closed="right", edges=[0, 2]
    )
    assert counts(table.iloc[0]) == {"≤ 0": (70, 30), "> 0 to ≤ 2": (20, 60), "> 2": (10, 10)}


def test_rounding_hides_what_arithmetic_left_in_the_last_digits():
    before, after = [0.3, 0.6] * 50, [0.1 + 0.2, 0.1 * 6] * 50
    assert one(before, after).status == "critical"
    assert counts(one(before, after, round=2)) == {"0.3": (50, 50), "0.6": (50, 50)}


@pytest.mark.parametrize(
    ("share", "bins"), [(0.2, "a other"), (0.1, "a b other"), (0.001, "a b other"), (0, "a b c d")]
)
def test_only_a_share_of_zero_gives_a_bin_to_a_level_of_under_ten_rows(share, bins):
    values = np.repeat(list("abcd"), [80, 10, 9, 1])
    assert list(counts(one(values, values, min_level_share=share))) == bins.split()
