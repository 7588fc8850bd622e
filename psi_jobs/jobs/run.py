"""A whole night. The CLI runs it in one go; Airflow calls `measure`, then `finish`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from psi_jobs.config.load import config_path, load_valid_sections
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.measurement import PROJECT, Measurement
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import ConfigError, PsiError, UsageError
from psi_jobs.history import nights
from psi_jobs.history.database import History, open_history
from psi_jobs.jobs.catch_up import ModelRun
from psi_jobs.jobs.delivery import DeliveryResult
from psi_jobs.jobs.night import (
    as_problem,
    commit,
    failure,
    is_current,
    refuse_unfinished,
    run_model,
)
from psi_jobs.jobs.notify import notify, report_past
from psi_jobs.jobs.outage import record_project_state, report_without_history


@dataclass
class Run:
    night: date
    models: list[ModelRun] = field(default_factory=list)
    notified: DeliveryResult = field(default_factory=DeliveryResult)
    problem: Problem | None = None  # of the project as a whole

    @property
    def measurements(self) -> list[Measurement]:
        return [work.tonight for work in self.models if work.tonight]

    @property
    def problems(self) -> list[tuple[str, date, Problem]]:
        """Each with its model and day. Those of the days made up are among them."""
        measured = (own for work in self.models for own in (*work.revisited, *work.in_order))
        general = filter(None, (self.problem, *self.notified.problems))
        return [
            *(
                (own.model, own.day, problem)
                for own in measured
                for problem in own.certain_problems
            ),
            *((PROJECT, self.night, problem) for problem in general),
        ]

    @property
    def is_complete(self) -> bool:
        measured = all(night.is_complete for night in self.models)
        return measured and not self.problem and not self.notified.problems


def run_night(project: Project, models: Sequence[Model], night: date) -> Run:
    refuse_unfinished(project, night)
    run = Run(night)
    try:
        with open_history(project) as history:
            for model in models:
                run.models.append(run_model(project, model, history, night))
                run.models[-1].ledger = None  # its counts are stored, and need not stay in memory
            run.notified = _finish(project, history, night, (), quiet=False)
    except (PsiError, OSError) as error:
        _without_history(project, run, error, quiet=False)
    return run


def measure(project: Project, name: str, night: date, quiet: bool, can_retry: bool) -> ModelRun:
    with open_history(project) as history:
        return run_model(project, project.model(name), history, night, quiet, can_retry)


def finish(project: Project, night: date, quiet: bool) -> Run:
    """A model that left no record was killed, or ran out of time, and is reported as such."""
    run = Run(night)
    try:
        with open_history(project) as history:
            run.notified = _finish(project, history, night, project.models, quiet)
    except (PsiError, OSError) as error:
        _without_history(project, run, error, quiet)
    return run


def report_broken_configuration(
    path: Path | None, night: date, error: ConfigError, only_if_established: bool
) -> Run:
    """Tell the readers, using whatever sections of the file still make sense.

    A project that has never run is still being set up, and its typos are nobody else's business.
    """
    site, broken = load_valid_sections(path)
    run = Run(night, problem=as_problem(error))
    assert run.problem
    if not config_path(path).is_file():
        return run
    try:
        refuse_unfinished(site, night)
        if "history" in broken:
            raise error
        with open_history(site, create=not only_if_established) as history, history.mail_lock():
            if is_current(history, night):
                record_project_state(site, history, night, run.problem)
                run.notified = notify(site, history, night)
    except UsageError:
        pass
    except PsiError:
        if not only_if_established or any(site.path(site.reports).glob("psi-*.html")):
            run.notified = report_without_history(site, night, run.problem)
    return run


def _without_history(project: Project, run: Run, error: Exception, quiet: bool) -> None:
    message = str(error) if isinstance(error, PsiError) else f"History cannot be used: {error}"
    run.problem = Problem(AlertKey(getattr(error, "kind", Failure.HISTORY_UNREACHABLE)), message)
    # Without history, the reports folder is the only witness of which night is the latest.
    later = (
        p
        for p in project.path(project.reports).glob("psi-2*.html")
        if p.name[4:14] > str(run.night)
    )
    if not quiet and not any(later):
        run.notified = report_without_history(project, run.night, run.problem)


def _finish(
    project: Project, history: History, night: date, expected: Sequence[Model], quiet: bool
) -> DeliveryResult:
    with history.mail_lock():
        if quiet or not is_current(history, night):
            return report_past(project, history, night)
        for model in expected:
            with history.model_lock(model.name):
                if (model.name, night) not in nights.during(history, Period(night, night)):
                    problem = Problem(
                        AlertKey(Failure.JOB_FAILED), "Its task ended without a result."
                    )
                    commit(
                        history,
                        model,
                        night,
                        ModelRun(failure(history, model, night, problem)),
                        True,
                    )
        record_project_state(project, history, night, None)
        return notify(project, history, night)
