"""A whole night. The CLI runs it in one go. Airflow runs each model, and then finishes it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import NamedTuple

from psi_jobs.config.load import config_path, load_valid_sections
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.measurement import PROJECT, Measurement
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import ConfigError, PsiError, UsageError
from psi_jobs.history import alerts, nights, owed
from psi_jobs.history.database import History
from psi_jobs.history.nights import NightOutcome
from psi_jobs.jobs.dates import refuse_unfinished
from psi_jobs.jobs.night.commit import commit
from psi_jobs.jobs.night.evaluate import ModelRun
from psi_jobs.jobs.night.model_run import as_problem, failed_run, run_model
from psi_jobs.jobs.notify.delivery import DeliveryResult
from psi_jobs.jobs.notify.departures import take_stock, with_former_email
from psi_jobs.jobs.notify.folder import ReportsFolder
from psi_jobs.jobs.notify.nightly import notify, report_past
from psi_jobs.jobs.notify.outage import lost_nights, record_project_state, report_without_history
from psi_jobs.jobs.ownership import open_own_history
from psi_jobs.warehouse.keeper import WarehouseKeeper


class DatedProblem(NamedTuple):
    """A problem, with the model and the day that it belongs to."""

    model: str
    day: date
    problem: Problem


@dataclass
class NightSummary:
    """How a night went. It keeps no results, so that its size does not depend on the models."""

    night: date
    model_problems: list[DatedProblem] = field(default_factory=list)  # of days made up, too
    incomplete_models: int = 0
    not_due: list[str] = field(default_factory=list)  # the weekly or monthly models that rested
    project_problems: list[Problem] = field(default_factory=list)
    delivery: DeliveryResult = field(default_factory=DeliveryResult)

    def add(self, run: ModelRun) -> None:
        self.incomplete_models += run.outcome is NightOutcome.INCOMPLETE
        for measured in run.measurements:
            self.model_problems += [
                DatedProblem(measured.model, measured.day, problem)
                for problem in measured.certain_problems
            ]

    @property
    def job_problems(self) -> list[Problem]:
        """Those of the project as a whole, and of its report and mail."""
        return list(dict.fromkeys([*self.project_problems, *self.delivery.problems]))

    @property
    def problems(self) -> list[DatedProblem]:
        general = (DatedProblem(PROJECT, self.night, problem) for problem in self.job_problems)
        return [*self.model_problems, *general]

    @property
    def is_complete(self) -> bool:
        return not self.incomplete_models and not self.job_problems


def run_night(
    project: Project,
    models: Sequence[Model],
    night: date,
    on_measured: Callable[[Measurement], None] | None = None,
) -> NightSummary:
    """Run every model, then notify. `on_measured` is shown tonight's results, model by model."""
    refuse_unfinished(project, night)
    summary = NightSummary(night)

    def take(model: Model, run: ModelRun) -> None:
        summary.add(run)
        if not (run.measurements or model.calendar.is_daily):
            summary.not_due.append(model.name)
        if on_measured and run.tonight:
            on_measured(run.tonight)

    with (
        _reporting_any_failure(project, summary, quiet=False),
        open_own_history(project) as history,
    ):
        with WarehouseKeeper() as keeper:
            for model in models:
                with history.skipping_damage(f"A row of {model.name}"):
                    take(model, run_model(project, model, history, night, keeper=keeper))
        _finish(project, history, summary, expected=(), quiet=False)
    return summary


def run_one_model(
    project: Project, name: str, night: date, quiet: bool, can_retry: bool
) -> ModelRun:
    with open_own_history(project) as history:
        return run_model(project, project.model(name), history, night, quiet, can_retry)


def outcomes_so_far(project: Project, night: date) -> dict[str, NightOutcome]:
    with open_own_history(project) as history:
        return nights.outcomes_on(history, night)


def finish_night(project: Project, night: date, quiet: bool) -> NightSummary:
    """Notify, after each model has run by itself. One that left no record is reported as failed."""
    summary = NightSummary(night)
    with _reporting_any_failure(project, summary, quiet), open_own_history(project) as history:
        _finish(project, history, summary, project.models, quiet)
    return summary


def report_broken_configuration(
    path: Path | None, night: date, error: ConfigError, only_if_established: bool
) -> NightSummary:
    """Tell the readers, using whatever sections of the file still make sense.

    A project that has never run is still being set up, and its typos are nobody else's business.
    """
    settings, broken_sections = load_valid_sections(path)
    summary = NightSummary(night, project_problems=[error.problem])
    if not config_path(path).is_file():
        return summary
    try:
        refuse_unfinished(settings, night)
        if "history" in broken_sections:
            raise error
        with (
            open_own_history(settings, create=not only_if_established) as history,
            history.mail_lock(),
        ):
            if nights.is_current(history, night):
                if not settings.email:  # the mistake may be in that very section
                    settings = with_former_email(settings, history)
                record_project_state(settings, history, night, [error.problem])
                summary.delivery = notify(settings, history, night)
    except UsageError:
        pass  # the date has not ended, or there is no history yet
    except PsiError:
        if not only_if_established or ReportsFolder(settings).has_any_report():
            summary.delivery = report_without_history(settings, night, error.problem)
    return summary


@contextmanager
def _reporting_any_failure(project: Project, summary: NightSummary, quiet: bool) -> Iterator[None]:
    try:
        yield
        return
    except OSError as error:
        problem = Problem(AlertKey(Failure.HISTORY_UNREACHABLE), f"History cannot be used: {error}")
    except Exception as error:
        problem = as_problem(error)
    summary.project_problems = [problem]
    # Without history, the reports folder is the only witness of which night is the latest.
    if not quiet and not ReportsFolder(project).has_report_after(summary.night):
        summary.delivery = report_without_history(project, summary.night, problem)


def _finish(
    project: Project,
    history: History,
    summary: NightSummary,
    expected: Sequence[Model],
    quiet: bool,
) -> None:
    night = summary.night
    with history.mail_lock():
        if quiet or not nights.is_current(history, night):
            summary.delivery = report_past(project, history, night)
        else:
            for model in expected:
                _record_if_it_died(project, model, history, night)
            # Reading these first lets readers hear tonight of a damaged row among them.
            alerts.open_alerts(history)
            owed.still_owed(history)
            reported = ReportsFolder(project).nights_reported()
            summary.project_problems = [*lost_nights(history, night, reported), *history.damage]
            record_project_state(project, history, night, summary.project_problems)
            take_stock(project, history, night, last_report=max([night, *reported]))
            summary.delivery = notify(project, history, night)
    summary.delivery = summary.delivery.then(DeliveryResult(problems=history.damage))


def _record_if_it_died(project: Project, model: Model, history: History, night: date) -> None:
    with history.model_lock(model.name), history.skipping_damage(f"A row of {model.name}"):
        if model.name not in nights.outcomes_on(history, night):
            died = Problem(AlertKey(Failure.JOB_FAILED), "Its task ended without a result.")
            run = failed_run(history, model, night, died)
            commit(project, model, history, night, run, moves_alerts=True)
