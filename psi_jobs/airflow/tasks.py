"""What the DAGs' tasks do.

Airflow parses the DAG files every half minute, so each task imports what it needs when it runs.
"""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from typing import Any

from psi_jobs.airflow.runs import Run
from psi_jobs.config.load import load_project, load_valid_sections
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.periods import last_complete_day, last_complete_month
from psi_jobs.domain.problems import Failure, Problem
from psi_jobs.errors import ConfigError, PsiError, UsageError
from psi_jobs.jobs.dates import parse_date, parse_month, refuse_unfinished
from psi_jobs.phrases import listing

log = logging.getLogger(__name__)


class LeftForLater(Exception):
    """A run that followed a load came too soon. The next load or the deadline does the rest."""


def dag_settings() -> RuntimeSettings:
    """Read leniently: a typo in one model must not take away the DAG, and so the email about it."""
    settings, _ = load_valid_sections()
    return settings


@contextmanager
def as_airflow_task() -> Iterator[Run]:
    """Give the task's run. Spare Airflow's retries where another try would fail in the same way."""
    from airflow.sdk import get_current_context
    from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

    try:
        yield Run.of(get_current_context())
    except LeftForLater as reason:
        raise AirflowSkipException(str(reason)) from None
    except PsiError as error:
        if error.kind.policy.is_transient:
            raise
        raise AirflowFailException(str(error)) from None


def model_names(run: Run) -> list[str]:
    project = load_project()
    _night(project, run)  # a date that has not ended fails here, once
    return [model.name for model in project.models]


def measure(run: Run, model: str) -> None:
    from psi_jobs.history.nights import NightOutcome
    from psi_jobs.jobs.night.model_run import TryAgain
    from psi_jobs.jobs.night.run import outcomes_so_far, run_one_model

    project = load_project()
    night = _night(project, run)
    # A later try may be someone clearing the task, to have the model measured again.
    is_deadline = project.assets and run.is_scheduled and run.is_first_try
    if is_deadline and outcomes_so_far(project, night).get(model) is NightOutcome.COMPLETE:
        log.info("%s was measured for %s before the deadline", model, night)
        return
    try:
        can_retry = run.can_retry or run.follows_load
        tonight = run_one_model(project, model, night, run.is_backfill, can_retry).tonight
    except TryAgain as reason:
        if run.follows_load:
            raise LeftForLater(f"{model} is not ready for {night}: {reason}") from None
        raise
    if tonight is None:
        log.info("%s has no period due tonight", model)
        return
    for result in tonight.whole:
        log.info("%s: %s, PSI %s", result.feature, result.verdict.status, result.verdict.psi)
    for problem in tonight.certain_problems:
        log.warning("%s", problem.message)
    if not tonight.is_complete:
        message = f"{model} was not measured in full. The causes are above."
        raise PsiError(Failure.JOB_FAILED, message)


def notify(run: Run) -> None:
    from psi_jobs.jobs.night.run import finish_night, outcomes_so_far, report_broken_configuration

    try:
        project = load_project()
    except ConfigError as error:
        if run.is_backfill:
            raise
        night = _night(dag_settings(), run)
        summary = report_broken_configuration(None, night, error, only_if_established=False)
    else:
        night = _night(project, run)
        if run.follows_load:
            measured = outcomes_so_far(project, night)
            if waiting := [model.name for model in project.models if model.name not in measured]:
                raise LeftForLater(f"The night's one email waits for {listing(waiting)}.")
        summary = finish_night(project, night, run.is_backfill)
    log.info("Report: %s. Messages sent: %d", summary.delivery.report, summary.delivery.sent)
    # Undelivered mail comes first, because another try may still get it through.
    _fail_on_first([*summary.delivery.problems, *summary.job_problems])


def notify_if_stopped(context: Mapping[str, Any]) -> None:
    """Airflow skips `notify` in a run that it stops, so this reports what was not measured."""
    if context.get("reason") == "timed_out":
        with suppress(LeftForLater):
            notify(Run.of(context))


def send_pack(run: Run) -> None:
    from psi_jobs.jobs.review.pack import has_results, pack_channels, write_pack

    project, given = load_project(), run.form.get("month")
    if given:
        month = parse_month(given)
    else:
        last_day = last_complete_day(run.logical_date or run.due, project.timezone)
        month = last_complete_month(last_day)
        if not has_results(project, month):
            log.info("Monitoring had not begun by %s, so there is no pack", month.end)
            return
    send = bool(pack_channels(project)) and not run.is_backfill
    issue = not run.is_backfill and month.end <= last_complete_day(run.due, project.timezone)
    actor = run.user or "psi_monthly"
    outcome = write_pack(project, [], month, None, send, issue=issue, actor=actor)
    log.info("Pack: %s. Messages sent: %d", outcome.report, outcome.sent)
    _fail_on_first(outcome.problems)


def acknowledge(run: Run) -> None:
    from psi_jobs.alerts.decisions import Proposal
    from psi_jobs.jobs.review.decisions import decide

    form, user = run.form, run.user
    if not user:
        raise UsageError("Airflow did not say who started this run. Trigger it from its web page.")
    numbers = list(map(int, re.findall(r"\d+", form["alerts"])))
    project, until = load_project(offline=True), parse_date(form["until"])
    for decided in decide(project, numbers, Proposal(until, form["reason"]), user):
        log.info("%s acknowledged alert %d until %s", user, decided.alert.id, until)
        for sentence in decided.replacements:
            log.warning("%s", sentence)


def _night(settings: RuntimeSettings, run: Run) -> date:
    night = run.night(settings.timezone)
    refuse_unfinished(settings, night)
    return night


def _fail_on_first(problems: Sequence[Problem]) -> None:
    if problems:
        raise PsiError(problems[0].key.kind, problems[0].message)
