import math
from dataclasses import replace

import numpy as np
import pytest

from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.method import Binning
from psi_jobs.phrases import moved
from psi_jobs.stats.cells import count_values
from psi_jobs.stats.fit import fit_bins
from tests.support.builders import baseline, counts, evaluated, levels, numbers

USUAL = numbers({10: 3_000, 40: 4_000, 70: 3_000})


@pytest.mark.parametrize(
    ("before", "after", "cause", "sentence"),
    [
        (
            USUAL,
            numbers({10: 300, 40: 400, 70: 300, math.nan: 1_000}),
            "missing_surge",
            "Missing rose from 0% to 50% of rows.",
        ),
        (
            levels(a=900, missing=100),
            levels(a=1_000),
            "missing_drop",
            "Missing fell from 10% to 0%",
        ),
        (levels(a=1_000), levels(a=800, z=200), "new_level", "New level z takes 20% of rows."),
        (levels(a=500, b=500), levels(a=100, b=900), "takeover", "Level b rose from 50% to 90%"),
        (USUAL, numbers({0: 1_000, 10: 300, 40: 400, 70: 300}), "takeover", "The value 0 rose"),
        (USUAL, numbers({10: 50, 40: 450, 70: 500}), "shift_up", "≥ 20 rose from 70% to 95%"),
        (USUAL, numbers({10: 500, 40: 450, 70: 50}), "shift_down", "< 60 rose from 70% to 95%"),
        (
            USUAL,
            numbers({10: 450, 40: 100, 70: 450}),
            "reshaped",
            "20 to < 60 fell from 40% to 10%",
        ),
    ],
)
def test_the_first_cause_that_fits(before, after, cause, sentence):
    (result,) = evaluated(counts(x=before), counts(x=after)).results
    assert (result.lead.cause, sentence in result.lead.sentence) == (cause, True)


def lead_for(before, after, **binning):
    bins = fit_bins(np.sort(before), Binning(**binning))
    old, new = (counts(x=count_values(side, bins.cuts)) for side in (before, after))
    frozen = replace(
        baseline(old), features={"x": Feature("x", ColumnType.DOUBLE, Binning(), bins)}
    )
    return evaluated(frozen, new).results[0].lead


VALUES = np.arange(1.0, 10_001)


@pytest.mark.parametrize("replaced", [VALUES <= 1_000, VALUES > 9_000, VALUES % 10 == 0])
def test_a_special_value_that_appears_is_named(replaced):
    lead = lead_for(VALUES, np.where(replaced, -999, VALUES), special_values=(-999.0,))
    assert lead == ("takeover", "The value -999 (special) rose from 0% to 10% of rows.")


def test_the_sentence_follows_the_largest_contribution():
    before = np.where(VALUES % 1_000 < 36, np.nan, VALUES)
    uneven = np.concatenate([VALUES, VALUES[1_000:2_000], VALUES[6_000:6_700]])
    after = np.where(np.arange(len(uneven)) % 200 < 17, np.nan, uneven)
    assert lead_for(before, after) == ("missing_surge", "Missing rose from 3.6% to 8.6% of rows.")


def test_one_of_two_values_that_grows_is_a_shift_and_no_takeover():
    before, after = levels(true=550, false=450), levels(true=720, false=280)
    (result,) = evaluated(counts(x=before), counts(x=after)).results
    assert result.lead == ("level_shift", "Level true rose from 55% to 72% of rows.")
    assert lead_for(1.0 * (VALUES > 4_500), 1.0 * (VALUES > 2_800)).cause == "shift_up"


def test_no_sentence_has_the_same_share_on_both_sides():
    assert moved(0.9, 0.8996) == "fell from 90.00% to 89.96%"
