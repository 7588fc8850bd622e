"""What an acknowledgement covers. It is an event, and outlives the alert that it was made on."""

from collections.abc import Iterable
from datetime import date

from psi_jobs.alerts.records import Alert, Event, State
from psi_jobs.domain.problems import Scope, drift_key


def acknowledge_alert(alert: Alert, night: date, until: date, actor: str, reason: str) -> Event:
    alert.state, alert.acknowledged_until = State.ACKNOWLEDGED, until
    return Event(alert.model, night, State.ACKNOWLEDGED, reason, alert, alert.peak, actor, until)


def covering(acknowledgements: Iterable[Event], alert: Alert, night: date) -> Event | None:
    """Return the acknowledgement that covers the alert for longest, if any does on that night."""
    found = [
        given
        for given in acknowledgements
        if given.until and given.until >= night
        if given.level and not alert.peak.exceeds(given.level)
        if given.alert and _includes(given.alert, alert)
    ]
    return max(found, key=lambda given: given.until or night, default=None)


def _includes(acknowledged: Alert, other: Alert) -> bool:
    """A feature's own drift includes all about its values. Any other alert is only itself."""
    scope = other.key.kind.policy.scope
    if acknowledged.model != other.model or acknowledged.state is State.SUPERSEDED:
        return False
    if scope.depends_on_baseline and acknowledged.baseline_id != other.baseline_id:
        return False
    is_its_feature = scope is Scope.VALUES and acknowledged.key == drift_key(other.key.feature)
    return is_its_feature or acknowledged.key == other.key
