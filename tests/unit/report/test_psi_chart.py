from datetime import date

import pytest

from psi_jobs.domain.calendar import DAILY, Calendar
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.report.psi_chart import PsiChart, PsiPoint

START = date(2026, 1, 1)


def point(offset, psi, warning=0.1):
    return PsiPoint(START + offset * DAY, "stable", psi, warning, 0.25)


def test_the_scale_is_the_square_root_and_holds_the_thresholds():
    chart = PsiChart(Period(START, START + 3 * DAY), DAILY, [point(0, 0.0625)])
    assert [chart.y(psi) for psi in (0, 0.0625, 0.25)] == [100, 52, 4]


def test_a_threshold_is_drawn_as_it_was_on_each_night():
    points = [point(0, 0), point(1, 0), point(2, 0, 0.0625), point(3, 0, 0.0625)]
    chart = PsiChart(Period(START, START + 3 * DAY), DAILY, points)
    assert chart.line("warning") == "M0 39.3H50.0M50.0 52.0H100.0"
    assert chart.line("usual") == ""


def test_a_months_bar_spans_its_days():
    chart = PsiChart(Period(START, date(2026, 4, 10)), Calendar("monthly"), [point(58, 0.1)])
    assert chart.sides(date(2026, 2, 28)) == (31, 59)


@pytest.mark.parametrize("days", [1, 2, 30, 99, 100, 200, 366, 1096, 3660])
def test_there_are_dates_and_no_more_than_a_phone_can_show(days):
    chart = PsiChart(Period(START, START + (days - 1) * DAY), DAILY, [point(0, 0.1)])
    assert 1 <= len(chart.date_labels) <= 4
