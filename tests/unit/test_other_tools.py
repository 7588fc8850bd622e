"""The settings in docs/other-tools.md, against what each tool gave on these samples.

The tools ran on pandas 2.3.3, NumPy 2.4.6 and scikit-learn 1.9.1.
"""

import math

import numpy as np
import pandas as pd
import pytest

import psi_jobs

RANDOM = np.random.RandomState(0)  # unlike a Generator, it never changes its stream
BEFORE, AFTER = RANDOM.normal(600, 50, 2_000), RANDOM.normal(585, 55, 1_000)


def with_missing(values, one_in):
    return np.where(np.arange(len(values)) % one_in, values, np.nan)


LEVELS = np.array(["a", "b", "c", "d"], object)
SAMPLES = {
    "plain": (BEFORE, AFTER),
    "ties": (BEFORE.round(-1), AFTER.round(-1)),
    "zeros": (np.maximum(BEFORE - 625, 0).round(), np.maximum(AFTER - 560, 0).round()),
    "empty bin": (BEFORE, AFTER[AFTER < 650]),
    "missing": (with_missing(BEFORE, 20), with_missing(AFTER, 5)),
    "rare levels": (np.repeat(LEVELS, [1_400, 590, 8, 2]), np.repeat(LEVELS, [600, 394, 1, 5])),
    "new level": (np.repeat(LEVELS, [1_400, 600, 0, 0]), np.repeat(LEVELS, [630, 270, 100, 0])),
}
BANDS, ZERO_BANDS = [550, 600, 650], [1, 20, 50]
EVERY_LEVEL = {"min_level_share": 0}
FLOOR = {"empty_bins": "floor"}


def as_it_is(values):
    return values


def without_missing(values):
    return values[~np.isnan(values)]


def missing_in_the_lowest_bin(values):
    return np.nan_to_num(values, nan=-1)


def ours(sample, settings, prepare=as_it_is):
    return psi_jobs.psi(*map(prepare, SAMPLES[sample]), **settings)


def same_as(figure):
    return pytest.approx(figure, abs=1e-9)


def deciles(sample):
    """They are interpolated, as in pandas. The least and the greatest value are no edges."""
    return np.unique(np.nanquantile(SAMPLES[sample][0], np.linspace(0, 1, 11)))[1:-1].tolist()


@pytest.mark.parametrize(
    ("sample", "settings", "prepare", "figure"),
    [
        # toad.metrics.PSI(current, baseline, combiner), with splits that end in NaN
        ("plain", {"edges": BANDS}, as_it_is, 0.1027657765),
        ("ties", {"edges": BANDS}, as_it_is, 0.1151587956),
        ("zeros", {"edges": ZERO_BANDS}, as_it_is, 0.7318921070),
        ("missing", {"edges": BANDS}, as_it_is, 0.3107059908),
        # with splits that do not
        ("missing", {"edges": BANDS}, missing_in_the_lowest_bin, 0.2380283778),
        # with a Combiner fitted by method="quantile", n_bins=10, empty_separate=True
        ("plain", {"edges": deciles("plain")}, as_it_is, 0.1203547077),
        ("ties", {}, as_it_is, 0.1236070543),
        ("zeros", {"edges": [16, 39]}, as_it_is, 0.6261953359),
        ("missing", {"edges": deciles("missing")}, as_it_is, 0.3322756328),
        # with no combiner
        ("rare levels", EVERY_LEVEL, as_it_is, 0.0546598825),
    ],
)
def test_toad_0_1_7(sample, settings, prepare, figure):
    assert ours(sample, settings, prepare) == same_as(figure)


@pytest.mark.parametrize(
    ("sample", "settings", "figure", "with_empty_bins"),
    [
        ("empty bin", {"edges": BANDS}, 0.1076879865, 0.9185),
        ("new level", {}, 0.0105360516, 0.6082),
    ],
)
def test_toad_0_1_7_leaves_out_a_bin_that_is_empty_on_one_side(
    sample, settings, figure, with_empty_bins
):
    sides = (pd.DataFrame({"x": side}) for side in SAMPLES[sample])
    result = psi_jobs.compare(*sides, **settings).iloc[0]
    filled = [row for row in result.bins if row["baseline_count"] and row["current_count"]]
    assert math.fsum(row["contribution"] for row in filled) == same_as(figure)
    assert round(result.psi, 4) == with_empty_bins


