"""The settings `closed` and `round`, from fitting to counting."""

from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest

from psi_jobs.config.method import Monitoring
from psi_jobs.domain.method import Binning, Rules
from psi_jobs.domain.precision import EXACT, SINGLE, Precision
from psi_jobs.stats.cells import count_values
from psi_jobs.stats.fit import fit_bins
from psi_jobs.stats.judge import judge


def compared(before, after, binning, precision=EXACT):
    before, after = np.sort(np.array(before, float)), np.array(after, float)
    bins = fit_bins(before, binning, precision)
    cells = (count_values(side, precision.thresholds(bins)) for side in (before, after))
    return judge(bins, *cells, Rules())


def rows(verdict):
    return dict(zip(verdict.bins.labels, verdict.bins.current_counts, strict=True))


def test_bins_closed_on_the_right_part_the_zeros_from_the_ones():
    before, after = np.repeat([0, 1, 3], [700, 250, 50]), np.repeat([0, 2, 3], [300, 650, 50])
    verdict = compared(before, after, Binning("custom", edges=(0.0, 2.0), closed="right"))
    assert rows(verdict) == {"≤ 0": 300, "> 0 to ≤ 2": 650, "> 2": 50}
    # −0.4 × ln(30/70) + 0.4 × ln(65/25) = 0.3389 + 0.3822
    assert verdict.psi == pytest.approx(0.7211, abs=5e-5)


@pytest.mark.parametrize("size", [1_000, 1_001, 1_234])
def test_fitted_bins_closed_on_the_right_hold_the_rows_of_pandas_qcut(size):
    values = np.random.default_rng(size).integers(0, 300, size)
    verdict = compared(values, values, Binning(bins=8, closed="right"))
    assert verdict.bins.baseline_counts == pd.qcut(values, 8).value_counts().tolist()


def test_a_largest_value_that_closes_a_bin_is_not_shown():
    values = [*range(18), 4_321.5, 4_321.5]
    verdict = compared(values, [9e9], Binning("quantile", quantiles=(0.99,), closed="right"))
    assert not any("4321" in label.replace(",", "") for label in verdict.bins.labels)


@pytest.mark.parametrize(
    ("precision", "edge", "under", "over"),
    [
        (SINGLE, 0.1, float(np.float32(0.1)), 0.1000001),  # a REAL holds 0.100000001
        (Precision(decimals=1), 0.7, 0.74, 0.76),
        (Precision(decimals=1), 0.74, 0.7, 0.8),
        (Precision(decimals=1), 0.76, 0.7, 0.8),
        (Precision(rounding=1), 0.76, 0.749, 0.75),
    ],
)
def test_a_right_edge_holds_at_the_columns_precision(precision, edge, under, over):
    binning = Binning("custom", edges=(edge,), closed="right", rounding=precision.rounding)
    verdict = compared([under, over], [under, under, over], binning, precision)
    assert verdict.bins.current_counts == [2, 1]


@pytest.mark.parametrize("precision", [EXACT, SINGLE, Precision(decimals=18)])
@pytest.mark.parametrize(
    ("value", "decimals", "rounded"),
    [
        *[(2.675, 2, 2.68), (2.6749, 2, 2.67), (0.125, 2, 0.13), (1.005, 2, 1.01)],
        *[(-2.675, 2, -2.68), (-0.004, 2, 0), (0.5, 0, 1), (-0.5, 0, -1), (2.5, 0, 3)],
        *[(250, -2, 300), (-250, -2, -300), (249.9, -2, 200)],
    ],
)
def test_halves_round_away_from_zero_as_they_are_written(value, decimals, rounded, precision):
    stored = float(np.float32(value)) if precision.is_single else value
    verdict = compared([stored] * 10, [stored, rounded], Binning(rounding=decimals), precision)
    assert rows(verdict) == {f"{rounded:g}": 2}


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize("strategy", ["equal_frequency", "quantile", "custom"])
@pytest.mark.parametrize("decimals", [-1, 0, 1, 2])
def test_rounding_gives_what_rounded_values_would(decimals, strategy, closed):
    random = np.random.default_rng(decimals + 1)
    sides = [random.normal(0, 5 * 10.0**-decimals, 2_000).round(decimals + 1) for _ in range(2)]
    step = Decimal(1).scaleb(-decimals)
    rounded = [[Decimal(str(v)).quantize(step, ROUND_HALF_UP) for v in side] for side in sides]
    edges = tuple(float(step * Decimal(steps)) for steps in ("-3.5", "-1", "0.2", "2"))
    binning = Binning(strategy, edges=edges, special_values=(float(3 * step),), closed=closed)
    as_if = compared(*sides, binning._replace(rounding=decimals))
    assert as_if.bins == compared(*rounded, binning).bins


def test_rounding_leaves_huge_values_as_they_are():
    values = np.repeat([-1.7e308, 1e17, 1e17 + 16, 1.7e308], 10)
    assert compared(values, values, Binning(rounding=2)).bins.current_counts == [10] * 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"round": -1, "special_values": [-999]}, "the special value -999 into -1000"),
        ({"overrides": {"x": {"kind": "categorical", "round": 0}}}, "does not apply"),
    ],
)
def test_rounding_that_cannot_apply_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Monitoring.model_validate(settings)
