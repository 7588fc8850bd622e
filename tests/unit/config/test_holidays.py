from datetime import date

import pytest
from pydantic import ValidationError

from tests.support.builders import model

EASTER_MONDAY, SECOND_OF_JANUARY = date(2026, 4, 6), date(2026, 1, 2)


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("GB", [True, False]),
        (" gb-sct", [False, True]),
        ("NO", [True, False]),
        (["GB", "2026-01-02"], [True, True]),
        (None, [False, False]),
    ],
)
def test_a_country_a_part_of_one_or_dates(setting, expected):
    assert (
        list(map(model(holidays=setting).is_holiday, (EASTER_MONDAY, SECOND_OF_JANUARY)))
        == expected
    )


@pytest.mark.parametrize("setting", ["XX", "GB-XXX", "Britain", "25/12/2026"])
def test_anything_else_is_refused(setting):
    with pytest.raises(ValidationError, match="such as GB"):
        model(holidays=setting)


def test_only_a_model_that_rests_on_some_weekday_may_have_no_rows_on_a_holiday():
    assert model(holidays="GB", idle_days=["sunday"]).is_idle(EASTER_MONDAY)
    assert not model(holidays="GB", idle_days=["2026-12-25"]).is_idle(EASTER_MONDAY)
