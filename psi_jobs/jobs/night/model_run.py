"""One model's night: choose days, count, evaluate and commit, or record why that failed."""

import logging
import traceback
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from datetime import date

from psi_jobs.alerts.records import Change, Event
from psi_jobs.checks.evidence import UndatedRows
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.periods import DAY, Period, yesterday
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import PsiError
from psi_jobs.evaluation import failed_measurement
from psi_jobs.history import alerts, baselines, days, measurements, nights
from psi_jobs.history.damage import DamagedRow
from psi_jobs.history.database import History
from psi_jobs.jobs.baseline.plan import refuse_mistyped_exclusions
from psi_jobs.jobs.baseline.versions import current_baseline
from psi_jobs.jobs.dates import refuse_overlap
from psi_jobs.jobs.night.choose import LookBack, choose_days, survey_warehouse
from psi_jobs.jobs.night.commit import commit
from psi_jobs.jobs.night.count import count_needed_days, count_undated
from psi_jobs.jobs.night.due import Due, work_due
from psi_jobs.jobs.night.evaluate import ModelRun, evaluate_plan
from psi_jobs.jobs.night.old_days import recount_as_then
from psi_jobs.jobs.night.outcomes import had_outcome_problem, with_outcomes
from psi_jobs.jobs.night.past import (
    CONTEXT_DAYS,
    EarlierNights,
    read_earlier_nights,
    read_stored_days,
)
from psi_jobs.jobs.sources import model_source
from psi_jobs.warehouse.keeper import WarehouseKeeper

log = logging.getLogger(__name__)


class TryAgain(Exception):
    """The load may be late, or the warehouse briefly away. Nothing was stored."""


def run_model(
    project: Project,
    model: Model,
    history: History,
    night: date,
    quiet: bool = False,
    can_retry: bool = False,
    keeper: WarehouseKeeper | None = None,
) -> ModelRun:
    """Measure one model's night and commit it. A failure is committed as its result.

    A `quiet` run, like one of an old date, stores results and leaves the alerts alone. If its day
    has a result, that keeps its baseline and settings.

    If the caller `can_retry`, a problem that may soon pass raises TryAgain and is not stored.
    """
    with history.model_lock(model.name):
        moves_alerts = not quiet and nights.is_current(history, night)

        def commit_or_retry(run: ModelRun) -> ModelRun:
            if can_retry and moves_alerts:
                _raise_if_transient(run)
            commit(project, model, history, night, run, moves_alerts)
            return run

        def measure(due: Due, lost_days: Collection[date] = ()) -> ModelRun:
            try:
                return _measure(
                    project, model, history, night, moves_alerts, due, keeper, lost_days
                )
            except DamagedRow as damage:
                return measure(due, [*lost_days, _give_up_day(history, model, night, damage)])

        try:
            due = work_due(project, model, history, night, moves_alerts)
            if due is Due.NOTHING:
                return commit_or_retry(ModelRun(None))
            header = measurements.header_on(history, model.name, model.day_of(night))
            if moves_alerts or not (header and header.row_count):
                return commit_or_retry(measure(due))
            with model_source(project, model, keeper) as source:
                return ModelRun(next(recount_as_then(history, source, model, [header])))
        except TryAgain:
            raise
        except Exception as error:
            problem = as_problem(error)
        return commit_or_retry(failed_run(history, model, night, problem))


def _measure(
    project: Project,
    model: Model,
    history: History,
    night: date,
    moves_alerts: bool,
    due: Due,
    keeper: WarehouseKeeper | None,
    lost_days: Collection[date],
) -> ModelRun:
    day = model.day_of(night)
    refuse_overlap(model, model.period(day))
    tonight = model.calendar.step(day).days() if due is Due.PERIOD else []
    # Seen from the day after it, a period that is done is one of the earlier ones.
    today = day if tonight else day + DAY
    # An old date measures only its own day.
    look_back = LookBack.of(project, model, today) if moves_alerts else LookBack()
    recent = look_back.days_up_to(today)
    countable = Period.ending(day, recent.length + max(model.period(day).length, CONTEXT_DAYS))
    with model_source(project, model, keeper, countable) as source:
        baseline, problems = current_baseline(project, model, history, source, day)
        stored = read_stored_days(history, model, baseline, recent)
        earlier = EarlierNights()
        if moves_alerts:
            first_recount = today - look_back.recount_days * DAY
            earlier = read_earlier_nights(history, model, night, recent, first_recount)
        survey = survey_warehouse(source, model, today, look_back, stored, earlier)
        refuse_mistyped_exclusions(project, model, survey.columns, baseline.columns)
        plan = choose_days(model, today, look_back, stored, earlier, survey)
        plan = plan if tonight else replace(plan, tonight=None)
        ends = [*plan.to_revisit, *plan.new_ends]
        counted = count_needed_days(
            source,
            model,
            stored,
            survey.columns,
            ends,
            recount={*tonight, *plan.changed},
            tonight=tonight,
            context={*plan.context, *lost_days},
        )
        recount = moves_alerts and had_outcome_problem(history, model)
        counted = with_outcomes(project, model, history, source, counted, ends, recount)
        if moves_alerts and tonight:
            rows = count_undated(source, baseline, yesterday(project.timezone))
            counted = replace(counted, undated={day: UndatedRows(rows, earlier.undated_rows)})
    return evaluate_plan(history, model, plan, counted, earlier.measured, problems)


def _give_up_day(history: History, model: Model, night: date, damage: DamagedRow) -> date:
    """A day's counts can be made again. Any other damage stops the model."""
    with history.transaction():
        day = days.supersede_damaged(history, damage.day_id) if damage.day_id else None
        if day is None:
            raise damage
        reason = f"{damage} It was set aside, and {day} is counted again."
        alerts.save(history, [], [Event(model.name, night, Change.UPKEEP, reason)])
    return day


def failed_run(history: History, model: Model, night: date, problem: Problem) -> ModelRun:
    baseline = None
    with suppress(DamagedRow):
        baseline = baselines.latest(history, model.name)
    return ModelRun(failed_measurement(model, baseline, model.day_of(night), problem))


def as_problem(error: Exception) -> Problem:
    """Turn any error into a problem. Even a fault of our own has to reach the email."""
    if isinstance(error, PsiError):
        return error.problem
    # Its text is left out, because it may quote a customer's value.
    log.error("%s%s", "".join(traceback.format_tb(error.__traceback__)), type(error).__name__)
    detail = f": {error.strerror}" if isinstance(error, OSError) else ""
    message = f"An unexpected {type(error).__name__}{detail}. See the log."
    return Problem(AlertKey(Failure.JOB_FAILED), message)


def _raise_if_transient(run: ModelRun) -> None:
    for problem in run.tonight.certain_problems if run.tonight else ():
        if problem.policy.is_transient:
            raise TryAgain(problem.message)
