import math

import pytest

from psi_jobs.domain.bin_table import BinTable
from psi_jobs.domain.method import Rules
from psi_jobs.stats.distances import jensen_shannon_distance, largest_cumulative_gap


def table(before, after, kinds=None, **rules):
    return BinTable(
        "abcde"[: len(before)], kinds or ["range"] * len(before), before, after, Rules(**rules)
    )


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        # The examples in SciPy's manual for scipy.spatial.distance.jensenshannon.
        ([7, 0], [0, 3], 1),
        ([8, 0], [5, 5], 0.46450140402245893 / math.sqrt(math.log(2))),  # given there in base e
        ([4], [9], 0),
    ],
)
@pytest.mark.parametrize("rules", [{}, {"empty_bins": "floor", "epsilon": 0.1}])
def test_jensen_shannon_distance_uses_the_real_shares(before, after, expected, rules):
    assert jensen_shannon_distance(table(before, after, **rules)) == pytest.approx(expected, 1e-12)


def test_nearly_equal_shares_have_a_distance():
    assert jensen_shannon_distance(table([10**9, 10**9 + 1], [10**9 + 1, 10**9 + 2])) < 1e-7


def test_the_gap_is_among_the_rows_that_have_an_order():
    kinds = ["range", "value", "range", "special", "missing"]
    # 20%, 50% and 100% of 100, against 10%, 15% and 100% of 200.
    gap = largest_cumulative_gap(table([20, 30, 50, 0, 900], [20, 10, 170, 500, 0], kinds))
    assert (gap, gap.size) == (("b", 0.5, 0.15), 0.35)


@pytest.mark.parametrize(
    "bins",
    [
        table([9, 1], [1, 9], ["level", "other"]),
        table([9, 1], [1, 9], ["value", "missing"]),
        table([5, 5, 0], [0, 0, 9], ["range", "range", "missing"]),
    ],
)
def test_no_gap_without_an_order(bins):
    assert largest_cumulative_gap(bins) is None
