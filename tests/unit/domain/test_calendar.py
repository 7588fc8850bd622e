from datetime import date

import pytest

from psi_jobs.domain.calendar import Calendar
from psi_jobs.domain.periods import Period

MONTHLY, WEEKLY = Calendar("monthly"), Calendar("weekly")


@pytest.mark.parametrize(
    ("calendar", "night", "period"),
    [
        (MONTHLY, "2026-03-30", "2026-02-01 to 2026-02-28"),
        (MONTHLY, "2026-03-31", "2026-03-01 to 2026-03-31"),
        (MONTHLY, "2024-03-01", "2024-02-01 to 2024-02-29"),
        (MONTHLY, "2026-01-15", "2025-12-01 to 2025-12-31"),
        (Calendar("monthly", lag_days=5), "2026-04-04", "2026-02-01 to 2026-02-28"),
        (Calendar("monthly", lag_days=5), "2026-04-05", "2026-03-01 to 2026-03-31"),
        # 4 January 2026 is a Sunday.
        (WEEKLY, "2026-01-03", "2025-12-22 to 2025-12-28"),
        (WEEKLY, "2026-01-04", "2025-12-29 to 2026-01-04"),
        (Calendar("daily", 3, 1), "2026-01-04", "2026-01-01 to 2026-01-03"),
    ],
)
def test_a_night_measures_the_latest_period_that_has_ended(calendar, night, period):
    assert str(calendar.period(calendar.day_of(date.fromisoformat(night)))) == period


def test_periods_are_counted_and_named_in_their_own_unit():
    span = MONTHLY.last_steps(date(2026, 2, 10), 3)
    assert span == Period(date(2025, 12, 1), date(2026, 2, 28))
    assert MONTHLY.when(*MONTHLY.ends(span)[:2]) == "in December 2025 and January 2026"
    assert len(WEEKLY.ends(span)) == 12
    assert WEEKLY.when(date(2026, 1, 1)) == "in the week to 2026-01-04"
