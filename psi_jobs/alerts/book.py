"""An alert's life: new, perhaps escalated or acknowledged, and in the end resolved."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date

from psi_jobs.alerts.records import Alert, Event, State
from psi_jobs.alerts.symptoms import Symptom, cleared_by, explains_drift, symptoms_in
from psi_jobs.causes.onset import Onset
from psi_jobs.domain.causes import Pace
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.problems import DRIFT, AlertKey, drift_key

CLEAR_NIGHTS = 2  # in a row, before an alert resolves

OnsetFinder = Callable[[AlertKey, date], Onset]


def unknown_onset(key: AlertKey, day: date) -> Onset:
    return Onset(Pace.UNKNOWN, day)


class AlertBook:
    """Moves one model's alerts through one night.

    Give it the open alerts, and show it the night's measurements. Afterwards `alerts` has every
    alert that needs saving, and `events` says what happened to them.
    """

    def __init__(
        self,
        model: str,
        night: date,
        open_alerts: Sequence[Alert] = (),
        find_onset: OnsetFinder = unknown_onset,
    ) -> None:
        """`find_onset` dates a new drift alert, given the day on which it was first in breach."""
        self.model, self.night, self._find_onset = model, night, find_onset
        self.open = {alert.key: alert for alert in open_alerts}
        self.alerts = list(open_alerts)
        self.events: list[Event] = []
        for alert in open_alerts:
            if alert.changed_on < night and alert.state.asks_for_action:
                alert.state = State.ONGOING

    def observe(self, measurement: Measurement) -> None:
        """Take in the next day. Taking in the same day again changes nothing."""
        cleared = cleared_by(measurement, self.open)
        for key, alert in list(self.open.items()):
            if key not in cleared:
                alert.clear_days = []
                continue
            alert.clear_days = sorted({*alert.clear_days, measurement.day})
            if len(alert.clear_days) >= CLEAR_NIGHTS:
                first, second = alert.clear_days[-2:]
                self._close(alert, State.RESOLVED, f"Back to normal on {first} and {second}.")
        self._raise(symptoms_in(measurement), measurement)

    def observe_past_day(self, measurement: Measurement, replaced: Measurement | None) -> None:
        """Take in a day that failed or was recounted. Only what `replaced` lacked is raised."""
        known = symptoms_in(replaced) if replaced else {}
        worse = {
            key: symptom
            for key, symptom in symptoms_in(measurement).items()
            if key not in known or symptom.severity.exceeds(known[key].severity)
        }
        self._raise(worse, measurement)

    def expire_acknowledgements(self) -> None:
        for alert in self.open.values():
            if (until := alert.acknowledged_until) and until < self.night:
                self._record(alert, State.REOPENED, f"Its acknowledgement ended on {until}.")

    def supersede(self, reason: str, applies_to: Callable[[Alert], bool]) -> None:
        """Close the alerts that no longer mean anything, although nothing was mended."""
        for alert in list(filter(applies_to, self.open.values())):
            self._close(alert, State.SUPERSEDED, reason)

    def supersede_other_baselines(self, baseline_id: int, version: int) -> None:
        def is_outdated(alert: Alert) -> bool:
            scope = alert.key.kind.policy.scope
            return scope.depends_on_baseline and alert.baseline_id != baseline_id

        self.supersede(f"The baseline was replaced by version {version}.", is_outdated)

    def _raise(self, symptoms: Mapping[AlertKey, Symptom], measurement: Measurement) -> None:
        # A feature's own drift goes first, because it decides whether the others are news.
        for key in sorted(symptoms, key=explains_drift):
            is_covered = explains_drift(key) and drift_key(key.feature) in self.open
            if key in self.open:
                self._update(self.open[key], symptoms[key], measurement.day, is_covered)
            elif not is_covered:
                self._open(key, symptoms[key], measurement)

    def _open(self, key: AlertKey, symptom: Symptom, measurement: Measurement) -> None:
        find_onset = self._find_onset if key.kind is DRIFT else unknown_onset
        onset = find_onset(key, measurement.day)
        alert = Alert(
            model=self.model,
            key=key,
            severity=symptom.severity,
            peak=symptom.severity,
            message=symptom.message,
            cause=symptom.cause,
            since=onset.day,
            pace=onset.pace,
            last_seen=measurement.day,
            changed_on=self.night,
            baseline_id=measurement.baseline_id,
        )
        self.open[key] = alert
        self.alerts.append(alert)
        self._record(alert, State.NEW, symptom.message)

    def _update(self, alert: Alert, symptom: Symptom, day: date, is_covered: bool) -> None:
        escalates = symptom.severity.exceeds(alert.peak) and not is_covered
        if day >= alert.last_seen or escalates:
            alert.severity, alert.message, alert.cause = symptom
            alert.last_seen = day
        alert.since = min(alert.since, day)
        if escalates:
            alert.peak = symptom.severity
            self._record(alert, State.ESCALATED, symptom.message)

    def _close(self, alert: Alert, state: State, reason: str) -> None:
        alert.closed_on = self.night
        del self.open[alert.key]
        self._record(alert, state, reason)

    def _record(self, alert: Alert, state: State, reason: str) -> None:
        alert.state, alert.changed_on, alert.acknowledged_until = state, self.night, None
        self.events.append(Event(self.model, self.night, state, reason, alert, alert.peak))


def acknowledge_alert(alert: Alert, night: date, until: date, actor: str, reason: str) -> Event:
    alert.state, alert.acknowledged_until = State.ACKNOWLEDGED, until
    return Event(alert.model, night, State.ACKNOWLEDGED, reason, alert, alert.peak, actor, until)
