"""A long table, a page at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

ROWS_A_PAGE = 50


@dataclass
class Paged[T]:
    """A table may have shrunk since a link was made, so a page past its end is its last."""

    everything: Sequence[T]
    wanted: int

    @property
    def last(self) -> int:
        return max(1, math.ceil(len(self.everything) / ROWS_A_PAGE))

    @property
    def number(self) -> int:
        return min(max(1, self.wanted), self.last)

    @property
    def before(self) -> int:
        return (self.number - 1) * ROWS_A_PAGE

    @property
    def rows(self) -> Sequence[T]:
        return self.everything[self.before : self.before + ROWS_A_PAGE]
