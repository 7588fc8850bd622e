"""Look at the job from outside: has each night run, and has its mail gone?"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from psi_jobs.alerts.records import Alert
from psi_jobs.config.project import Project
from psi_jobs.domain.periods import last_complete_day
from psi_jobs.errors import UsageError
from psi_jobs.history import alerts, nights, outbox
from psi_jobs.history.database import History
from psi_jobs.history.opening import open_history
from psi_jobs.history.outbox import WaitingDelivery


class LastRun(NamedTuple):
    """A model's latest night, if it has had one."""

    model: str
    night: date | None = None
    outcome: str = "never run"
    finished_at: datetime | None = None


@dataclass
class JobHealth:
    """What `psi-jobs status` shows."""

    due: date  # the latest night that should have run by now
    runs: list[LastRun]
    alerts: Sequence[Alert] = ()
    undelivered: Sequence[WaitingDelivery] = ()

    @property
    def overdue(self) -> list[str]:
        return [run.model for run in self.runs if run.night is None or run.night < self.due]

    @property
    def is_healthy(self) -> bool:
        return not self.overdue and not any(mail.attempts for mail in self.undelivered)


def due_night(project: Project, moment: datetime) -> date:
    """Return the night of the last scheduled run that has had its grace period."""
    from croniter import croniter

    deadline = moment - timedelta(hours=project.overdue_hours)
    schedule = croniter(project.schedule, deadline.astimezone(ZoneInfo(project.timezone)))
    return last_complete_day(schedule.get_prev(datetime), project.timezone)


def job_health(project: Project, moment: datetime) -> JobHealth:
    due = due_night(project, moment)
    try:
        with open_history(project, create=False) as history:
            runs = [_last_run(history, model.name) for model in project.models]
            return JobHealth(due, runs, alerts.open_alerts(history), outbox.waiting(history))
    except UsageError:  # with no history, every model is overdue
        return JobHealth(due, [LastRun(model.name) for model in project.models])


def _last_run(history: History, model: str) -> LastRun:
    last = nights.latest(history, model)
    return LastRun(model, last.night, last.outcome, last.finished_at) if last else LastRun(model)
