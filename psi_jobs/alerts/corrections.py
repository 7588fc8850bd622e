"""Take back what an alert said, when the days that raised it are measured again and are calmer."""

from collections.abc import Iterable, Mapping
from datetime import date

from psi_jobs.alerts.records import Alert, Severity
from psi_jobs.alerts.symptoms import Symptom, disproved_by
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.problems import AlertKey, Scope

REMEMBERED_DAYS = 28
EARLIER = date.min  # stands for all the days before those


def remember(alert: Alert, day: date, severity: Severity) -> None:
    """Note that the alert had this severity on this day."""
    seen: dict[date, Severity] = {}
    for when, of_day in [*alert.seen.items(), (day, severity)]:
        key = when if (alert.last_seen - when).days < REMEMBERED_DAYS else EARLIER
        seen[key] = _worst([of_day, seen.get(key, of_day)])
    alert.seen = seen


def overstated(
    alerts: Iterable[Alert], measurement: Measurement, symptoms: Mapping[AlertKey, Symptom]
) -> list[Alert]:
    """Return the alerts that took the measurement's day to be worse than it now is."""
    day = measurement.day
    about_the_data = (a for a in alerts if a.key.kind.policy.scope in (Scope.ROWS, Scope.VALUES))
    had_it = {a.key: a for a in about_the_data if day in a.seen and not a.edited_on}
    gone = disproved_by(measurement, had_it.keys() - symptoms.keys()) if had_it else set()
    return [
        alert
        for key, alert in had_it.items()
        if key in gone or (key in symptoms and alert.seen[day].exceeds(symptoms[key].severity))
    ]


def restate_from_days(alert: Alert) -> None:
    """Describe the alert by the days that still stand. It must have some."""
    alert.peak = min(alert.peak, _worst(alert.seen.values()), key=lambda one: one.rank)
    last = max(alert.seen)
    if alert.last_seen > last > EARLIER:
        alert.last_seen, alert.severity = last, alert.seen[last]
        alert.message = f"It was last seen on {last}."


def _worst(severities: Iterable[Severity]) -> Severity:
    return max(severities, key=lambda severity: severity.rank)
