"""Stored decisions on alerts. None is ever changed or removed."""

from collections.abc import Iterable
from datetime import date

from psi_jobs.alerts.decisions import Decision, Diagnosis, Proposal
from psi_jobs.history.database import History
from psi_jobs.history.tables import decisions, now


def add(history: History, alert_id: int, night: date, actor: str, proposal: Proposal) -> int:
    """Store it, and return its id."""
    who_and_when = {"alert_id": alert_id, "night": night, "actor": actor, "recorded_at": now()}
    diagnosis = proposal.diagnosis and str(proposal.diagnosis)
    return history.insert(decisions, who_and_when | proposal._asdict() | {"diagnosis": diagnosis})


def on_alerts(history: History, alert_ids: Iterable[int]) -> dict[int, list[Decision]]:
    """Return each alert's decisions, oldest first. An alert with none has an empty list."""
    found: dict[int, list[Decision]] = {alert_id: [] for alert_id in alert_ids}
    if not found:
        return found
    query = decisions.select().where(history.is_among(decisions.c.alert_id, list(found)))
    for row in history.rows(query.order_by(decisions.c.id)):
        with history.skipping_damage(f"Row {row.id} of psi_decisions"):
            fields = row._asdict()
            fields["diagnosis"] = row.diagnosis and Diagnosis(row.diagnosis)
            found[row.alert_id].append(Decision(**fields))
    return found
