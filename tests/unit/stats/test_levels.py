import pytest

from psi_jobs.domain.counts import LevelCounts
from psi_jobs.domain.level_bins import USUAL_LEVELS
from psi_jobs.stats.levels import admitted_levels, fingerprint, storable_counts


@pytest.mark.parametrize(("rows", "needed"), [(1, 10), (2_000, 10), (2_001, 11), (10**6, 5_000)])
def test_a_bin_needs_ten_rows_and_half_a_percent(rows, needed):
    assert USUAL_LEVELS.rows_for_a_bin(rows) == needed


def test_only_common_levels_are_named_and_the_rarest_leave_no_trace():
    seen = {"GB": 9_970, "rare": 10, "Zelda": 9, "in the baseline": 1, None: 10}
    stored = storable_counts(seen, 10_000, admitted_levels(seen, {fingerprint("in the baseline")}))
    kept = {fingerprint(level): seen[level] for level in ("GB", "rare", "in the baseline")}
    assert stored == LevelCounts(kept, {"b4043b0b8297e379": "GB"}, other=9, missing=10)
    assert list(stored.counts) == sorted(kept)
