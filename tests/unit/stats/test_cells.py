import numpy as np
import pytest

from psi_jobs.stats.cells import count_in_groups, count_sorted, count_values
from tests.support.hard_columns import awkward


def test_a_cell_includes_its_lower_cut_and_the_last_is_missing():
    values = np.array([0.5, 1, 1, 2, np.nan, np.inf, -np.inf])
    assert count_values(values, [1.0, 2.0]) == [1, 2, 1, 3]


@pytest.mark.parametrize("cut_count", [0, 5, 300])
def test_the_three_ways_of_counting_agree(cut_count):
    random = np.random.default_rng(cut_count)
    values, groups = awkward(random, 3_000), random.integers(3, size=3_000)
    cuts = sorted(random.standard_cauchy(cut_count))
    expected = [count_values(values[groups == group], cuts) for group in range(3)]
    assert count_in_groups(values, cuts, groups, 3).tolist() == expected
    assert count_sorted(np.sort(values[groups == 0]), cuts) == expected[0]
