import pytest

from psi_jobs.causes.onset import find_onset
from psi_jobs.domain.periods import Period
from tests.support.bank import day
from tests.support.builders import levels


def share(percent):
    return levels(a=100 * percent, b=100 * (100 - percent))


@pytest.mark.parametrize(
    ("percents", "pace", "first_day"),
    [
        ([50, 50, 50, 50, 75, 75, 75], "sudden", 5),
        ([50, 54, 58, 62, 66, 70, 74], "gradual", 7),
        ([75] * 7, "", 7),
        ([75], "", 1),
    ],
)
def test_onset(percents, pace, first_day):
    days = {day(number): share(percent) for number, percent in enumerate(percents, 1)}
    assert find_onset(None, share(50), days, Period(day(1), max(days))) == (pace, day(first_day))
