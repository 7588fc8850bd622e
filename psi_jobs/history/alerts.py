"""Stored alerts, and the log of events. An event not yet reported is waiting for its email."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa

from psi_jobs.alerts.records import Alert, Change, Event, LoggedEvent, Severity, State
from psi_jobs.domain.causes import CAUSES_BY_NAME, Pace
from psi_jobs.domain.periods import Period
from psi_jobs.history.database import History, Row
from psi_jobs.history.problems import key_columns, key_from
from psi_jobs.history.tables import alerts, events, now


def open_alerts(history: History, model: str | None = None) -> list[Alert]:
    query = alerts.select().where(alerts.c.closed_on.is_(None)).order_by(alerts.c.id)
    query = query if model is None else query.where(alerts.c.model == model)
    return list(map(_load_alert, history.rows(query)))


def open_at(history: History, night: date) -> list[Alert]:
    """Return the alerts that had begun by that night and had not closed."""
    is_open = alerts.c.closed_on.is_(None) | (alerts.c.closed_on > night)
    query = alerts.select().where(is_open, alerts.c.since <= night).order_by(alerts.c.id)
    return list(map(_load_alert, history.rows(query)))


def seen_during(history: History, model: str, period: Period) -> list[Alert]:
    overlaps = (alerts.c.since <= period.end) & (alerts.c.last_seen >= period.start)
    return list(
        map(_load_alert, history.rows(alerts.select().where(alerts.c.model == model, overlaps)))
    )


def save(history: History, changed: Iterable[Alert], happened: Iterable[Event]) -> None:
    """Call this inside a transaction. Each alert that is new gets its number."""
    updates = []
    for alert in changed:
        if alert.id:
            updates.append(_alert_columns(alert) | {"alert": alert.id})
        else:
            alert.id = history.insert(alerts, _alert_columns(alert))
    history.run_for_each(alerts.update().where(alerts.c.id == sa.bindparam("alert")), updates)
    history.run_for_each(events.insert(), list(map(_event_columns, happened)))


def reported_since(history: History, night: date) -> list[LoggedEvent]:
    """Return the events first reported on that night or later, and those still waiting."""
    # Two queries, because with OR in one SQLite reads the whole log.
    reported = _events(history, events.c.reported_on.between(night, date.max))
    return [*reported, *_events(history, events.c.reported_on.is_(None))]


def during(history: History, period: Period) -> list[LoggedEvent]:
    return _events(history, events.c.night.between(*period))


def acknowledgements(history: History) -> dict[int, LoggedEvent]:
    """Return the acknowledgement in force for each alert that has one."""
    silenced = sa.select(alerts.c.id).where(
        alerts.c.closed_on.is_(None), alerts.c.acknowledged_until.is_not(None)
    )
    found = _events(history, events.c.alert_id.in_(silenced) & events.c.until.is_not(None))
    return {event.alert.id: event for event in found if event.alert}


def mark_reported(
    history: History, waiting: Iterable[LoggedEvent], night: date, moment: datetime
) -> None:
    statement = events.update().where(events.c.id == sa.bindparam("event"))
    statement = statement.values(reported_on=night, reported_at=moment)
    history.run_for_each(statement, [{"event": event.id} for event in waiting])


def _events(history: History, condition: sa.ColumnElement[bool]) -> list[LoggedEvent]:
    rows = history.rows(events.select().where(condition).order_by(events.c.id))
    subjects = alerts.select().where(alerts.c.id.in_(sa.select(events.c.alert_id).where(condition)))
    by_id = {row.id: _load_alert(row) for row in history.rows(subjects)}
    return [_load_event(row, by_id.get(row.alert_id)) for row in rows]


def _event_columns(event: Event) -> dict[str, Any]:
    return {
        "model": event.model,
        "night": event.night,
        "kind": str(event.kind),
        "alert_id": event.alert and event.alert.id,
        "level": event.level and str(event.level),
        "reason": event.reason,
        "actor": event.actor,
        "until": event.until,
        "recorded_at": now(),
    }


def _load_event(row: Row, alert: Alert | None) -> LoggedEvent:
    return LoggedEvent(
        model=row.model,
        night=row.night,
        kind=State(row.kind) if alert else Change(row.kind),
        reason=row.reason,
        alert=alert,
        level=row.level and Severity(row.level),
        actor=row.actor,
        until=row.until,
        id=row.id,
        recorded_at=row.recorded_at,
        reported_on=row.reported_on,
        reported_at=row.reported_at,
    )


def _alert_columns(alert: Alert) -> dict[str, Any]:
    return {
        "model": alert.model,
        **key_columns(alert.key),
        "state": str(alert.state),
        "level": str(alert.severity),
        "peak": str(alert.peak),
        "message": alert.message,
        "cause": str(alert.cause or ""),
        "pace": str(alert.pace),
        "baseline_id": alert.baseline_id,
        "since": alert.since,
        "last_seen": alert.last_seen,
        "changed_on": alert.changed_on,
        "clear_days": alert.clear_days,
        "acknowledged_until": alert.acknowledged_until,
        "closed_on": alert.closed_on,
    }


def _load_alert(row: Row) -> Alert:
    return Alert(
        id=row.id,
        model=row.model,
        key=key_from(row),
        state=State(row.state),
        severity=Severity(row.level),
        peak=Severity(row.peak),
        message=row.message,
        cause=CAUSES_BY_NAME[row.cause] if row.cause else None,
        pace=Pace(row.pace),
        baseline_id=row.baseline_id,
        since=row.since,
        last_seen=row.last_seen,
        changed_on=row.changed_on,
        clear_days=list(map(date.fromisoformat, row.clear_days)),
        acknowledged_until=row.acknowledged_until,
        closed_on=row.closed_on,
    )
