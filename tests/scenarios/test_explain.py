"""What `explain` gives besides the working of the PSI."""

import re

import numpy as np
import pytest

from tests.support.bank import day


@pytest.fixture
def load(empty):
    """Store days of 200 rows. North has so many `low` amounts in its 100, and south always 50."""
    empty.model["segments"] = ["region"]

    def load(numbers, low):
        amounts = np.repeat([1, 2, 1, 2], [low, 100 - low, 50, 50])
        one_day = {"amount": amounts, "kind": np.where(amounts == 1, "low", "high")}
        one_day["region"] = np.repeat(["north", "south"], 100)
        days = {"day": [day(number) for number in numbers for _ in range(200)]}
        empty.store(days | {name: np.tile(of, len(numbers)) for name, of in one_day.items()})

    return load


def test_distances_and_the_days_before(empty, load):
    load(range(-30, 1), low=50)
    load(range(1, 15), low=90)
    empty.run(1)
    empty.run(14)
    load([15], low=90)
    empty.run(15)
    empty.warehouse.path.unlink()
    stored = empty.row_counts()

    shown = empty.cli("explain", "txn", "amount").out
    # P is (.5, .5) and Q (.7, .3). In bits, √(H(.6) − (H(.5) + H(.7)) / 2) = √(.970951 − .940645).
    assert "Jensen–Shannon distance 0.17408" in shown
    assert "gap 0.200000, up to and including the bin 1: 50.00% of the baseline and 70.00%" in shown
    # 14 days of the baseline and 14 nights have (.6, .4): .1 ln(7/6) + .1 ln(4/3) = .044183.
    assert "28 days before, 2026-01-18 to 2026-02-14: 0.044183" in shown
    assert "History has 28 of those days, with 5,600 rows." in shown

    # In the north, (.7, .3) became (.9, .1): .2 ln(9/7) + .2 ln 3 = .269985.
    shown = empty.cli("explain", "txn", "kind", "--segment", "region=north").out
    assert "2026-02-14: 0.269985" in shown
    assert "gap: none, as levels have no order" in shown
    assert empty.row_counts() == stored

    empty.history(f"UPDATE psi_days SET counts = 'x' WHERE day = '{day(3)}'")
    shown = empty.cli("explain", "txn", "amount").out
    assert "2026-02-14: none. The day in row" in shown and "Jensen" in shown


def test_history_may_have_none_of_the_days_before(empty, load):
    load([0, 40], low=50)
    empty.run(40)
    shown = empty.cli("explain", "txn", "amount").out
    assert "2026-02-12 to 2026-03-11: none, as history has none of those days" in shown
    assert "distance 0.000000" in shown and "gap 0.000000.\n" in shown


def test_a_month_is_found_by_any_of_its_days_and_set_against_the_month_before(empty, load):
    empty.model["cadence"] = "monthly"
    for number, low in ((0, 50), (1, 70), (29, 90)):  # 31 January, 1 February and 1 March
        load([number], low)
    empty.run(28)
    empty.run(59)
    shown = empty.cli("explain", "txn", "amount", "--date", "2026-03-15").out
    assert "2026-03-01 to 2026-03-31" in shown
    assert "2026-02-01 to 2026-02-28: 0.044183" in shown  # (.6, .4) became (.7, .3), as above
    assert "2026-01-01 to 2026-01-31:" in empty.cli("explain", "txn", "kind", "--date", day(1)).out


def test_sensitivity_needs_a_baseline_that_has_rows(empty, load):
    load([0, 1], low=50)
    empty.run(1)
    (empty.folder / "bins.csv").write_text(
        'feature,bin,count\namount,"(-inf, 1]",5\namount,"(1, inf)",5\n'
    )
    empty.model |= {"baseline": {"bins": "bins.csv"}, "segments": []}
    assert "a file of bins" in empty.cli("explain", "txn", "amount", "--sensitivity", exits=2).err


def test_a_weekly_model_has_a_limit_for_a_week_and_none_for_a_night(empty, load):
    empty.model["cadence"] = "weekly"
    load([*range(-30, 1), 8], low=50)
    empty.run(8)
    assert re.search(r"Limits: [\d.]+ for a week, learnt", empty.cli("explain", "txn", "kind").out)
