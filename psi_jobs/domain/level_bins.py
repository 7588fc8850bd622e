"""Which levels of a categorical feature have bins."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from psi_jobs.domain.method import MIN_LEVEL_SHARE

MIN_ROWS = 10  # a level with fewer may be one customer's, so history does not tell it apart


@dataclass(frozen=True)
class LevelBins:
    """A level has a bin if it is common enough on either side. The rest share `other`."""

    min_share: float = MIN_LEVEL_SHARE
    min_rows: int = MIN_ROWS  # may be lower only for counts that are never stored

    @cached_property
    def share_as_ratio(self) -> tuple[int, int]:
        """Exact, so that 7 rows in 100 do reach a share of 0.07."""
        return Fraction(str(self.min_share)).as_integer_ratio()

    def rows_for_a_bin(self, rows: int) -> int:
        """Return how many of these rows a level needs to have a bin, and so to be named."""
        part, whole = self.share_as_ratio
        return max(self.min_rows, -(-rows * part // whole))


USUAL_LEVELS = LevelBins()
