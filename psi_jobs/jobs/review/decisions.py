"""Record what a reader has decided about an alert."""

from collections.abc import Sequence
from datetime import date

from psi_jobs.alerts.acknowledgements import acknowledge_alert
from psi_jobs.alerts.records import Alert
from psi_jobs.config import limits
from psi_jobs.config.project import Project
from psi_jobs.errors import UsageError
from psi_jobs.history import alerts, nights, owed
from psi_jobs.jobs.ownership import open_own_history


def acknowledge(
    project: Project, numbers: Sequence[int], until: date, reason: str, actor: str
) -> list[Alert]:
    reason = reason.strip()
    if not reason:
        raise UsageError("An acknowledgement needs a reason.")
    with open_own_history(project, create=False) as history:
        night = nights.latest_night(history) or until
        if not 0 <= (until - night).days <= limits.ACKNOWLEDGE_DAYS:
            raise UsageError(
                f"The end date must be from {night}, the latest night, to "
                f"{limits.ACKNOWLEDGE_DAYS} days after it."
            )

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
                current = chosen(model)
                events = [acknowledge_alert(a, night, until, actor, reason) for a in current]
                owed.settle_alerts(history, [alert.id for alert in current])
                alerts.save(history, current, events)
            acknowledged += current
        return acknowledged
