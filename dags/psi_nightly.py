"""Measure every model's drift for one day, then send one email.

Runs by itself for the latest complete day. To run another, trigger it with `date`. A date before
the latest night, and any backfill, stores results and sends nothing. Drift does not fail the run;
something that could not be measured or delivered does.
"""

from datetime import UTC, datetime, timedelta
from functools import reduce
from operator import and_

from airflow.sdk import (
    DAG,
    Asset,
    AssetOrTimeSchedule,
    CronDataIntervalTimetable,
    Param,
    TriggerRule,
    get_current_context,
    task,
)
from airflow.sdk.exceptions import AirflowFailException

from psi_jobs.airflow import tasks

settings = tasks.dag_settings()


def schedule() -> CronDataIntervalTimetable | AssetOrTimeSchedule:
    # With this timetable a run's logical date is the day that it measures.
    deadline = CronDataIntervalTimetable(settings.schedule, settings.timezone)
    if not settings.assets:
        return deadline
    # An Asset of our own could clash with the load's definition of it, and so stop the load.
    assets = [Asset.ref(name=one) | Asset.ref(uri=one) for one in settings.assets]
    return AssetOrTimeSchedule(timetable=deadline, assets=reduce(and_, assets))


@task
def models() -> list[str]:
    with tasks.as_airflow_task() as run:
        return tasks.model_names(run)


@task(map_index_template="{{ model_name }}", pool=settings.pool or "default_pool")
def measure(model: str) -> None:
    context = get_current_context()
    context["model_name"] = model  # type: ignore[typeddict-unknown-key]
    with tasks.as_airflow_task() as run:
        tasks.measure(run, model)


@task(trigger_rule=TriggerRule.ALL_DONE)
def notify() -> None:
    with tasks.as_airflow_task() as run:
        tasks.notify(run)


@task(trigger_rule=TriggerRule.ONE_FAILED, retries=0)
def fail_the_run() -> None:
    # A run takes the state of its last tasks, and notify succeeds even when a model has failed.
    raise AirflowFailException("Something was not measured or not delivered. See the failed task.")


with DAG(
    "psi_nightly",
    description="Population Stability Index of every AML model",
    doc_md=__doc__,
    schedule=schedule(),
    # A task waits for ever for a pool that is full or absent, and so would every later night.
    dagrun_timeout=timedelta(hours=settings.overdue_hours) if settings.pool else None,
    on_failure_callback=tasks.notify_if_stopped if settings.pool else None,
    start_date=datetime(2000, 1, 1, tzinfo=UTC),
    catchup=False,
    is_paused_upon_creation=False,
    max_active_runs=1,
    params={
        "date": Param(
            None,
            type=["null", "string"],
            format="date",
            description="The period's last day. Empty means the logical date, or else yesterday.",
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
