"""When a model's periods end, and which of them a night measures."""

from datetime import date
from typing import NamedTuple

from psi_jobs.domain.periods import DAY, Cadence, Period

_NOUNS = {"daily": "day", "weekly": "week", "monthly": "month"}
_SHORTEST_DAYS = {"weekly": 7, "monthly": 28}


class Calendar(NamedTuple):
    """A period ends on every day, on every Sunday, or on the last day of every month."""

    cadence: Cadence = "daily"
    window_days: int = 1  # only a daily model has a window
    lag_days: int = 0

    @property
    def is_daily(self) -> bool:
        return self.cadence == "daily"

    @property
    def noun(self) -> str:
        """How far apart the periods end, as in "3 weeks"."""
        return _NOUNS[self.cadence]

    @property
    def run_noun(self) -> str:
        """What one result is called, as in "7 nights"."""
        return "night" if self.is_daily else self.noun

    @property
    def preposition(self) -> str:
        return "on" if self.is_daily else "in"

    @property
    def period_days(self) -> int:
        """The length for which limits are learnt. A month counts as its shortest."""
        return _SHORTEST_DAYS.get(self.cadence, self.window_days)

    def step(self, day: date) -> Period:
        """Return the day itself, or the week or month that holds it. Steps never overlap."""
        if self.cadence == "monthly":
            return Period.month_of(day)
        if self.cadence == "weekly":
            return Period.ending(day + (6 - day.weekday()) * DAY, 7)
        return Period(day, day)

    def period(self, day: date) -> Period:
        """Return the window that ends on this day, or the week or month that holds it."""
        return Period.ending(day, self.window_days) if self.is_daily else self.step(day)

    def last_end(self, day: date) -> date:
        """Return the last day of the latest period that is over by the end of this day."""
        return self.step(day + DAY).start - DAY

    def day_of(self, night: date) -> date:
        """Return the last day that a night measures, which is earlier if the load runs behind."""
        return self.last_end(night - self.lag_days * DAY)

    def first_night(self, end: date) -> date:
        """Return the night on which the period that ends on this day falls due."""
        return end + self.lag_days * DAY

    def ends(self, span: Period) -> list[date]:
        """Return the days of the span on which a period ends."""
        return [day for day in span.days() if self.is_daily or self.step(day).end == day]

    def last_steps(self, day: date, count: int) -> Period:
        """Return so many days, weeks or months together, up to the one that holds this day."""
        start = self.step(day).start
        for _ in range(count - 1):
            start = self.step(start - DAY).start
        return Period(start, self.step(day).end)

    def name(self, day: date) -> str:
        """Such as "March 2026" or "the week to 2026-03-29". A day goes by its date."""
        end = self.step(day).end
        if self.cadence == "monthly":
            return f"{end:%B %Y}"
        return str(end) if self.is_daily else f"the week to {end}"

    def when(self, *days: date) -> str:
        """Such as "on 2026-03-31" or "in March 2026 and April 2026"."""
        return f"{self.preposition} {' and '.join(map(self.name, days))}"


DAILY = Calendar()
