"""The setting `holidays`: dates, and countries whose public holidays a library knows."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date
from functools import cache
from typing import Annotated

from pydantic import AfterValidator

from psi_jobs.domain.periods import read_day

_PLACE = re.compile(r"[A-Za-z]{2,3}(-\w{1,3})?")


def _holiday(value: str) -> str:
    value = value.strip()
    if not _PLACE.fullmatch(value):
        try:
            return str(read_day(value))
        except ValueError:
            message = "is neither a country's code, such as GB or GB-SCT, nor a YYYY-MM-DD date."
            raise ValueError(f"{value!r} {message}") from None
    try:
        _public_holidays(value.upper(), 2026)
    except NotImplementedError:
        message = "Use its ISO 3166 code, such as GB, or GB-SCT for a part of it."
        raise ValueError(f"{value!r} is not a country that has known holidays. {message}") from None
    return value.upper()


Holiday = Annotated[str, AfterValidator(_holiday)]


def is_among(day: date, holidays: Iterable[str]) -> bool:
    return any(
        day in _public_holidays(entry, day.year) if entry[0].isalpha() else entry == str(day)
        for entry in holidays
    )


@cache
def _public_holidays(place: str, year: int) -> frozenset[date]:
    """A country's include those that most of its parts keep, such as Easter Monday in GB."""
    from holidays import country_holidays  # it is slow to import, and many projects need none

    country, _, part = place.partition("-")
    calendar = country_holidays(country, subdiv=part or None, years=year)
    parts = () if part else calendar.subdivisions
    kept = Counter(day for one in parts for day in country_holidays(country, one, year))
    return frozenset([*calendar, *(day for day, count in kept.items() if 2 * count > len(parts))])
