"""Stated edges that could not have shown a change never give `stable`."""

import numpy as np
import pytest

from psi_jobs.domain.method import Binning
from psi_jobs.stats.judge import ALL_IN_ONE_BIN, VALUE_HIDDEN
from tests.unit.stats.test_fit import compared

SPREAD = np.linspace(0.001, 0.999, 1_000)


def rows(rows_by_value):
    return np.repeat(list(rows_by_value), list(rows_by_value.values()))


@pytest.mark.parametrize(
    ("edges", "closed", "before", "after", "note"),
    [
        # Apart, the rows on the edge would give a PSI of 0.72.
        ((0, 2), "left", {0: 700, 1: 250, 3: 50}, {0: 300, 1: 650, 3: 50}, VALUE_HIDDEN),
        ((5, 7), "left", {5: 700, 6: 250, 8: 50}, {5: 300, 6: 650, 8: 50}, VALUE_HIDDEN),
        ((5, 7), "right", {7: 400, 6: 300, 8: 300}, {7: 100, 6: 600, 8: 300}, VALUE_HIDDEN),
        ((9,), "left", {1: 800, 2: 100, 9: 100}, {1: 100, 2: 800, 9: 100}, VALUE_HIDDEN),
        ((0, 2), "left", {0: 700, 1: 250, 3: 50}, {0: 690, 1: 260, 3: 50}, None),
        ((0, 2), "left", {0: 700, 1: 300}, {0: 700, 1: 300}, ALL_IN_ONE_BIN),
        # Rare flags, and a constant.
        ((0.5,), "left", {0: 9_999, 1: 1}, {0: 10_000}, None),
        ((2,), "left", {1: 9_999, 2: 1}, {1: 10_000}, None),
        ((2,), "right", {1: 1_000}, {1: 1_000}, None),
    ],
)
def test_values_that_share_a_bin(edges, closed, before, after, note):
    binning = Binning("custom", edges=tuple(map(float, edges)), closed=closed)
    verdict = compared(rows(before), rows(after), binning)
    assert verdict.psi < 0.01
    assert (verdict.status, verdict.note) == ("inconclusive" if note else "stable", note)


@pytest.mark.parametrize(
    ("edge", "after", "status"),
    [
        (50.0, SPREAD / 2, "inconclusive"),  # edges for a score out of 100
        (0.999, SPREAD / 2, "inconclusive"),  # one row in 1,000 is a stray
        (0.995, SPREAD, "stable"),  # a small top band
        (50.0, SPREAD * 100, "critical"),
    ],
)
def test_a_range_that_holds_nearly_everything(edge, after, status):
    assert compared(SPREAD, after, Binning("custom", edges=(edge,))).status == status
