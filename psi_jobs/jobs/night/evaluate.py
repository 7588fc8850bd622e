"""Step 3: evaluate each period of the plan."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from psi_jobs.config.model import Model
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.evaluation import evaluate_period
from psi_jobs.history.database import History
from psi_jobs.history.measurements import MeasurementHeader
from psi_jobs.history.nights import NightOutcome
from psi_jobs.jobs.night.as_then import measure_as_then
from psi_jobs.jobs.night.choose import DayPlan
from psi_jobs.jobs.night.count import CountedDays
from psi_jobs.phrases import plural


@dataclass(frozen=True)
class ModelRun:
    """What one night found for one model, ready to commit."""

    tonight: Measurement | None  # None on an idle day, and when no week or month is due
    caught_up: Sequence[Measurement] = ()  # the days since the last night
    revisited: Sequence[Measurement] = ()  # earlier days that had failed or have changed
    counted: CountedDays | None = None  # None if the model could not be counted

    @property
    def new_days(self) -> list[Measurement]:
        """The days that the alerts have not seen yet, oldest first."""
        return [*self.caught_up, *([self.tonight] if self.tonight else [])]

    @property
    def measurements(self) -> list[Measurement]:
        return [*self.revisited, *self.new_days]

    @property
    def undated_rows(self) -> int | None:
        """None on an idle day too, so that the next night sees the rows that came on it."""
        found = self.tonight and self.counted and self.counted.undated.get(self.tonight.day)
        return found.rows if found else None

    @property
    def outcome(self) -> NightOutcome:
        if self.tonight is None:
            return NightOutcome.IDLE
        return NightOutcome.COMPLETE if self.tonight.is_complete else NightOutcome.INCOMPLETE


def evaluate_plan(
    history: History,
    model: Model,
    plan: DayPlan,
    counted: CountedDays,
    measured: Mapping[date, MeasurementHeader],
    problems: Sequence[Problem],
) -> ModelRun:
    """`measured` has the earlier days' results. `problems` are added to the newest day's."""
    new_days = evaluate_days(model, counted, plan.new_ends)
    problems = [*problems, *([_missed_nights(model, plan.too_old)] if plan.too_old else [])]
    if problems and new_days:
        *older, newest = new_days
        new_days = [*older, replace(newest, problems=[*newest.problems, *problems])]

    def revisit(end: date) -> Measurement | None:
        header = measured.get(end)
        if not (header and header.row_count):
            return evaluate_period(model, counted.baseline, counted.observations, end)
        is_on_this_baseline = header.baseline_id == counted.baseline.id
        return measure_as_then(history, model, counted, header) if is_on_this_baseline else None

    return ModelRun(
        tonight=next((one for one in new_days if one.day == plan.tonight), None),
        caught_up=[one for one in new_days if one.day != plan.tonight],
        revisited=list(filter(None, map(revisit, plan.to_revisit))),
        counted=counted,
    )


def evaluate_days(model: Model, counted: CountedDays, ends: Iterable[date]) -> list[Measurement]:
    """Evaluate the period that ends on each day, except on idle days that have no rows."""
    found = (evaluate_period(model, counted.baseline, counted.observations, end) for end in ends)
    return [measurement for measurement in found if measurement]


def _missed_nights(model: Model, days: Sequence[date]) -> Problem:
    message = (
        f"{plural(len(days), model.calendar.noun)} went unchecked, too long ago to catch up. "
        f"Run: psi-jobs backfill --start {days[0]} --end {days[-1]}"
    )
    return Problem(AlertKey(Failure.MISSED_NIGHTS), message)
