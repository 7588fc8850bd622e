"""How much of a committee's attention a model needs."""

from enum import StrEnum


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
