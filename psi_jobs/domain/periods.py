"""Runs of whole days."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

DAY = timedelta(days=1)
FIRST_DAY, LAST_DAY = date(1900, 1, 1), date(2999, 12, 31)  # of those that a user may ask for
FIRST_PLAUSIBLE_DAY = date(1981, 1, 1)  # for no time, systems fill in 1900, 1970 or 1980

Cadence = Literal["daily", "weekly", "monthly"]


class Period(NamedTuple):
    """The days from `start` to `end`, both included."""

    start: date
    end: date

    @classmethod
    def ending(cls, end: date, days: int) -> Self:
        return cls(end - (days - 1) * DAY, end)

    @classmethod
    def month_of(cls, day: date) -> Self:
        start = day.replace(day=1)
        return cls(start, (start + 31 * DAY).replace(day=1) - DAY)

    @property
    def length(self) -> int:
        return (self.end - self.start).days + 1

    @property
    def is_month(self) -> bool:
        return self == Period.month_of(self.start)

    @property
    def title(self) -> str:
        return f"{self.start:%B %Y}" if self.is_month else str(self)

    @property
    def slug(self) -> str:
        """Its part of a file's name."""
        return f"{self.start:%Y-%m}" if self.is_month else f"{self.start}-to-{self.end}"

    def days(self) -> list[date]:
        return [self.start + offset * DAY for offset in range(self.length)]

    def months(self) -> list[Period]:
        """Return each calendar month that it touches, whole."""
        return [Period.month_of(day) for day in self.days() if day.day == 1 or day == self.start]

    def overlaps(self, other: Period) -> bool:
        return self.start <= other.end and other.start <= self.end

    def previous(self) -> Period:
        """Return the month before a calendar month, and otherwise as many days just before."""
        if self.is_month:
            return Period.month_of(self.start - DAY)
        return Period.ending(self.start - DAY, self.length)

    def __str__(self) -> str:
        return str(self.end) if self.length == 1 else f"{self.start} to {self.end}"


def read_day(text: str) -> date:
    """Read a date that someone typed. The ValueError's message is fit to show them."""
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(f"{text!r} is not a date. Write it as YYYY-MM-DD.") from None


def consecutive(days: Iterable[date], longest: int) -> list[Period]:
    """Cover exactly these days with periods of at most `longest` days."""
    periods: list[Period] = []
    for day in sorted(days):
        if periods and periods[-1].end + DAY == day and periods[-1].length < longest:
            periods[-1] = Period(periods[-1].start, day)
        else:
            periods.append(Period(day, day))
    return periods


def last_complete_day(moment: datetime, timezone: str) -> date:
    return moment.astimezone(ZoneInfo(timezone)).date() - DAY


def yesterday(timezone: str) -> date:
    return last_complete_day(datetime.now(UTC), timezone)


def last_complete_month(last_day: date) -> Period:
    """Return the latest calendar month that had ended by the end of that day."""
    return Period.month_of(last_day + DAY).previous()
