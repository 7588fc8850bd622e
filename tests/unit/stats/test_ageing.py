import numpy as np
import pytest

from psi_jobs.stats.ageing import only_ages

DAYS = np.arange(91)


@pytest.mark.parametrize(
    ("means", "ages"),
    [
        (DAYS / 300, True),
        (-DAYS / 300, True),
        (DAYS / 300 + (DAYS % 7 > 4), True),
        (0 * DAYS, False),
        (1.0 * (DAYS > 45), False),
        (1.0 * (DAYS > 30), False),
        (np.sin(DAYS / 5), False),
        (DAYS[:27] / 30, False),
    ],
)
def test_only_a_steady_trend_is_ageing(means, ages):
    random, edges = np.random.default_rng(3), np.linspace(-2, 2, 9)
    bins = [
        np.bincount(edges.searchsorted(random.normal(m, 1, 3_000)), minlength=10) for m in means
    ]
    assert only_ages(range(len(means)), np.array(bins)) == ages
