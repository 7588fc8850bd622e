from datetime import date, datetime

import pytest

from psi_jobs.airflow.runs import Run

LONDON, NEW_YORK, TOKYO = "Europe/London", "America/New_York", "Asia/Tokyo"


@pytest.mark.parametrize(
    ("kind", "logical_date", "due", "timezone", "day_of_june"),
    [
        ("scheduled", "06-10T01:00Z", "06-11T01:00Z", LONDON, 10),
        ("scheduled", "06-09T17:00Z", "06-10T17:00Z", TOKYO, 10),
        ("scheduled", "06-05T01:00Z", "06-08T01:00Z", LONDON, 7),  # it runs on weekdays only
        ("scheduled", "06-11T01:00Z", "06-11T01:00Z", LONDON, 10),  # made by release 1.0
        ("backfill", "06-10T01:00Z", "06-11T01:00Z", LONDON, 10),
        ("backfill", "06-09T17:00Z", "06-10T17:00Z", TOKYO, 10),
        ("backfill", "06-11T00:00Z", "06-12T00:00Z", NEW_YORK, 10),  # it runs at 20:00
        ("manual", "06-10T00:00Z", "06-20T09:00Z", NEW_YORK, 10),  # a bare date
        ("manual", "06-10T00:00+09:00", "06-20T09:00Z", TOKYO, 10),
        ("manual", "06-20T09:00Z", "06-20T09:00Z", LONDON, 19),  # the form as it opens
        ("manual", None, "06-20T09:00Z", LONDON, 19),
        ("asset_triggered", None, "06-10T23:10Z", LONDON, 10),
        ("asset_triggered", None, "06-10T22:50Z", LONDON, 9),  # before midnight there
        ("dataset_triggered", "06-10T23:10Z", "06-10T23:10Z", LONDON, 10),
    ],
)
def test_the_day_that_a_run_measures(kind, logical_date, due, timezone, day_of_june):
    moments = (text and datetime.fromisoformat(f"2026-{text}") for text in (due, logical_date))
    assert Run(kind, *moments).night(timezone) == date(2026, 6, day_of_june)


def test_the_date_in_the_form_comes_first():
    moment = datetime.fromisoformat("2026-06-20T09:00Z")
    assert Run("manual", moment, moment, {"date": "2026-03-01"}).night(TOKYO) == date(2026, 3, 1)