SPLITS = [
    536.028743,
    558.001929,
    573.91947,
    586.301334,
    599.213467,
    610.769838,
    623.311412,
    640.679847,
    664.144901,
]


@pytest.mark.parametrize(
    ("sample", "settings", "prepare", "figure"),
    [
        # ScorecardMonitoring.psi_variable_table, with user_splits
        ("plain", {"edges": BANDS}, as_it_is, 0.1027657765),
        ("ties", {"edges": BANDS}, as_it_is, 0.1151587956),
        ("zeros", {"edges": ZERO_BANDS}, as_it_is, 0.7318921070),
        ("missing", {"edges": BANDS}, missing_in_the_lowest_bin, 0.2380283778),
        ("rare levels", EVERY_LEVEL, as_it_is, 0.0546598825),
        # psi_table, with psi_method="quantile", psi_n_bins=10, and the sample as the score
        ("plain", {"edges": SPLITS, "closed": "right"}, as_it_is, 0.1213238079),
        ("ties", {"closed": "right"}, as_it_is, 0.1301496381),
        ("zeros", {"edges": [16, 39], "closed": "right"}, as_it_is, 0.6230300829),
    ],
)
def test_optbinning_1_0_0(sample, settings, prepare, figure):
    assert ours(sample, settings, prepare) == same_as(figure)


@pytest.mark.parametrize(
    ("sample", "settings", "prepare", "figure"),
    [
        # perf_psi, with x_limits=[550, 651] and x_tick_break=50, or [20, 61] and 20
        ("plain", {"edges": BANDS}, as_it_is, 0.1027657765),
        ("ties", {"edges": BANDS}, as_it_is, 0.1151587956),
        ("zeros", {"edges": [20, 40, 60]}, as_it_is, 0.6428199036),
        ("missing", {"edges": BANDS}, without_missing, 0.0883079129),
        ("ties", {"edges": BANDS}, lambda values: values[values < 700], 0.1025569665),  # if capped
        ("rare levels", EVERY_LEVEL, as_it_is, 0.0546598825),
    ],
)
def test_scorecardpy_0_1_9_7(sample, settings, prepare, figure):
    assert ours(sample, settings, prepare) == same_as(figure)


def test_scorecardpy_0_1_9_7_adds_0_9_of_a_row_to_an_empty_level():
    nearest = ours("new level", FLOOR | {"epsilon": 0.9 / 2_000})
    assert round(nearest - 0.5484258876, 5) == 0.00005


@pytest.mark.parametrize(
    ("sample", "by_frequency", "by_width", "on_our_edges"),
    [
        # DropHighPSIFeatures(missing_values="ignore").psi_values_ with each strategy; then ours
        # by frequency and by width, without `edges`
        ("plain", 0.1203547077, 0.1427409957, (0.1199, 0.1427)),
        ("ties", 0.1301496381, 0.1479668700, (0.1301, 0.1480)),
        ("zeros", 0.6230300829, 0.7446496852, (0.6952, 0.7936)),
        ("empty bin", 0.8580152659, 0.7671161078, (0.8575, 0.7671)),
        ("missing", 0.1130130168, 0.1367861489, (0.1120, 0.1368)),
    ],
)
def test_feature_engine_1_9_4(sample, by_frequency, by_width, on_our_edges):
    def psi(**settings):
        return ours(sample, FLOOR | {"closed": "right"} | settings, without_missing)

    baseline = without_missing(SAMPLES[sample][0])
    steps = np.linspace(baseline.min(), baseline.max(), 11)[1:-1].tolist()
    assert (psi(edges=deciles(sample)), psi(edges=steps)) == same_as((by_frequency, by_width))
    assert (round(psi(), 4), round(psi(binning="equal_width"), 4)) == on_our_edges


@pytest.mark.parametrize(
    ("sample", "figure"), [("rare levels", 0.0546598825), ("new level", 0.7006208039)]
)
def test_feature_engine_1_9_4_on_levels(sample, figure):
    assert ours(sample, FLOOR | EVERY_LEVEL) == same_as(figure)


def test_what_our_defaults_give():
    figures = [round(ours(sample, {}), 4) for sample in SAMPLES]
    assert figures == [0.1220, 0.1236, 0.6990, 0.6921, 0.3327, 0.0442, 0.6082]
