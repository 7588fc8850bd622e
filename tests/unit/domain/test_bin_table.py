import math

import pytest

from psi_jobs.domain.bin_table import BinTable
from psi_jobs.domain.method import Rules


def table(before, after, **rules):
    labels = list("abcd")[: len(before)]
    return BinTable.of_used_bins(labels, ["level"] * len(before), before, after, Rules(**rules))


def test_the_working_of_one_bin():
    first, _ = table([20, 80], [40, 60])
    assert first == pytest.approx(("a", "level", 20, 40, 0.2, 0.4, math.log(2), 0.2 * math.log(2)))


def test_a_bin_that_is_empty_on_both_sides_is_left_out():
    assert [row.label for row in table([1, 0, 0, 1], [1, 0, 1, 0])] == ["a", "c", "d"]


@pytest.mark.parametrize(
    ("rules", "share", "ratio"),
    [
        ({}, 0.005, 0.01),
        ({"empty_bins": "floor", "epsilon": 1e-4}, 1e-4, 2e-4),
        ({"empty_bins": "additive", "epsilon": 0.5}, 0, 0.5),
    ],
)
def test_each_rule_for_an_empty_bin(rules, share, ratio):
    _, emptied = table([50, 50], [100, 0], **rules)
    assert (emptied.current_share, emptied.log_ratio) == pytest.approx((share, math.log(ratio)))
