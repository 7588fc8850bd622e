"""The settings of `psi.yml` that say when and how Airflow runs the job."""

from pydantic import Field

from psi_jobs.config.fields import Cron, Section, Zone


class ScheduleSettings(Section):
    """When a day ends, when its night runs, and how often a task is tried."""

    timezone: Zone = Field("UTC", description="Defines a day.")
    schedule: Cron = Field("0 2 * * *", description="When psi_nightly runs, in `timezone`.")
    monthly_schedule: Cron = Field("0 8 3 * *", description="When psi_monthly runs.")
    retries: int = Field(2, ge=0, le=20, description="Airflow's further tries of a model.")
    retry_minutes: float = Field(15, ge=0, le=720, description="The wait between tries.")
    task_timeout_minutes: float = Field(120, gt=0, description="Airflow's limit for one try.")
    overdue_hours: float = Field(6, gt=0, description="When `status` calls a night overdue.")
