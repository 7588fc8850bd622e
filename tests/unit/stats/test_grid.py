from dataclasses import replace

import numpy as np
import pytest

from psi_jobs.domain.counts import WHOLE, LevelCounts
from psi_jobs.domain.method import Binning, Rules
from psi_jobs.stats.grid import grids
from psi_jobs.stats.judge import judge
from psi_jobs.stats.limits import quantile
from tests.support.builders import BINS, baseline, counts


def random_counts(random):
    rows = int(10 ** random.uniform(1, 5))
    cells = random.multinomial(rows, random.dirichlet(np.full(len(BINS.cuts) + 2, 0.3))).tolist()
    features = {"number": cells}
    for name, size in (("few", 5), ("many", 300)):
        *seen, other, missing = random.multinomial(
            rows, random.dirichlet(np.full(size, 0.2))
        ).tolist()
        by_level = {f"level {at}": count for at, count in enumerate(seen) if count}
        features[name] = LevelCounts(by_level, {}, other, missing)
    return counts(**features)


@pytest.mark.parametrize("seed", range(40))
def test_a_grid_gives_the_psi_and_the_bound_that_a_result_has(seed):
    random = np.random.default_rng(seed)
    before, after = baseline(random_counts(random)), random_counts(random)
    for name, shares in (("few", [0.005, 0.1]), ("many", [0.005, 0, 0.02])):
        binning = Binning(min_level_share=shares[seed % len(shares)])
        before.features[name] = replace(before.features[name], binning=binning)
    for grid in grids(before, [(name, WHOLE) for name in before.features], [after]):
        compared = grid.compare(grid.of(before.counts), grid.of(after))
        bounds = compared.bound(np.full(len(grid.series), 0.001))
        for (name, _), psi, bound in zip(grid.series, compared.psi, bounds, strict=True):
            sides = (side[WHOLE].features[name] for side in (before.counts, after))
            verdict = judge(before.features[name].bins_or_levels, *sides, Rules())
            assert (psi, bound) == pytest.approx((verdict.psi, verdict.bound), rel=1e-12)


def test_a_side_with_no_rows_has_no_psi():
    before = baseline(random_counts(np.random.default_rng(0)))
    for grid in grids(before, [(name, WHOLE) for name in before.features], []):
        assert np.isnan(grid.compare(grid.of(before.counts), grid.of({})).psi).all()


@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_the_quantile_is_numpys(share):
    random = np.random.default_rng(1)
    values = np.where(random.random((30, 8)) < 0.3, np.nan, random.random((30, 8)))
    assert quantile(values, share) == pytest.approx(np.nanquantile(values, share, axis=0))
