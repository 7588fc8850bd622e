"""One model's night: measure it, or record why not, and commit that with its alerts."""

import logging
import traceback
from datetime import date

from psi_jobs.alerts.book import AlertBook, unknown_onset
from psi_jobs.alerts.records import Change, Event
from psi_jobs.alerts.settings import changes, settings_of
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project, RuntimeSettings
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.periods import yesterday
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import PsiError, UsageError
from psi_jobs.evaluation import failed_measurement
from psi_jobs.history import alerts, baselines, measurements, nights
from psi_jobs.history.database import History
from psi_jobs.jobs.catch_up import ModelRun, measure_night

log = logging.getLogger(__name__)


class TryAgain(Exception):
    """The load may be late, or the warehouse briefly away. Nothing was stored."""


def refuse_unfinished(site: RuntimeSettings, day: date) -> None:
    """A date in the future would make every real night look old, and so silence it."""
    latest = yesterday(site.timezone)
    if day > latest:
        raise UsageError(f"{day} has not ended in {site.timezone}. The latest day is {latest}.")


def is_current(history: History, night: date) -> bool:
    return night >= (nights.latest_night(history) or night)


def run_model(
    project: Project,
    model: Model,
    history: History,
    night: date,
    quiet: bool = False,
    can_retry: bool = False,
) -> ModelRun:
    """A `quiet` run, like one of an old date, stores results and leaves the alerts alone."""
    with history.model_lock(model.name):
        moves_alerts = not quiet and is_current(history, night)

        def settle(work: ModelRun) -> ModelRun:
            for problem in (
                work.tonight.certain_problems if can_retry and moves_alerts and work.tonight else ()
            ):
                if problem.key.kind.policy.is_transient:
                    raise TryAgain(problem.message)
            commit(history, model, night, work, moves_alerts)
            return work

        try:
            return settle(measure_night(project, model, history, night, moves_alerts))
        except TryAgain:
            raise
        except Exception as error:
            problem = as_problem(error)
        return settle(ModelRun(failure(history, model, night, problem)))


def as_problem(error: Exception) -> Problem:
    """Even a fault of our own has to reach the email."""
    if isinstance(error, PsiError):
        return Problem(AlertKey(error.kind), str(error))
    # Its text is left out, because it may quote a customer's value.
    log.error("%s%s", "".join(traceback.format_tb(error.__traceback__)), type(error).__name__)
    detail = f": {error.strerror}" if isinstance(error, OSError) else ""
    return Problem(
        AlertKey(Failure.JOB_FAILED), f"An unexpected {type(error).__name__}{detail}. See the log."
    )


def failure(history: History, model: Model, night: date, problem: Problem) -> Measurement:
    """An `error` for each feature that the model is known to have."""
    baseline = baselines.latest(history, model.name)
    return failed_measurement(model, baseline, model.day_of(night), problem)


def commit(history: History, model: Model, night: date, work: ModelRun, moves_alerts: bool) -> None:
    with history.transaction():
        before = [
            measurements.on_day(history, model.name, m.day, with_bins=False) for m in work.revisited
        ]
        if work.ledger:
            work.ledger.store([*work.revisited, *work.in_order])
        elif work.tonight:
            measurements.add(history, work.tonight)
        if moves_alerts:
            _move_alerts(history, model, night, work, before)


def _move_alerts(
    history: History, model: Model, night: date, work: ModelRun, before: list[Measurement | None]
) -> None:
    onset = work.ledger.onset if work.ledger else unknown_onset
    book = AlertBook(model.name, night, alerts.open_alerts(history, model.name), onset)
    if work.ledger:
        book.supersede_other_baselines(work.ledger.baseline.id, work.ledger.baseline.version)
    book.supersede(
        "The feature is no longer monitored.",
        lambda alert: bool(alert.key.feature) and not model.wants(alert.key.feature),
    )
    for measurement, earlier in zip(work.revisited, before, strict=True):
        book.observe_past_day(measurement, earlier)
    for measurement in work.in_order:
        book.observe(measurement)
    book.expire_acknowledgements()

    last, settings = nights.latest(history, model.name), settings_of(model)
    for change in changes(last.settings, settings) if last else ():
        book.events.append(Event(model.name, night, Change.SETTINGS, change))
    alerts.save(history, book.alerts, book.events)
    outcome = nights.COMPLETE if work.is_complete else nights.INCOMPLETE
    day = model.day_of(night)
    nights.record(
        history, model.name, night, day, outcome if work.tonight else nights.IDLE, settings
    )
