"""Look at the job from outside, and acknowledge its alerts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from psi_jobs.alerts.book import acknowledge_alert
from psi_jobs.alerts.records import Alert
from psi_jobs.config import limits
from psi_jobs.config.project import Project
from psi_jobs.domain.periods import last_complete_day
from psi_jobs.errors import UsageError
from psi_jobs.history import alerts, nights, outbox
from psi_jobs.history.database import open_history


class LastRun(NamedTuple):
    model: str
    night: date | None = None
    outcome: str = "never run"
    finished_at: datetime | None = None


class Undelivered(NamedTuple):
    night: date
    recipient: str
    attempts: int
    error: str | None


@dataclass
class JobHealth:
    due: date
    runs: list[LastRun]
    alerts: list[Alert]
    undelivered: list[Undelivered]

    @property
    def overdue(self) -> list[str]:
        return [run.model for run in self.runs if run.night is None or run.night < self.due]

    @property
    def is_healthy(self) -> bool:
        return not self.overdue and not any(mail.attempts for mail in self.undelivered)


def due_night(project: Project, moment: datetime) -> date:
    """The night of the last scheduled run that has had its grace period."""
    from croniter import croniter

    deadline = moment - timedelta(hours=project.overdue_hours)
    schedule = croniter(project.schedule, deadline.astimezone(ZoneInfo(project.timezone)))
    return last_complete_day(schedule.get_prev(datetime), project.timezone)


def status(project: Project, moment: datetime) -> JobHealth:
    found = JobHealth(due_night(project, moment), [LastRun(m.name) for m in project.models], [], [])
    try:
        with open_history(project, create=False) as history:
            for at, model in enumerate(project.models):
                if last := nights.latest(history, model.name):
                    found.runs[at] = LastRun(model.name, last.night, last.outcome, last.finished_at)
            found.alerts = alerts.open_alerts(history)
            found.undelivered = [
                Undelivered(row.night, row.recipient, row.attempts, row.last_error)
                for row in outbox.waiting(history)
            ]
    except UsageError:
        pass  # with no history, every model is overdue
    return found


def acknowledge(
    project: Project, numbers: Sequence[int], until: date, reason: str, actor: str
) -> list[Alert]:
    if not reason.strip():
        raise UsageError("An acknowledgement needs a reason.")
    with open_history(project, create=False) as history:
        night = nights.latest_night(history) or until
        if not 0 <= (until - night).days <= limits.ACKNOWLEDGE_DAYS:
            message = f"The end date must be from {night}, the latest night, to"
            raise UsageError(f"{message} {limits.ACKNOWLEDGE_DAYS} days after it.")

        def chosen(model: str | None = None) -> list[Alert]:
            return [alert for alert in alerts.open_alerts(history, model) if alert.id in numbers]

        found = chosen()
        if unknown := sorted(set(numbers) - {alert.id for alert in found}):
            raise UsageError(
                f"Alert {unknown[0]} is not open. `psi-jobs status` lists those that are."
            )
        acknowledged = []
        for model in sorted({alert.model for alert in found}):
            # Read again under the lock: a night may be moving these alerts right now.
            with history.model_lock(model), history.transaction():
                own = chosen(model)
                events = [acknowledge_alert(a, night, until, actor, reason.strip()) for a in own]
                alerts.save(history, own, events)
            acknowledged += own
        return acknowledged
