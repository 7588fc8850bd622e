"""Say what changed when a stored result is replaced."""

from datetime import date

from psi_jobs.alerts.records import Change, Event, Severity
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.problems import drift_key
from psi_jobs.domain.results import Status
from psi_jobs.domain.signals import SignalLevel
from psi_jobs.history import measurements
from psi_jobs.history.database import History
from psi_jobs.history.measurements import MeasurementHeader
from psi_jobs.phrases import listing

NOT_MEASURED = "not measured"


def restatement(
    history: History, old: MeasurementHeader, new: Measurement, night: date, moved_alerts: bool
) -> Event:
    """If the alerts have not seen the new result, a critical signal in it makes this event news."""
    before: dict[str, Status] = {}
    was_critical: set[str] = set()
    with history.skipping_damage(f"A result of {new.model} for {new.day}"):
        loaded = measurements.load(history, old, with_bins=False)
        before, was_critical = _statuses(loaded), _critical(loaded)
    after = _statuses(new)
    statuses = {
        name: (before.get(name, NOT_MEASURED), after.get(name, NOT_MEASURED))
        for name in before | after
        if before.get(name) != after.get(name)
        and any(side[name].is_breach for side in (before, after) if name in side)
    }
    moves = [f"{name} from {was} to {now}" for name, (was, now) in statuses.items()]
    reason = f"The result of {new.day} was restated, {_why(old, new)}"
    reason += f": {listing(moves, 10)}." if moves else ". No breach came or went."
    is_news = statuses and not moved_alerts and _critical(new) - was_critical
    details = {"replaced": old.id, "statuses": statuses}
    level = Severity.CRITICAL if is_news else None
    return Event(
        new.model, night, Change.RESTATED, reason, level=level, day=new.day, details=details
    )


def _why(old: MeasurementHeader, new: Measurement) -> str:
    if old.baseline_id and old.baseline_id != new.baseline_id:
        return "against another baseline"
    if old.period != new.period:
        return "for another window"
    if old.row_count != new.rows:
        return f"on {new.rows or 0:,} rows in place of {old.row_count or 0:,}"
    return "on other values or settings"


def _statuses(measurement: Measurement) -> dict[str, Status]:
    return {drift_key(r.feature, r.segment).subject: r.verdict.status for r in measurement.results}


def _critical(measurement: Measurement) -> set[str]:
    return {
        drift_key(result.feature, result.segment).subject
        for result in measurement.results
        if result.verdict.signal_level is SignalLevel.CRITICAL
    }
