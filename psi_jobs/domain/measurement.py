"""One model's results and problems for one period."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from psi_jobs.domain.alert_volumes import AlertVolume
from psi_jobs.domain.counts import WHOLE
from psi_jobs.domain.outcomes import OutcomeReview
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import AlertKey, Gap, Problem
from psi_jobs.domain.results import Result
from psi_jobs.domain.signals import SignalBasis

PROJECT = ""  # stands for the model's name in problems of the project as a whole


@dataclass(frozen=True)
class Measurement:
    """Everything that was found about one model in one period."""

    model: str
    period: Period
    results: Sequence[Result] = ()
    problems: Sequence[Problem] = ()
    baseline_id: int | None = None
    rows: int | None = None  # None when the model could not be counted at all
    basis: SignalBasis | None = None  # it is not read back from history, unless for an audit
    alert_volumes: Sequence[AlertVolume] = ()
    outcomes: OutcomeReview | None = None

    @property
    def day(self) -> date:
        return self.period.end

    @property
    def certain_problems(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.is_certain]

    def hides_change_in(self, feature: str, segment: str) -> bool:
        """Say whether one of its problems leaves that result unable to show a change."""
        return any(
            key.feature in ("", feature) and key.segment in (WHOLE, segment) for key in self._hiding
        )

    @cached_property
    def _hiding(self) -> list[AlertKey]:
        return [problem.key for problem in self.certain_problems if problem.policy.hides_change]

    @property
    def whole(self) -> list[Result]:
        """The results for the whole population, without those for its segments."""
        return [result for result in self.results if result.segment == WHOLE]

    @property
    def is_complete(self) -> bool:
        """Whether everything was measured. A small segment with no rows does not count."""
        return (
            bool(self.rows)
            and all(result.verdict.status.is_measured for result in self.whole)
            and all(problem.policy.gap is Gap.NONE for problem in self.certain_problems)
        )
