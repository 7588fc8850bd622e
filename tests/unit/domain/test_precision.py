import numpy as np
import pytest

from psi_jobs.domain.method import Binning
from psi_jobs.domain.precision import SINGLE, Precision
from psi_jobs.stats.cells import count_values
from psi_jobs.stats.fit import fit_bins


def test_a_single_is_written_as_the_shortest_number_that_gives_it():
    values = np.random.default_rng(0).standard_cauchy(500).astype("f") ** 3
    assert [SINGLE.written(float(value)) for value in values] == [float(str(v)) for v in values]


@pytest.mark.parametrize("seed", range(20))
def test_values_count_the_same_before_and_after_a_column_rounds_them(seed):
    random = np.random.default_rng(seed)
    pool = random.normal(0, 10.0 ** random.integers(-2, 4), random.choice([4, 500]))
    exact = np.sort(random.choice([0, *pool], 2_000))
    binning = Binning(special_values=(float(pool[0]),), cutoffs=((float(pool[1]), None),))
    for precision, stored in (
        (SINGLE, exact.astype("f").astype(float)),
        (Precision(decimals=3), exact.round(3)),
    ):
        bins = fit_bins(exact, binning, precision)
        cuts = precision.thresholds(bins)
        assert count_values(exact, cuts) == count_values(stored, cuts)
        assert bins == fit_bins(stored, binning, precision)


def test_a_stated_edge_between_two_decimals_separates_them():
    precision = Precision(decimals=1)
    bins = fit_bins(np.array([0.7, 0.8]), Binning("custom", edges=(0.74,)), precision)
    cells = count_values(np.array([0.7, 0.7, 0.8]), precision.thresholds(bins))
    assert bins.total_by_bin(cells) == [2, 1, 0]
