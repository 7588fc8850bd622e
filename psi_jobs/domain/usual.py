"""What was learnt about how much a model's days differ when nothing is wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from psi_jobs.domain.counts import FeatureCounts

LEAST_DAYS = 7  # with fewer, nothing is learnt

Band = tuple[float, float]  # from the lowest ordinary share to the highest


class LearntFrom(StrEnum):
    """Whose days the limits come from."""

    BASELINE = "baseline"
    NIGHTS = "nights"  # the first that were measured, as the baseline has too few days
    NOTHING = "nothing"


class UsualPsi(NamedTuple):
    """The limits of one feature in one segment. A limit of 0 leaves only the noise bound."""

    days: int = 0  # how many days with rows they were learnt from
    day: float = 0.0
    period: float = 0.0  # the same as `day`, unless the model has a window
    week: float = 0.0
    # Each bin's largest share on an ordinary day. Levels go by their fingerprints.
    peaks: Sequence[float] | Mapping[str, float] = ()
    set_aside: Sequence[date] = ()  # the days that were far from ordinary


class UsualShare(NamedTuple):
    """Where a watched share, such as that beyond a cut-off, lies on ordinary days."""

    day: Band
    period: Band
    week: Band


NOTHING_LEARNT = UsualPsi()


@dataclass(frozen=True)
class Usual:
    """All the limits of one baseline, for one length of period."""

    source: LearntFrom = LearntFrom.NOTHING
    window_days: int = 1
    psi: Mapping[str, Mapping[str, UsualPsi]] = field(default_factory=dict)  # by segment, feature
    # The counts of the baseline's days that were set aside, by segment and feature.
    aside: Mapping[str, Mapping[str, FeatureCounts]] = field(default_factory=dict)
    shares: Mapping[str, Mapping[str, UsualShare]] = field(default_factory=dict)  # by feature
    # The weekdays, from 0 for Monday, on which a segment is often without rows.
    resting: Mapping[str, Sequence[int]] = field(default_factory=dict)
    # By segment and feature, or "" for them all: each weekday's chance that its counts repeat.
    repeats: Mapping[str, Mapping[str, Sequence[float]]] = field(default_factory=dict)
    # In a log, the limits of a feature's rows beside the others', where 1 is as in the baseline.
    logged: Mapping[str, Band] = field(default_factory=dict)
    id: int | None = None  # history gives it one

    def of(self, feature: str, segment: str) -> UsualPsi:
        return self.psi.get(segment, {}).get(feature, NOTHING_LEARNT)
