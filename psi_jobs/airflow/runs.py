"""What a task needs to know of its DAG run, and which day that run is about."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple, Self

from psi_jobs.domain.periods import DAY, last_complete_day
from psi_jobs.jobs.dates import parse_date


class Run(NamedTuple):
    """One try of a task, in a DAG run."""

    kind: str  # Airflow's run type
    due: datetime  # the schedule's time, the asset's update, or when someone asked
    logical_date: datetime | None = None
    form: Mapping[str, Any] = {}
    user: str | None = None
    is_first_try: bool = True
    can_retry: bool = False

    @classmethod
    def of(cls, context: Mapping[str, Any]) -> Self:
        run, task = context["dag_run"], context["ti"]
        return cls(
            kind=getattr(run.run_type, "value", run.run_type),
            due=run.run_after,
            logical_date=run.logical_date,
            form=context["params"],
            user=run.triggering_user_name,
            is_first_try=task.try_number == 1,
            can_retry=task.try_number <= task.max_tries,
        )

    @property
    def is_scheduled(self) -> bool:
        return self.kind == "scheduled"

    @property
    def is_backfill(self) -> bool:
        return self.kind == "backfill"

    @property
    def follows_load(self) -> bool:
        return self.kind in ("asset_triggered", "dataset_triggered")

    def night(self, timezone: str) -> date:
        """A date that someone gave is the day to measure. Otherwise it is the last that ended."""
        if given := self.form.get("date"):
            return parse_date(given)
        latest = last_complete_day(self.due, timezone)
        if self.is_scheduled or self.follows_load or self.logical_date is None:
            return latest
        logical_day = last_complete_day(self.logical_date, timezone) + DAY
        if self.is_backfill:
            return logical_day
        # Airflow reads a bare date as midnight in UTC, which west of there is the day before.
        in_utc = self.logical_date.astimezone(UTC)
        typed = in_utc.date() if in_utc.time() == time.min else logical_day
        return min(typed, latest)  # a trigger's logical date is the present, unless it is changed
