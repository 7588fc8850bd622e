"""A monthly model with outcomes, on every engine and in both layouts."""

from datetime import date

import pytest

# For each score: the cases that converted, those that did not, and those not investigated.
CASES = {10.0: (10, 500, 1_000), 40.0: (20, 300, 80), 90.0: (70, 200, 20)}
SPELLINGS = {"wide": (True, False, None), "long": ("Yes ", "n", None)}


@pytest.mark.parametrize("layout", SPELLINGS)
def test_a_monthly_models_outcomes(each, layout):
    rows = [
        (month, score, outcome)
        for month in (202601, 202602, 202603)
        for score, counts in CASES.items()
        for outcome, count in zip(SPELLINGS[layout], counts, strict=True)
        for _ in range(count)
    ]
    months, scores, outcomes = map(list, zip(*rows, strict=True))
    columns = {"day": months, "score": scores, "is_sar": outcomes}
    if layout == "long":
        columns |= {"feature": ["risk"] * len(rows)}
        each.model["long"] = {"feature_column": "feature", "value_column": "score"}
    score = "risk" if layout == "long" else "score"
    each.store(columns)
    each.model |= {
        "cadence": "monthly",
        "score": score,
        "cutoffs": {score: [85]},
        "outcome": {"column": "is_sar", "matures_days": 28},
    }
    done = each.cli("run", "--json", "--date", date(2026, 4, 2))
    assert done.statuses == {score: "stable"}
    (volume,), (review,) = done.json["alert_volumes"], done.json["outcomes"]
    assert (volume["cases"], volume["baseline_rate"]) == (290, pytest.approx(290))
    assert review["period"] == {"start": "2026-02-01", "end": "2026-02-28"}
    assert review["current"] == review["baseline"]
    assert list(review["current"]["cutoffs"][0].values()) == ["at or above 85", 290, 270, 70]
    # tests/unit/stats/test_outcomes.py has the working.
    assert (review["current"]["gini"], review["current"]["ks"]) == pytest.approx((0.57, 0.5))
