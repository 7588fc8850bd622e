"""What a rating reads: the few stored rows that say something was wrong."""

from collections.abc import Mapping
from datetime import date

import sqlalchemy as sa

from psi_jobs.alerts.records import State
from psi_jobs.domain.problems import drift_key
from psi_jobs.domain.ratings import Sighting
from psi_jobs.domain.results import Status
from psi_jobs.domain.signals import SignalLevel
from psi_jobs.history import alerts, results, tables
from psi_jobs.history.database import History
from psi_jobs.history.problems import key_from


def load(history: History, days: Mapping[int, date]) -> list[Sighting]:
    """Return the signals and problems of some measurements. `days` has each one's id and day."""
    signals, problems = tables.results, tables.problems
    names = "measurement_id", "feature", "segment", "signal", "psi", "what_moved"
    query = sa.select(*(signals.c[name] for name in names)).where(results.raising_alerts())
    found = [
        Sighting(
            days[at], drift_key(name, part or ""), level == SignalLevel.CRITICAL, text or "", psi
        )
        for at, name, part, level, psi, text in history.rows(
            query.where(signals.c.measurement_id.in_(days))
        )
    ]
    query = problems.select().where(problems.c.measurement_id.in_(days), problems.c.is_certain)
    found += [
        Sighting(days[row.measurement_id], key_from(row), row.is_critical, row.message)
        for row in history.rows(query)
    ]
    return sorted(found, key=lambda one: (one.day, one.key))


def inconclusive(history: History, days: Mapping[int, date]) -> list[results.NightlyPsi]:
    only = results.of_whole_population() & results.with_status(Status.INCONCLUSIVE)
    return results.nightly_psi(history, days, only)


def acknowledged_through(history: History, model: str, day: date, given_by: date) -> set[int]:
    """Return the alerts that were acknowledged until that day or later, and had got no worse."""
    events = tables.events
    covers = (events.c.until >= day) & (events.c.night <= given_by)
    is_worse = events.c.kind == str(State.ESCALATED)
    ends_cover = is_worse & events.c.until.is_(None) & (events.c.night <= day)
    log = alerts.logged(history, (events.c.model == model) & (covers | ends_cover))
    latest = {event.alert.id: event for event in log if event.alert}
    return {alert_id for alert_id, event in latest.items() if event.until}
