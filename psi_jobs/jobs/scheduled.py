"""What the DAGs' tasks do, given Airflow's context.

Airflow parses the DAG files every half minute, so each task imports what it needs when it runs.
"""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from typing import Any

from psi_jobs.config.load import load, load_valid_sections
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.periods import DAY, Period, last_complete_day
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import ConfigError, PsiError, UsageError

log = logging.getLogger(__name__)
Context = Mapping[str, Any]


def _latest_day(site: RuntimeSettings, context: Context) -> date:
    run = context["dag_run"]
    return last_complete_day(run.logical_date or run.run_after, site.timezone)


def _is_backfill(context: Context) -> bool:
    run_type = context["dag_run"].run_type
    return bool(getattr(run_type, "value", run_type) == "backfill")


@contextmanager
def failing_at_once() -> Iterator[None]:
    """Spare Airflow's retries where another try would fail in the same way."""
    from airflow.sdk.exceptions import AirflowFailException

    try:
        yield
    except PsiError as error:
        if error.kind.policy.is_transient:
            raise
        raise AirflowFailException(str(error)) from None


def _night(site: RuntimeSettings, context: Context) -> date:
    from psi_jobs.jobs.night import refuse_unfinished

    given = context["params"].get("date")
    night = date.fromisoformat(given) if given else _latest_day(site, context)
    refuse_unfinished(site, night)
    return night


def model_names(context: Context) -> list[str]:
    project = load()
    _night(project, context)
    return [model.name for model in project.models]


def measure(model: str, context: Context) -> None:
    from psi_jobs.jobs import run

    project, task = load(), context["ti"]
    can_retry = task.try_number <= task.max_tries
    work = run.measure(project, model, _night(project, context), _is_backfill(context), can_retry)
    if work.tonight is None:
        log.info("%s does not score on this day", model)
        return
    for result in work.tonight.whole:
        log.info("%s: %s, PSI %s", result.feature, result.verdict.status, result.verdict.psi)
    for problem in work.tonight.certain_problems:
        log.warning("%s", problem.message)
    if not work.is_complete:
        raise PsiError(
            Failure.JOB_FAILED, f"{model} was not measured in full. The causes are above."
        )


def finish(context: Context) -> None:
    from psi_jobs.jobs import run

    try:
        project = load()
    except ConfigError as error:
        if _is_backfill(context):
            raise
        night = _night(load_valid_sections()[0], context)
        outcome = run.report_broken_configuration(None, night, error, only_if_established=False)
    else:
        outcome = run.finish(project, _night(project, context), _is_backfill(context))
    log.info("Report: %s. Messages sent: %d", outcome.notified.report, outcome.notified.sent)
    for problem in filter(None, (*outcome.notified.problems, outcome.problem)):
        raise PsiError(problem.key.kind, problem.message)


def send_pack(context: Context) -> None:
    from psi_jobs.jobs.pack import has_results, write_pack

    project, given = load(), context["params"].get("month")
    if given:
        month = Period.month_of(date.fromisoformat(f"{given}-01"))
    else:
        month = Period.month_of(_latest_day(project, context) + DAY).previous()
        if not has_results(project, month):
            log.info("Monitoring had not begun by %s, so there is no pack", month.end)
            return
    send = project.email is not None and not _is_backfill(context)
    outcome = write_pack(project, project.models, month, None, send)
    log.info("Pack: %s. Messages sent: %d", outcome.report, outcome.sent)
    for problem in outcome.problems:
        raise PsiError(problem.key.kind, problem.message)


def acknowledge(context: Context) -> None:
    from psi_jobs.jobs import oversight

    form, user = context["params"], context["dag_run"].triggering_user_name
    if not user:
        raise UsageError("Airflow did not say who started this run. Trigger it from its web page.")
    numbers = list(map(int, re.findall(r"\d+", form["alerts"])))
    until = date.fromisoformat(form["until"])
    for alert in oversight.acknowledge(load(offline=True), numbers, until, form["reason"], user):
        log.info("%s acknowledged alert %d until %s", user, alert.id, until)
