import math

import pytest

from tests.support.builders import counts, evaluated, levels, numbers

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
