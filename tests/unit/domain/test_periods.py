from datetime import UTC, date, datetime

import pytest

from psi_jobs.domain.periods import Period, consecutive, last_complete_day, last_complete_month
from tests.support.bank import day


def test_the_period_before_a_month_is_a_month():
    assert Period.month_of(date(2028, 3, 9)).previous() == (date(2028, 2, 1), date(2028, 2, 29))
    assert Period(day(11), day(13)).previous() == (day(8), day(10))


def test_consecutive_days_are_split_at_gaps_and_at_the_limit():
    found = consecutive(map(day, [7, 1, 2, 3, 5]), longest=2)
    assert found == [(day(1), day(2)), (day(3), day(3)), (day(5), day(5)), (day(7), day(7))]


def test_the_last_complete_day_follows_the_time_zone():
    moment = datetime(2026, 2, 1, 16, tzinfo=UTC)
    assert [last_complete_day(moment, zone) for zone in ("UTC", "Asia/Tokyo")] == [day(0), day(1)]


@pytest.mark.parametrize(("last_day", "month"), [(day(0), 1), (day(27), 1), (day(28), 2)])
def test_a_month_is_complete_once_its_last_day_is(last_day, month):
    assert last_complete_month(last_day).start == date(2026, month, 1)
