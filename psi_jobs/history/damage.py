"""What a stored row that cannot be read gives rise to."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic_core import from_json

from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError

# What reading a damaged row can raise.
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)


class DamagedRow(PsiError, ValueError):
    """History was reached, but one of its rows is not as we wrote it."""

    def __init__(self, what: str, day_id: int | None = None) -> None:
        super().__init__(Failure.HISTORY_DAMAGED, f"{what} cannot be read from history.")
        self.day_id = day_id  # if it is a day's counts, which can be counted again


@contextmanager
def reading(what: str, day_id: int | None = None) -> Iterator[None]:
    try:
        yield
    except UNREADABLE:
        raise DamagedRow(what, day_id) from None


def json_or_damaged(text: str | bytes) -> Any:
    """Give a value that fails when it is used, so that the query's other rows can still be read."""
    try:
        return from_json(text)
    except ValueError:
        return object()
