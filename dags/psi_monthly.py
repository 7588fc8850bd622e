"""Issue last month's monitoring pack, and mail it. To issue another, give `month`."""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, CronTriggerTimetable, Param, task

from psi_jobs.airflow import tasks

settings = tasks.dag_settings()


@task(
    retries=settings.retries,
    retry_delay=timedelta(minutes=settings.retry_minutes),
    execution_timeout=timedelta(minutes=settings.task_timeout_minutes),
)
def send_pack() -> None:
    with tasks.as_airflow_task() as run:
        tasks.send_pack(run)


with DAG(
    "psi_monthly",
    description="The monthly drift monitoring pack",
    doc_md=__doc__,
    schedule=CronTriggerTimetable(settings.monthly_schedule, timezone=settings.timezone),
    start_date=datetime(2000, 1, 1, tzinfo=UTC),
    catchup=False,
    is_paused_upon_creation=False,
    max_active_runs=1,
    params={
        "month": Param(
            None,
            type=["null", "string"],
            pattern=r"^\d{4}-\d{2}$",
            description="YYYY-MM. Empty means last month.",
        )
    },
    tags={"psi-jobs"},
) as psi_monthly:
    send_pack()
