"""The bins and segments of one feature, in the night or the month that a visitor chose."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import Problem
from psi_jobs.domain.results import Result
from psi_jobs.errors import UsageError
from psi_jobs.history import baselines, measurements, results
from psi_jobs.history.database import History
from psi_jobs.history.series import PeriodPsi
from psi_jobs.jobs.dates import parse_date, parse_month, refuse_bad_range
from psi_jobs.jobs.review.sums import feature_sums
from psi_jobs.site.withheld import Withheld


class Part(NamedTuple):
    """One result. A month has one for each baseline that it used."""

    period: Period
    baseline_version: int
    result: Result
    is_withheld: bool  # its bins and its sentence are not to be shown


@dataclass
class Working:
    """It has no parts if nothing was measured then, or if the choice has `mistakes`."""

    title: str = ""
    parts: list[Part] = field(default_factory=list)
    segments: list[Result] = field(default_factory=list)  # those of the last part, worst first
    problems: list[Problem] = field(default_factory=list)  # only a night has these
    earlier: date | None = None  # the nights on either side that have a result
    later: date | None = None
    mistakes: dict[str, str] = field(default_factory=dict)

    def add(
        self,
        withheld: Withheld,
        baseline_id: int,
        version: int,
        period: Period,
        found: Sequence[Result],
        segment: str,
    ) -> None:
        """Take one segment's result as a part, from among all those of its feature."""
        for result in found:
            if result.segment == segment:
                is_withheld = withheld.hides(baseline_id, result.feature, segment)
                self.parts.append(Part(period, version, result, is_withheld))
        shown = (r for r in found if r.segment and not withheld.hides(baseline_id, "", r.segment))
        self.segments = sorted(shown, key=lambda result: result.verdict.rank)


def chosen_working(
    project: Project,
    history: History,
    model: Model,
    feature: str,
    segment: str,
    found: Sequence[PeriodPsi],
    night: str,
    month: str,
) -> Working:
    """With neither `night` nor `month`, it is the latest of the results that were `found`."""
    ends = [one.period_end for one in found]
    try:
        day = parse_month(month).start if month else parse_date(night) if night else ends[-1]
        refuse_bad_range(Period(day, day))
    except UsageError as error:
        return Working(mistakes={"month" if month else "night": str(error)})
    if month:
        return _of_month(project, history, model, feature, segment, Period.month_of(day))
    # The day may have a result of its own, from before the model had its cadence.
    day = day if day in ends else model.period(day).end
    working = of_night(project, history, model, feature, segment, day)
    working.earlier = max((end for end in ends if end < day), default=None)
    working.later = min((end for end in ends if end > day), default=None)
    return working


def of_night(
    project: Project, history: History, model: Model, feature: str, segment: str, day: date
) -> Working:
    working = Working(str(day))
    header = measurements.header_on(history, model.name, day)
    if header and header.baseline_id:
        measured = measurements.load(history, header, results.of_features([feature]))
        version = baselines.versions(history, model.name)[header.baseline_id]
        withheld = Withheld(project, history)
        working.add(withheld, header.baseline_id, version, header.period, measured.results, segment)
        working.title = str(header.period)
        working.problems = [
            problem
            for problem in measured.certain_problems
            if problem.key.feature in ("", feature) and problem.key.segment in ("", segment)
            if not withheld.hides(header.baseline_id, problem.key.feature, problem.key.segment)
        ]
    return working


def _of_month(
    project: Project, history: History, model: Model, feature: str, segment: str, month: Period
) -> Working:
    working, withheld = Working(month.title), Withheld(project, history)
    for summed in feature_sums(history, model, feature, month):
        baseline = summed.baseline
        working.add(withheld, baseline.id, baseline.version, summed.period, summed.results, segment)
    return working
