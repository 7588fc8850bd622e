"""How many rows to expect on a day. Every mapping of rows here leaves out days that have none."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from itertools import pairwise
from statistics import median, quantiles
from typing import NamedTuple

from psi_jobs.domain.calendar import Calendar
from psi_jobs.domain.periods import Period

DailyRows = Mapping[date, int]
Place = tuple[str, int]  # a way of counting the days of a month, and a day's number in it

USUAL_WEEKS = 4
USUAL_DAYS = 7 * USUAL_WEEKS
ENOUGH_WEEKS = 3  # with this many recent weeks, the baseline's days are no longer used
DAYS_FOR_A_RHYTHM = 14  # to learn from
UNLEARNT_TOLERANCE = 2.0
# A learnt tolerance sees a change of a fifth on steady data, and a doubling on any.
LEAST_TOLERANCE, MOST_TOLERANCE = 1.15, 1.8
TOLERANCE_POWER = 2.5  # of the factor by which nine days in ten miss what was expected
PEAK_FACTOR = 1.1  # how far from its weekday a place in the month must be, to be a peak or a dip
MONTH_EDGE_DAYS = 2  # a peak this near to either end of the month need be seen only once
TREND_DAYS = 5
# For a model that is measured by the week or the month, each of which is a step.
USUAL_STEPS = 3
UNLEARNT_STEP_TOLERANCE = 1.5
LEAST_STEP_TOLERANCE = 1.2  # February can have a sixth fewer working days than March


class UsualRows(NamedTuple):
    """The rows to expect on a day, and the words for what that rests on."""

    rows: float
    basis: str


class Rhythm(NamedTuple):
    """How far a model's days stray from their weekday's rows."""

    tolerance: float
    peaks: Mapping[Place, float]  # the factor by which such a day differs from its weekday

    def factors(self, places: Sequence[Place]) -> list[float]:
        """Return each multiple of its weekday's rows that would be usual for a day."""
        return [1.0, *(self.peaks[place] for place in places if place in self.peaks)]


def usual_rows(day: date, measured: DailyRows, baseline: DailyRows) -> UsualRows | None:
    """Take the median of the days most like this one."""
    recent = {d: n for d, n in measured.items() if 0 < (day - d).days <= USUAL_DAYS}
    known = {d: n for d, n in baseline.items() if d != day} | recent
    same_weekday = sorted(d for d in known if d.weekday() == day.weekday())[-USUAL_WEEKS:]
    if len(lately := [d for d in same_weekday if d in recent]) >= ENOUGH_WEEKS:
        days, basis = lately, f"on recent {day:%A}s"
    elif len(same_weekday) >= 2:
        days, basis = same_weekday, f"on {day:%A}s"
    elif known:
        days, basis = sorted(known)[-USUAL_DAYS:], "a day"
    else:
        return None
    return UsualRows(median(known[d] for d in days), basis)


def factor_between(one: float, other: float) -> float:
    return max(one / other, other / one)


def learn_rhythm(reference: DailyRows, is_holiday: Callable[[date], bool]) -> Rhythm:
    by_weekday = _by_weekday(reference)
    ratios = {
        day: rows / median(others)
        for day, rows in reference.items()
        if (others := [n for other, n in by_weekday[day.weekday()].items() if other != day])
    }
    if len(reference) < DAYS_FOR_A_RHYTHM:
        return Rhythm(UNLEARNT_TOLERANCE, {})
    places = {day: places_in_month(day, is_holiday) for day in ratios}
    at_place: dict[Place, list[float]] = defaultdict(list)
    for day, ratio in ratios.items():
        for place in places[day]:
            at_place[place].append(ratio)
    peaks = {place: median(seen) for place, seen in at_place.items() if _is_peak(place, seen)}
    factors = Rhythm(0, peaks).factors
    misses = [min(factor_between(r, f) for f in factors(places[day])) for day, r in ratios.items()]
    tolerance = quantiles(misses, n=10, method="inclusive")[-1] ** TOLERANCE_POWER
    return Rhythm(min(max(tolerance, LEAST_TOLERANCE), MOST_TOLERANCE), peaks)


def places_in_month(day: date, is_holiday: Callable[[date], bool]) -> list[Place]:
    """Number the day in each way that a monthly peak may follow."""
    month = Period.month_of(day)
    places = [("day", day.day), ("day from the end", (month.end - day).days + 1)]
    working = [d for d in month.days() if d.weekday() < 5 and not is_holiday(d)]
    if day in working:
        at = working.index(day)
        places += [("working day", at + 1), ("working day from the end", len(working) - at)]
        # Pay that is due on a day off comes on the working day before it.
        until = working[at + 1].day if at + 1 < len(working) else day.day + 1
        places += [("working day by", number) for number in range(day.day, until)]
    return places


def shares_of_reference(
    days: Period, measured: DailyRows, reference: DailyRows
) -> dict[date, float]:
    """Return each day's rows as a multiple of those of its weekday in the reference."""
    usual = {weekday: median(rows.values()) for weekday, rows in _by_weekday(reference).items()}
    known = (day for day in days.days() if day in measured and day.weekday() in usual)
    return {day: measured[day] / usual[day.weekday()] for day in known}


def crept_to(shares: Sequence[float], tolerance: float) -> float:
    """Follow the shares, and return where they end. A jump is passed over, so it sets no trend."""
    followed = [median(shares[:TREND_DAYS])] * TREND_DAYS
    for share in shares:
        if factor_between(share, median(followed[-TREND_DAYS:])) <= tolerance:
            followed.append(share)
    return median(followed[-TREND_DAYS:])


def rows_by_step(calendar: Calendar, rows: Mapping[date, int]) -> dict[date, int]:
    """Add up each day, week or month that is known in full and has rows, under its last day."""
    steps = sorted(set(map(calendar.step, rows)))
    known = (step for step in steps if all(day in rows for day in step.days()))
    return {step.end: total for step in known if (total := sum(map(rows.__getitem__, step.days())))}


def tolerance_of_steps(baseline: Sequence[int]) -> float:
    """Go twice as far, on a log scale, as the baseline's largest change from one to the next."""
    if len(baseline) < USUAL_STEPS:
        return UNLEARNT_STEP_TOLERANCE
    largest = max(factor_between(*pair) for pair in pairwise(baseline))
    return min(max(largest**2, LEAST_STEP_TOLERANCE), MOST_TOLERANCE)


def share_of_working_days(period: Period, is_holiday: Callable[[date], bool]) -> float:
    """Return the share of the period's Mondays to Fridays that are not holidays."""
    weekdays = [day for day in period.days() if day.weekday() < 5]
    return 1 - sum(map(is_holiday, weekdays)) / len(weekdays)


def is_beyond_chance(rows: float, usual: float) -> bool:
    """Four rows against a usual nine is chance."""
    return abs(rows - usual) > 3 * math.sqrt(usual)


def _by_weekday(rows: DailyRows) -> dict[int, dict[date, int]]:
    by_weekday: dict[int, dict[date, int]] = defaultdict(dict)
    for day, count in rows.items():
        by_weekday[day.weekday()][day] = count
    return by_weekday


def _is_peak(place: Place, ratios: Sequence[float]) -> bool:
    """One large day in the middle of a month is more likely a doubled load than a rhythm."""
    agreeing = max(sum(r >= PEAK_FACTOR for r in ratios), sum(r <= 1 / PEAK_FACTOR for r in ratios))
    needed = 1 if len(ratios) == 1 and place[1] <= MONTH_EDGE_DAYS else max(2, len(ratios) // 2 + 1)
    return agreeing >= needed
