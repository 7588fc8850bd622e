"""Which levels of a categorical feature have bins."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from psi_jobs.domain.method import MIN_LEVEL_SHARE

MIN_ROWS = 10  # a level with fewer may be one customer's, so history does not tell it apart


class ListedBin(NamedTuple):
    """A bin of a bins file. Its levels are counted as one, and it is a bin however rare it is."""

    key: str  # stands for it in counts, as a level's fingerprint does
    levels: tuple[str, ...]
    takes_missing: bool = False
    takes_the_rest: bool = False  # every level that no bin lists

    @property
    def is_one_value(self) -> bool:
        return len(self.levels) == 1 and not (self.takes_missing or self.takes_the_rest)


@dataclass(frozen=True)
class LevelBins:
    """A level has a bin if it is common enough on either side. The rest share `other`."""

    min_share: float = MIN_LEVEL_SHARE
    min_rows: int = MIN_ROWS  # may be lower only for counts that are never stored
    listed: tuple[ListedBin, ...] = ()

    @cached_property
    def listed_keys(self) -> frozenset[str]:
        return frozenset(one.key for one in self.listed)

    @cached_property
    def key_of_level(self) -> dict[str | None, str]:
        """The bin of each level that is listed, and of missing values if they share one."""
        return {
            level: one.key
            for one in self.listed
            for level in ((*one.levels, None) if one.takes_missing else one.levels)
        }

    @cached_property
    def key_of_the_rest(self) -> str | None:
        return next((one.key for one in self.listed if one.takes_the_rest), None)

    @cached_property
    def share_as_ratio(self) -> tuple[int, int]:
        """Exact, so that 7 rows in 100 do reach a share of 0.07."""
        return Fraction(str(self.min_share)).as_integer_ratio()

    def rows_for_a_bin(self, rows: int) -> int:
        """Return how many of these rows a level needs to have a bin, and so to be named."""
        part, whole = self.share_as_ratio
        return max(self.min_rows, -(-rows * part // whole))


USUAL_LEVELS = LevelBins()
