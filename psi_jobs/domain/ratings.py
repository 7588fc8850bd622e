"""How much of a committee's attention a model needs."""

from datetime import date
from enum import StrEnum
from typing import NamedTuple

from psi_jobs.domain.problems import AlertKey


class Rating(StrEnum):
    """A model's rating for one period. The members are in order, worst first."""

    HIGH = "high"
    NOT_MEASURED = "not measured"
    MEDIUM = "medium"
    INCOMPLETE = "incomplete"
    LOW = "low"

    @property
    def rank(self) -> int:
        return list(Rating).index(self)


class Sighting(NamedTuple):
    """One night's signal, or one of its problems."""

    day: date
    key: AlertKey
    is_critical: bool
    message: str
    psi: float | None = None
