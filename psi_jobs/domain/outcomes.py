"""What became of the cases in each band of the score, and what that says of the score."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from psi_jobs.domain.bins import Cells
from psi_jobs.domain.periods import Cadence, Period
from psi_jobs.domain.usual import LearntFrom

UNDATED = date.min  # the one day of a baseline that has no dates


class OutcomeCounts(NamedTuple):
    """The score's cells on one day or several, for each outcome."""

    yes: Cells
    no: Cells
    unknown: Cells  # not investigated
    unreadable: int = 0  # those of `unknown` that held something other than NULL

    @property
    def investigated(self) -> int:
        return sum(self.yes) + sum(self.no)

    @property
    def cases(self) -> int:
        return self.investigated + sum(self.unknown)


def add_outcomes(parts: Iterable[OutcomeCounts]) -> OutcomeCounts:
    """There must be at least one part."""
    *sides, unreadable = zip(*parts, strict=True)
    yes, no, unknown = (list(map(sum, zip(*side, strict=True))) for side in sides)
    return OutcomeCounts(yes, no, unknown, sum(unreadable))


class OutcomeDay(NamedTuple):
    """One matured day as history has it."""

    id: int
    counts: OutcomeCounts


class OutcomeBaseline(NamedTuple):
    """The outcomes that later ones are compared with. Like a baseline, they are frozen."""

    source: LearntFrom
    days: Mapping[date, OutcomeCounts]
    id: int = 0  # history gives it one


NO_OUTCOMES = OutcomeBaseline(LearntFrom.NOTHING, {})


class ScoreBand(NamedTuple):
    """The cases with some scores, and how many of them converted."""

    label: str
    cases: int
    investigated: int
    converted: int

    @property
    def conversion(self) -> float | None:
        return self.converted / self.investigated if self.investigated else None


class Performance(NamedTuple):
    """How well the score picked the cases that converted. It covers investigated cases only."""

    whole: ScoreBand
    bands: list[ScoreBand]  # the score's bins, in order
    cutoffs: list[ScoreBand]
    gini: float | None  # None without cases of both outcomes, in two bands or more
    ks: float | None

    @property
    def not_investigated(self) -> float | None:
        """The share of cases that have no outcome."""
        return 1 - self.whole.investigated / self.whole.cases if self.whole.cases else None


class Fall(NamedTuple):
    """A figure that is lower than the baseline's by more than is usual."""

    name: str
    is_share: bool
    before: float
    after: float
    floor: float  # the lowest that would have been usual


class OutcomeBasis(NamedTuple):
    """What a review rests on. With the days and the baseline that it names, it can be redone."""

    score: str
    cadence: Cadence
    significance: float | None
    day_ids: list[int]
    baseline_id: int  # of the `OutcomeBaseline`


class OutcomeReview(NamedTuple):
    """The last matured days, against the baseline's."""

    period: Period
    current: Performance
    baseline: Performance | None  # None until there are outcomes to compare with
    baseline_source: LearntFrom
    is_judged: bool  # whether any figure had enough cases on both sides
    falls: Sequence[Fall]
    basis: OutcomeBasis
