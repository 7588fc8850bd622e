import numpy as np
import pytest

from psi_jobs.domain.method import Binning
from psi_jobs.domain.precision import EXACT
from psi_jobs.stats.fit import fit_bins
from psi_jobs.stats.resample import resample

BINNINGS = [
    Binning(),
    Binning(bins=7, special_values=(-999.0,)),
    Binning(bins=199),
    Binning(closed="right"),
    Binning(strategy="quantile", closed="right", rounding=3, special_values=(1.0,)),
    Binning(strategy="quantile", quantiles=(0.001, 0.3333, 0.999)),
    Binning(strategy="equal_width", special_values=(-999.0,)),
]


def bins_of(values, weights, binning, most=20_000):
    taken = resample(np.array(values, float), np.array(weights, float), binning, EXACT, most)
    return fit_bins(taken, binning)


def test_few_cases_are_written_out():
    found = resample(np.array([5, np.nan, 2]), np.array([2.0, 1, 3]), Binning(), EXACT, 6)
    np.testing.assert_array_equal(found, [2, 2, 2, 5, 5, np.nan])


def test_a_median_turns_on_one_case_in_eight_hundred_billion():
    # With h cases of 1, one of 2 and h of 3, the median is case h + 1 of 2h + 1, which is the 2.
    # With two more cases of 3 it is case h + 2, which is a 3.
    half, median = 4 * 10**11, Binning(strategy="quantile", quantiles=(0.5,), bins=2)
    assert 2 in bins_of([1, 2, 3], [half, 1, half], median).edges
    assert 2 not in bins_of([1, 2, 3], [half, 1, half + 2], median).edges
    on_the_right = median._replace(closed="right")
    assert bins_of([1, 2, 3], [half, 1, half], on_the_right).upper_ends == (2,)
    assert bins_of([1, 2, 3], [half + 1, 1, half], on_the_right).upper_ends == (1,)


@pytest.mark.parametrize("binning", BINNINGS)
@pytest.mark.parametrize("seed", range(4))
def test_thinned_values_give_the_bins_of_them_all(binning, seed):
    random = np.random.default_rng(seed)
    values = np.append(random.lognormal(size=3_000), [np.nan, np.inf, -np.inf, -999, 0])
    weights = np.append(random.integers(10, 200, 3_000), random.integers(1, 90_000, 5))
    assert bins_of(values, weights, binning) == fit_bins(np.sort(values.repeat(weights)), binning)


@pytest.mark.parametrize("heavy", [0, 40, 90])
def test_a_value_with_just_a_tenth_of_the_cases_has_a_bin(heavy):
    weights = np.full(91, 10**7)
    weights[heavy] = 10**8  # of 90 × 10⁷ + 10⁸ = 10⁹
    assert bins_of(range(91), weights, Binning()).points == (heavy,)


def test_each_of_a_few_values_has_a_bin_however_rare():
    assert bins_of([0, 1, 2], [10**9 + 777_777, 1, 10**9], Binning()).points == (0, 1, 2)


@pytest.mark.parametrize("missing", [10**6, 10**11])
def test_missing_values_keep_their_share_in_bounded_memory(missing):
    values, weights = np.array([np.nan, 1, 2]), np.array([missing, 10**6, 2 * 10**6], float)
    taken = resample(values, weights, Binning(), EXACT, 10**6)
    assert len(taken) < 1.01 * 10**6
    assert np.isnan(taken).mean() == pytest.approx(missing / weights.sum(), abs=0.002)
