"""How many cases a score's cut-off sends to the investigators."""

from typing import NamedTuple

from psi_jobs.domain.periods import Cadence


class AlertVolume(NamedTuple):
    """The rows at or above one cut-off. A step is a day, or a weekly or monthly model's period."""

    score: str
    cutoff: float
    cadence: Cadence
    cases: int
    rows: int
    steps: int  # those that had rows
    baseline_cases: int
    baseline_rows: int
    baseline_rate: float | None  # its cases in a step, unless it is a sample from elsewhere

    @property
    def rate(self) -> float:
        """The cases in a step."""
        return self.cases / self.steps

    @property
    def share(self) -> float:
        return self.cases / self.rows

    @property
    def baseline_share(self) -> float:
        return self.baseline_cases / self.baseline_rows

    def is_like(self, other: AlertVolume) -> bool:
        """Say whether the two count the same thing, and so belong in one trend."""
        return (self.score, self.cutoff, self.cadence) == (other.score, other.cutoff, other.cadence)
