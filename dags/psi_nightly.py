"""Measure every model's drift for one day, then send one email.

Runs by itself for the latest complete day. To run another, trigger it with `date`. A date before
the latest night, and any backfill, stores results and sends nothing. Drift does not fail the run;
something that could not be measured or delivered does.
"""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, CronTriggerTimetable, Param, TriggerRule, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

from psi_jobs.airflow import tasks

settings = tasks.dag_settings()


@task
def models() -> list[str]:
    with tasks.retrying_only_if_transient():
        return tasks.model_names(get_current_context())


@task(map_index_template="{{ model_name }}")
def measure(model: str) -> None:
    context = get_current_context()
    context["model_name"] = model  # type: ignore[typeddict-unknown-key]
    with tasks.retrying_only_if_transient():
        tasks.measure(model, context)


@task(trigger_rule=TriggerRule.ALL_DONE)
def notify() -> None:
    with tasks.retrying_only_if_transient():
        tasks.notify(get_current_context())


@task(trigger_rule=TriggerRule.ONE_FAILED, retries=0)
def fail_the_run() -> None:
    # A run takes the state of its last tasks, and notify succeeds even when a model has failed.
    raise AirflowFailException("Something was not measured or not delivered. See the failed task.")


with DAG(
    "psi_nightly",
    description="Population Stability Index of every AML model",
    doc_md=__doc__,
    schedule=CronTriggerTimetable(settings.schedule, timezone=settings.timezone),
    start_date=datetime(2000, 1, 1, tzinfo=UTC),
    catchup=False,
    is_paused_upon_creation=False,
    max_active_runs=1,
    params={
        "date": Param(
            None,
            type=["null", "string"],
            format="date",
            description="The period's last day. Empty means the latest complete day.",
        )
    },
    default_args={
        "retries": settings.retries,
        "retry_delay": timedelta(minutes=settings.retry_minutes),
        "execution_timeout": timedelta(minutes=settings.task_timeout_minutes),
    },
    tags={"psi-jobs"},
) as psi_nightly:
    names = models()
    measured = measure.expand(model=names)
    notified = notify()
    measured >> notified
    [names, measured, notified] >> fail_the_run()
