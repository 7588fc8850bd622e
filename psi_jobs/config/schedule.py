"""The settings of `psi.yml` that say when and how Airflow runs the job."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from psi_jobs.config.fields import Cron, Many, Section, Zone


def _asset(name: str) -> str:
    if not (name.strip() and name.isascii() and name.isprintable()):
        raise ValueError("give the asset's name or URI as Airflow shows it, in ASCII.")
    return name.strip()


def _pool(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,250}", name):
        raise ValueError("a pool's name has only letters, digits, dots, dashes and underscores.")
    return name


# Airflow would refuse the whole DAG for a name that it does not accept.
Asset = Annotated[str, Field(max_length=1500), AfterValidator(_asset)]
Pool = Annotated[str, AfterValidator(_pool)]


class ScheduleSettings(Section):
    """When a day ends, when its night runs, and how often a task is tried."""

    timezone: Zone = Field("UTC", description="Defines a day.")
    schedule: Cron = Field("0 2 * * *", description="When psi_nightly runs, in `timezone`.")
    assets: Many[Asset] = Field(
        [], description="Airflow assets whose update starts the night. `schedule` is its deadline."
    )
    pool: Pool | None = Field(None, description="The Airflow pool for measuring the models.")
    monthly_schedule: Cron = Field("0 8 3 * *", description="When psi_monthly runs.")
    retries: int = Field(2, ge=0, le=20, description="Airflow's further tries of a model.")
    retry_minutes: float = Field(15, ge=0, le=720, description="The wait between tries.")
    task_timeout_minutes: float = Field(120, gt=0, description="Airflow's limit for one try.")
    overdue_hours: float = Field(6, gt=0, description="When `status` calls a night overdue.")

    def for_dags(self) -> dict[str, Any]:
        """Return only these settings, as plain values."""
        return self.model_dump(include=set(ScheduleSettings.model_fields))
