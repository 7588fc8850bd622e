"""What comparing one feature with its baseline gave."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from psi_jobs.domain.bin_table import NO_BINS, BinTable
from psi_jobs.domain.causes import LikelyCause
from psi_jobs.domain.method import Rules
from psi_jobs.domain.signals import Signal, SignalLevel


class Status(StrEnum):
    """What a feature's PSI means under its rules. The members are in order, worst first."""

    CRITICAL = "critical"
    ERROR = "error"
    NO_DATA = "no_data"
    WARNING = "warning"
    INCONCLUSIVE = "inconclusive"
    STABLE = "stable"

    @property
    def rank(self) -> int:
        """A sort key that puts the worst first."""
        return _RANKS[self]

    @property
    def is_breach(self) -> bool:
        return self in BREACHES

    @property
    def is_measured(self) -> bool:
        return self not in (Status.ERROR, Status.NO_DATA)

    @property
    def is_conclusive(self) -> bool:
        """Whether it says that the feature has moved, or that it has not."""
        return self.is_breach or self is Status.STABLE


_RANKS = {status: rank for rank, status in enumerate(Status)}
BREACHES = (Status.CRITICAL, Status.WARNING)


def worst(statuses: Iterable[Status]) -> Status | None:
    return min(statuses, key=_RANKS.__getitem__, default=None)


class Verdict(NamedTuple):
    """A PSI and its status, with the figures that they rest on."""

    status: Status
    psi: float | None = None
    bound: float | None = None  # the PSI that chance alone could reach
    baseline_rows: int = 0
    current_rows: int = 0
    note: str | None = None  # why it could not be counted, or has nothing to compare
    bins: BinTable = NO_BINS
    signal: Signal | None = None  # every breach of a night has one, though it may have no level

    @property
    def signal_level(self) -> SignalLevel | None:
        return self.signal and self.signal.level

    @property
    def raises_alert(self) -> bool:
        return self.signal is not None and self.signal.raises_alert

    @property
    def is_usual_breach(self) -> bool:
        """Whether it is over a threshold, but has not even an early signal."""
        return self.status.is_breach and not self.signal_level

    @property
    def rank(self) -> tuple[int, float]:
        """A sort key that puts the worst status first, and then the largest PSI."""
        return self.status.rank, -(self.psi or 0)


class Result(NamedTuple):
    """The verdict on one feature in one segment, for one period."""

    feature: str
    segment: str
    rules: Rules
    verdict: Verdict
    lead: LikelyCause | None = None  # only a breach or a signal has one


class ResultColumns(NamedTuple):
    """Many results as the columns of a table, without their bins."""

    model: Sequence[str]
    feature: Sequence[str]
    segment: Sequence[str]
    status: Sequence[str]
    psi: Sequence[float | None]
    baseline_rows: Sequence[int]
    current_rows: Sequence[int]
    noise_bound: Sequence[float | None]
    warning_threshold: Sequence[float]
    critical_threshold: Sequence[float]
    likely_cause: Sequence[str | None]
    message: Sequence[str]  # what moved, or else the note
    signal: Sequence[str | None]
