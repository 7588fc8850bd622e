"""Stored alerts, and the log of events. An event not yet reported is waiting for its email."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa

from psi_jobs.alerts.book import AlertBook, OnsetFinder, earliest_to_return, unknown_onset
from psi_jobs.alerts.corrections import EARLIER
from psi_jobs.alerts.records import Alert, Change, Event, LoggedEvent, Severity, State
from psi_jobs.config import limits
from psi_jobs.domain.calendar import DAILY, Calendar
from psi_jobs.domain.causes import CAUSES_BY_NAME, Pace
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.history.codec import json_text
from psi_jobs.history.database import History, Row
from psi_jobs.history.problems import key_columns, key_from
from psi_jobs.history.tables import alerts, events, now

LARGEST_NUMBER = 2**31 - 1  # PostgreSQL refuses to compare an id with more


def open_alerts(history: History, model: str | None = None) -> list[Alert]:
    query = alerts.select().where(alerts.c.closed_on.is_(None)).order_by(alerts.c.id)
    query = query if model is None else query.where(alerts.c.model == model)
    return _alerts(history, query)


def by_number(history: History, number: int) -> Alert | None:
    if not 0 < number <= LARGEST_NUMBER:
        return None
    return next(iter(_alerts(history, alerts.select().where(alerts.c.id == number))), None)


def of_model(
    history: History, model: str, feature: str | None = None, most: int = 100
) -> list[Alert]:
    """Return a model's or a feature's latest alerts, open or closed, newest first."""
    query = alerts.select().where(alerts.c.model == model)
    if feature is not None:
        query = query.where(sa.func.lower(alerts.c.feature) == sa.func.lower(feature))
    return _alerts(history, query.order_by(alerts.c.id.desc()).limit(most))


def stored_book(
    history: History,
    model: str,
    night: date,
    find_onset: OnsetFinder = unknown_onset,
    calendar: Calendar = DAILY,
) -> AlertBook:
    """Open a model's book of alerts for one night."""
    live = _open_or_resolved_since(history, model, earliest_to_return(night, calendar))
    return AlertBook(
        model, night, live, find_onset, acknowledgements(history, night, model), calendar
    )


def _open_or_resolved_since(history: History, model: str, night: date) -> list[Alert]:
    # Two queries, as in `reported_since`.
    resolved = alerts.c.closed_on.between(night, date.max) & (alerts.c.state == str(State.RESOLVED))
    query = alerts.select().where(resolved, alerts.c.model == model).order_by(alerts.c.id)
    still_open = open_alerts(history, model)
    open_keys = {alert.key for alert in still_open}
    closed = (alert for alert in _alerts(history, query) if alert.key not in open_keys)
    return [*closed, *still_open]


def open_at(history: History, night: date) -> list[Alert]:
    """Return the alerts that had begun by that night and had not closed."""
    is_open = alerts.c.closed_on.is_(None) | (alerts.c.closed_on > night)
    query = alerts.select().where(is_open, alerts.c.since <= night, ~_between_returns(night, night))
    return _alerts(history, query.order_by(alerts.c.id))


def seen_during(history: History, model: str, period: Period) -> list[Alert]:
    overlaps = (alerts.c.since <= period.end) & (alerts.c.last_seen >= period.start)
    stands = ~_between_returns(*period) & (alerts.c.state != str(State.CORRECTED))
    query = alerts.select().where(alerts.c.model == model, overlaps, stands)
    return _alerts(history, query)


def _between_returns(first: date, last: date) -> sa.ColumnElement[bool]:
    """Match an alert that had resolved by the first night, and came back only after the last."""
    earlier = events.alias()
    its_events = (earlier.c.alert_id == alerts.c.id) & (earlier.c.night <= last)
    latest = sa.select(sa.func.max(earlier.c.id)).where(its_events).correlate(alerts)
    had_resolved = (events.c.kind == str(State.RESOLVED)) & (events.c.night <= first)
    is_latest = events.c.id == latest.scalar_subquery()
    return alerts.c.returned_on.is_not(None) & sa.exists().where(is_latest, had_resolved)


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


def events_of(history: History, number: int) -> list[LoggedEvent]:
    """Return what has happened to an alert, oldest first."""
    return logged(history, events.c.alert_id == number)


