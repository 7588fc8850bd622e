"""The events that no reader has had yet. Each stays owed until a server takes a message with it."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from psi_jobs.alerts.records import LoggedEvent
from psi_jobs.history.alerts import logged
from psi_jobs.history.database import History
from psi_jobs.history.tables import events


def still_owed(history: History) -> list[LoggedEvent]:
    return logged(history, events.c.is_owed == sa.true())


def settle(history: History, event_ids: Collection[int]) -> None:
    if event_ids:
        chosen = history.is_among(events.c.id, list(event_ids))
        history.run(events.update().where(chosen).values(is_owed=False))


def settle_alerts(history: History, alert_ids: Collection[int]) -> None:
    """Whoever acknowledges an alert knows of it."""
    history.run(events.update().where(events.c.alert_id.in_(alert_ids)).values(is_owed=False))


def owe_again(history: History, alert_ids: Iterable[int]) -> None:
    """Make news again of the last event that raised each alert, for readers who never had it."""
    for alert_id in alert_ids:
        raised = [e for e in logged(history, events.c.alert_id == alert_id) if e.asks_for_action]
        for last in raised[-1:]:
            history.run(events.update().where(events.c.id == last.id).values(is_owed=True))
