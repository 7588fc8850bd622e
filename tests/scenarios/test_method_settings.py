"""`closed`, `round` and `min_level_share`, and edges that hide a change, through the command."""

import json

import numpy as np
import pytest

from psi_jobs.domain.bins import just_above
from tests.support.bank import counts

ZEROS_FALL = np.repeat([0, 1, 3], [700, 250, 50]), np.repeat([0, 1, 3], [300, 650, 50])


def test_edges_that_hide_the_zeros_are_pointed_out_until_they_are_closed_on_the_right(empty):
    empty.load_sides({"x": ZEROS_FALL})
    empty.model["edges"] = [0, 2]
    advice = (
        "The edges of x can hide a change. 95% of the baseline is in the bin 0 to < 2. 70% of rows "
        "are exactly on the edge 0, and share the bin 0 to < 2 with other values. "
        "Set `closed: right`, or choose other edges."
    )
    assert advice in empty.cli("check").out
    result = empty.run().results["x"]
    assert (result["psi"], result["status"]) == (0, "inconclusive")
    assert not empty.subjects()[0].startswith("Stable")
    assert advice in empty.cli("baseline", "show", "txn").out

    empty.model["closed"] = "right"
    # −0.4 × ln(30/70) + 0.4 × ln(65/25) = 0.3389 + 0.3822
    assert empty.run().results["x"]["psi"] == pytest.approx(0.7211, abs=5e-5)
    shown = empty.cli("baseline", "show", "txn").out
    assert "≤ 0.0, ≤ 2.0" in shown and "hide" not in shown
    ((stored,),) = empty.history("SELECT features FROM psi_baselines WHERE version = 2")
    assert just_above(2) in json.loads(stored)[0]["cuts"]
    empty.cli("verify", "--recount")


def test_a_smaller_share_gives_rare_levels_bins_and_names_but_keeps_the_floor(empty):
    levels = ["common", "rare", "newly", "Zelda"]
    sides = np.repeat(levels, [9_951, 40, 0, 9]), np.repeat(levels, [9_951, 0, 40, 9])
    empty.load_sides({"c": sides})
    assert list(counts(empty.run().results["c"])) == ["common", "other"]
    empty.model["overrides"] = {"c": {"min_level_share": 0}}
    found = counts(empty.run().results["c"])
    assert found == {"common": (9_951, 9_951), "rare": (40, 0), "newly": (0, 40), "other": (9, 9)}
    assert "Zelda" not in empty.everything_stored()
    empty.cli("verify", "--recount")


def test_new_levels_that_have_bins_are_not_reported_as_pooled(empty):
    new = [f"N{at % 100}" for at in range(2_000)]
    empty.load_sides({"c": (["GB", "US"] * 5_000, ["GB", "US"] * 4_000 + new)})
    empty.model["min_level_share"] = 0
    done = empty.run()
    assert (done.statuses, done.problems) == ({"c": "critical"}, set())