def changes_of(history: History, model: str, most: int = 100) -> list[LoggedEvent]:
    """Return the latest changes to a model's monitoring, newest first, but no routine one."""
    # `Event.is_routine` in SQL. It reads the JSON as text, so a damaged row cannot fail the query.
    no_statuses = json_text({"statuses": {}})[1:-1]
    details = sa.func.coalesce(sa.cast(events.c.details, sa.Text), no_statuses)
    is_routine = (events.c.kind == str(Change.RESTATED)) & details.contains(no_statuses)
    query = sa.select(events.c.id).where(
        events.c.model == model, events.c.alert_id.is_(None), ~is_routine
    )
    latest = [row.id for row in history.rows(query.order_by(events.c.id.desc()).limit(most))]
    return logged(history, history.is_among(events.c.id, latest))[::-1]


def reported_since(history: History, night: date) -> list[LoggedEvent]:
    """Return the events first reported on that night or later, and those still waiting."""
    # Two queries, because with OR in one SQLite reads the whole log.
    reported = logged(history, events.c.reported_on.between(night, date.max))
    return [*reported, *logged(history, events.c.reported_on.is_(None))]


def during(history: History, period: Period) -> list[LoggedEvent]:
    """Return the events of those nights, and the later restatements of those days."""
    return logged(history, events.c.night.between(*period) | events.c.day.between(*period))


def acknowledgements(history: History, night: date, model: str | None = None) -> list[LoggedEvent]:
    """Return those in force on that night. A later one on the same alert replaces an earlier."""
    given = events.c.kind == str(State.ACKNOWLEDGED)
    given = given if model is None else given & (events.c.model == model)
    # None lasts longer than the limit, so older ones need not be read.
    recent = events.c.night >= night - limits.ACKNOWLEDGE_DAYS * DAY
    latest = {event.alert.id: event for event in logged(history, given & recent) if event.alert}
    return [event for event in latest.values() if event.until and event.until >= night]


def mark_reported(
    history: History, waiting: Iterable[LoggedEvent], night: date, moment: datetime
) -> None:
    statement = events.update().where(events.c.id == sa.bindparam("event"))
    statement = statement.values(reported_on=night, reported_at=moment)
    history.run_for_each(statement, [{"event": event.id} for event in waiting])


def logged(history: History, condition: sa.ColumnElement[bool]) -> list[LoggedEvent]:
    rows = history.rows(events.select().where(condition).order_by(events.c.id))
    subjects = alerts.select().where(alerts.c.id.in_(sa.select(events.c.alert_id).where(condition)))
    by_id = {alert.id: alert for alert in (_alerts(history, subjects) if rows else ())}
    found = []
    for row in rows:
        with history.skipping_damage(f"Row {row.id} of psi_events"):
            if row.alert_id is None or row.alert_id in by_id:
                found.append(_load_event(row, by_id.get(row.alert_id)))
    return found


def _alerts(history: History, query: sa.Executable) -> list[Alert]:
    found = []
    for row in history.rows(query):
        with history.skipping_damage(f"Alert {row.id}"):
            found.append(_load_alert(row))
    return found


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
        "day": event.day,
        "details": event.details or None,
        "recorded_at": now(),
        "is_owed": True,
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
        day=row.day,
        details=dict(row.details or {}),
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
        "quiet_days": alert.quiet_days,
        "returned_on": alert.returned_on,
        "folded": alert.folded,
        "seen": alert.seen,
        "edited_on": alert.edited_on,
        "acknowledged_until": alert.acknowledged_until,
        "closed_on": alert.closed_on,
    }


def _load_alert(row: Row) -> Alert:
    seen = {date.fromisoformat(day): Severity(level) for day, level in row.seen.items()}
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
        quiet_days=list(map(date.fromisoformat, row.quiet_days)),
        returned_on=row.returned_on,
        folded={name: date.fromisoformat(day) for name, day in row.folded.items()},
        seen=seen or {EARLIER: Severity(row.peak)},
        edited_on=row.edited_on,
        acknowledged_until=row.acknowledged_until,
        closed_on=row.closed_on,
    )
