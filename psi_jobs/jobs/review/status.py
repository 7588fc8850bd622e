"""Look at the job from outside: has each night run, and has its news reached someone?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from psi_jobs.alerts.decisions import Decision
from psi_jobs.alerts.records import Alert, Severity
from psi_jobs.config.project import Project
from psi_jobs.domain.periods import last_complete_day
from psi_jobs.domain.problems import Problem
from psi_jobs.errors import UsageError
from psi_jobs.history import alerts, decisions, nights, outbox, owed
from psi_jobs.history.database import History
from psi_jobs.history.outbox import WaitingDelivery
from psi_jobs.jobs.ownership import open_own_history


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
    decisions: Mapping[int, list[Decision]] = field(default_factory=dict)  # by the alert's number
    undelivered: Sequence[WaitingDelivery] = ()
    unreported: Sequence[str] = ()  # the models that were measured, with no report after that
    untold: Sequence[Alert] = ()  # critical, and no message about them has reached anyone
    damage: Sequence[Problem] = ()

    @property
    def overdue(self) -> list[str]:
        return [run.model for run in self.runs if run.night is None or run.night < self.due]

    @property
    def is_healthy(self) -> bool:
        return not any((self.overdue, self.undelivered, self.unreported, self.untold, self.damage))


def due_night(project: Project, moment: datetime) -> date:
    """Return the night of the last scheduled run that has had its grace period."""
    from croniter import croniter

    deadline = moment - timedelta(hours=project.overdue_hours)
    schedule = croniter(project.schedule, deadline.astimezone(ZoneInfo(project.timezone)))
    return last_complete_day(schedule.get_prev(datetime), project.timezone)


def job_health(project: Project, moment: datetime) -> JobHealth:
    due = due_night(project, moment)
    try:
        with open_own_history(project, create=False) as history:
            return _read_health(project, history, due)
    except UsageError:  # with no history, every model is overdue
        return JobHealth(due, [LastRun(model.name) for model in project.models])


def _read_health(project: Project, history: History, due: date) -> JobHealth:
    latest = {model.name: nights.latest(history, model.name) for model in project.models}
    untold = {
        event.alert.id: event.alert
        for event in owed.still_owed(history)
        if event.alert and event.asks_for_action and event.level is Severity.CRITICAL
    }
    open_alerts = alerts.open_alerts(history)
    return JobHealth(
        due=due,
        runs=[
            LastRun(name, last.night, last.outcome, last.finished_at) if last else LastRun(name)
            for name, last in latest.items()
        ],
        alerts=open_alerts,
        decisions=decisions.on_alerts(history, (alert.id for alert in open_alerts)),
        undelivered=outbox.waiting(history),
        unreported=[name for name, last in latest.items() if last and not last.reported_at],
        untold=list(untold.values()),
        damage=history.damage,
    )
