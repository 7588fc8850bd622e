"""What the DAGs' tasks do, given Airflow's context.

Airflow parses the DAG files every half minute, so each task imports what it needs when it runs.
"""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any

from psi_jobs.config.load import load_project, load_valid_sections
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.periods import last_complete_day, last_complete_month
from psi_jobs.domain.problems import Failure, Problem
from psi_jobs.errors import ConfigError, PsiError, UsageError
from psi_jobs.jobs.dates import parse_date, parse_month, refuse_unfinished

log = logging.getLogger(__name__)
Context = Mapping[str, Any]


def dag_settings() -> RuntimeSettings:
    """Read leniently: a typo in one model must not take away the DAG, and so the email about it."""
    settings, _ = load_valid_sections()
    return settings


@contextmanager
def retrying_only_if_transient() -> Iterator[None]:
    """Spare Airflow's retries where another try would fail in the same way."""
    from airflow.sdk.exceptions import AirflowFailException

    try:
        yield
    except PsiError as error:
        if error.kind.policy.is_transient:
            raise
        raise AirflowFailException(str(error)) from None


def model_names(context: Context) -> list[str]:
    project = load_project()
    _night(project, context)  # a date that has not ended fails here, once
    return [model.name for model in project.models]


def measure(model: str, context: Context) -> None:
    from psi_jobs.jobs.night.run import run_one_model

    project, task = load_project(), context["ti"]
    night, can_retry = _night(project, context), task.try_number <= task.max_tries
    tonight = run_one_model(project, model, night, _is_backfill(context), can_retry).tonight
    if tonight is None:
        log.info("%s does not score on this day", model)
        return
    for result in tonight.whole:
        log.info("%s: %s, PSI %s", result.feature, result.verdict.status, result.verdict.psi)
    for problem in tonight.certain_problems:
        log.warning("%s", problem.message)
    if not tonight.is_complete:
        message = f"{model} was not measured in full. The causes are above."
        raise PsiError(Failure.JOB_FAILED, message)


def notify(context: Context) -> None:
    from psi_jobs.jobs.night.run import finish_night, report_broken_configuration

    try:
        project = load_project()
    except ConfigError as error:
        if _is_backfill(context):
            raise
        night = _night(dag_settings(), context)
        summary = report_broken_configuration(None, night, error, only_if_established=False)
    else:
        summary = finish_night(project, _night(project, context), _is_backfill(context))
    log.info("Report: %s. Messages sent: %d", summary.delivery.report, summary.delivery.sent)
    # Undelivered mail comes first, because another try may still get it through.
    _fail_on_first([*summary.delivery.problems, *summary.job_problems])


def send_pack(context: Context) -> None:
    from psi_jobs.jobs.review.pack import has_results, pack_channels, write_pack

    project, given = load_project(), context["params"].get("month")
    if given:
        month = parse_month(given)
    else:
        month = last_complete_month(_latest_day(project, context))
        if not has_results(project, month):
            log.info("Monitoring had not begun by %s, so there is no pack", month.end)
            return
    send = bool(pack_channels(project)) and not _is_backfill(context)
    outcome = write_pack(project, [], month, None, send)
    log.info("Pack: %s. Messages sent: %d", outcome.report, outcome.sent)
    _fail_on_first(outcome.problems)


def acknowledge(context: Context) -> None:
    from psi_jobs.jobs.review import decisions

    form, user = context["params"], context["dag_run"].triggering_user_name
    if not user:
        raise UsageError("Airflow did not say who started this run. Trigger it from its web page.")
    numbers = list(map(int, re.findall(r"\d+", form["alerts"])))
    project, until = load_project(offline=True), parse_date(form["until"])
    for alert in decisions.acknowledge(project, numbers, until, form["reason"], user):
        log.info("%s acknowledged alert %d until %s", user, alert.id, until)


def _night(settings: RuntimeSettings, context: Context) -> date:
    given = context["params"].get("date")
    night = parse_date(given) if given else _latest_day(settings, context)
    refuse_unfinished(settings, night)
    return night


def _latest_day(settings: RuntimeSettings, context: Context) -> date:
    run = context["dag_run"]
    return last_complete_day(run.logical_date or run.run_after, settings.timezone)


def _is_backfill(context: Context) -> bool:
    run_type = context["dag_run"].run_type
    return bool(getattr(run_type, "value", run_type) == "backfill")


def _fail_on_first(problems: Sequence[Problem]) -> None:
    if problems:
        raise PsiError(problems[0].key.kind, problems[0].message)
