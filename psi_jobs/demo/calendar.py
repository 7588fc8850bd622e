"""What makes one of the demo's days differ from another when nothing is wrong."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from numpy.random import Generator

from psi_jobs.domain.periods import Period

SHOCK = 0.03


class Day(NamedTuple):
    """One day of the synthetic bank."""

    date: date
    ago: int  # days before the demo's last night, so `ago <= 6` is from six days before it onwards
    is_weekend: bool
    is_payday: bool  # one of the month's last two working days
    shock: float  # a chance push on the day's figures, half of which lasts to the next day


def days_of(period: Period, last_night: date, random: Generator) -> Iterator[Day]:
    shock = 0.0
    for day in period.days():
        shock = shock / 2 + random.normal(0, SHOCK)
        working = [one for one in Period.month_of(day).days() if one.weekday() < 5]
        yield Day(day, (last_night - day).days, day not in working, day in working[-2:], shock)
