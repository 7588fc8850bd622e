"""An alert's life: new, perhaps escalated or acknowledged, resolved, and perhaps recurring."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import date

from psi_jobs.alerts.acknowledgements import covering
from psi_jobs.alerts.corrections import overstated, remember, restate_from_days
from psi_jobs.alerts.records import Alert, Event, Severity, State
from psi_jobs.alerts.symptoms import Calm, Symptom, calm_in, explains_drift, symptoms_in
from psi_jobs.causes.onset import Onset
from psi_jobs.domain.calendar import DAILY, Calendar
from psi_jobs.domain.causes import Pace
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.periods import DAY
from psi_jobs.domain.problems import DRIFT, AlertKey, Scope, drift_key
from psi_jobs.phrases import listing, plural

CLEAR_NIGHTS = 2  # stable, and in a row: then an alert resolves, unless it is recurring
QUIET_NIGHTS = 7  # without a signal: then any alert resolves
# For so long after it resolves, an alert that comes back is the same one.
RETURN_NIGHTS, RETURN_MONTHS = 28, 4
SILENCED = "It no longer shows after an edit of the configuration."

# Dates new drift, given the day of its first signal and whether that came from pooled days.
OnsetFinder = Callable[[AlertKey, date, bool], Onset]


def unknown_onset(key: AlertKey, day: date, is_pooled: bool) -> Onset:
    return Onset(Pace.UNKNOWN, day)


def earliest_to_return(night: date, calendar: Calendar) -> date:
    """Return the first night on which an alert that comes back tonight may have resolved."""
    if calendar.cadence == "monthly":
        return calendar.last_steps(night, 1 + RETURN_MONTHS).start
    return night - RETURN_NIGHTS * DAY


class AlertBook:
    """Moves one model's alerts through one night.

    Give it the alerts that are open or lately resolved, and show it the night's measurements.
    Afterwards `alerts` has every alert that needs saving, and `events` says what happened to them.
    """

    def __init__(
        self,
        model: str,
        night: date,
        alerts: Sequence[Alert] = (),
        find_onset: OnsetFinder = unknown_onset,
        acknowledgements: Sequence[Event] = (),
        calendar: Calendar = DAILY,
    ) -> None:
        self._calendar = calendar
        self.model, self.night, self._find_onset = model, night, find_onset
        self._acknowledgements = acknowledgements
        self.open = {alert.key: alert for alert in alerts if not alert.closed_on}
        self.resolved = {alert.key: alert for alert in alerts if self._may_return(alert)}
        self.alerts = list(self.open.values())
        self.events: list[Event] = []
        self._mended: dict[AlertKey, list[date]] = defaultdict(list)
        for alert in self.alerts:
            if alert.changed_on < night and alert.state.asks_for_action:
                alert.state = State.ONGOING

    def observe(self, measurement: Measurement) -> None:
        """Take in the next day. Taking in the same day again changes nothing."""
        symptoms, day = symptoms_in(measurement), measurement.day
        self._take_back(measurement, symptoms)
        calm = calm_in(measurement, self.open.keys() - symptoms.keys())
        for key, alert in list(self.open.items()):
            is_clear = calm.get(key) is Calm.CLEAR
            alert.clear_days = sorted({*alert.clear_days, day}) if is_clear else []
            if key in symptoms:
                alert.quiet_days, alert.edited_on = [], None
            elif key in calm and alert.edited_on:
                self._close(alert, State.SUPERSEDED, SILENCED)
            elif key in calm:
                alert.quiet_days = sorted({*alert.quiet_days, day})
                self._resolve_if_over(alert)
        self._raise(symptoms, measurement)
        if measurement.rows:
            still_there = set(map(_name_under_host, symptoms))
            for alert in self.open.values():
                alert.folded = {n: first for n, first in alert.folded.items() if n in still_there}

    def observe_past_day(self, measurement: Measurement, replaced: Measurement | None) -> None:
        """Take in a day that failed or was recounted. Only what `replaced` lacked is raised."""
        known, symptoms = symptoms_in(replaced) if replaced else {}, symptoms_in(measurement)
        self._take_back(measurement, symptoms)
        for key in symptoms.keys() & self.open.keys() & self._mended.keys():
            remember(self.open[key], measurement.day, symptoms[key].severity)
        worse = {
            key: symptom
            for key, symptom in symptoms.items()
            if key not in known or symptom.severity.exceeds(known[key].severity)
        }
        self._raise(worse, measurement)

    def make_corrections(self) -> None:
        """Call this after all the night's days, as a later one may bear an alert out."""
        for key in filter(self.open.__contains__, self._mended):
            alert, days = self.open[key], listing(list(map(self._calendar.name, self._mended[key])))
            if not alert.seen:
                self._close(alert, State.CORRECTED, f"Counted again, {days} does not show it.")
                continue
            told = alert.peak
            restate_from_days(alert)
            if told.exceeds(alert.peak):
                reason = f"With {days} counted again, it is no more than a {alert.peak}."
                self.events.append(
                    Event(self.model, self.night, State.CORRECTED, reason, alert, told)
                )
        self._mended.clear()

    def note_edit(self, feature: str | None) -> None:
        """An alert that now goes quiet was not mended. With no `feature`, that holds for all."""
        for key, alert in self.open.items():
            if key.kind.policy.scope is not Scope.RUN and feature in (None, key.feature.casefold()):
                alert.edited_on = self.night

    def expire_acknowledgements(self) -> None:
        for alert in self.open.values():
            if (until := alert.acknowledged_until) and until < self.night:
                if other := covering(self._acknowledgements, alert, self.night):
                    alert.acknowledged_until = other.until
                else:
                    self._record(alert, State.REOPENED, f"Its acknowledgement ended on {until}.")

    def supersede(self, reason: str, applies_to: Callable[[Alert], bool]) -> None:
        """Close the alerts that no longer mean anything, although nothing was mended."""
        for alert in list(filter(applies_to, self.open.values())):
            self._close(alert, State.SUPERSEDED, reason)
        self.resolved = {
            key: alert for key, alert in self.resolved.items() if not applies_to(alert)
        }

    def supersede_other_baselines(self, baseline_id: int, version: int) -> None:
        def is_outdated(alert: Alert) -> bool:
            scope = alert.key.kind.policy.scope
            return scope.depends_on_baseline and alert.baseline_id != baseline_id

        self.supersede(f"The baseline was replaced by version {version}.", is_outdated)

    def _take_back(self, measurement: Measurement, symptoms: Mapping[AlertKey, Symptom]) -> None:
        for alert in overstated(self.open.values(), measurement, symptoms):
            del alert.seen[measurement.day]
            self._mended[alert.key].append(measurement.day)

    def _may_return(self, alert: Alert) -> bool:
        is_recent = (alert.closed_on or date.min) >= earliest_to_return(self.night, self._calendar)
        return alert.state is State.RESOLVED and is_recent

    def _resolve_if_over(self, alert: Alert) -> None:
        calendar, clear, quiet = self._calendar, alert.clear_days, alert.quiet_days
        # A failed job that has been put right must not stay open for two more months.
        one_is_enough = not calendar.is_daily and alert.key.kind.policy.scope is not Scope.VALUES
        if (one_is_enough and clear) or (len(clear) >= CLEAR_NIGHTS and not alert.returned_on):
            self._close(alert, State.RESOLVED, f"Back to normal {calendar.when(*clear[-2:])}.")
        elif len(quiet) >= QUIET_NIGHTS:
            run = f"{plural(len(quiet), calendar.run_noun)} from {quiet[0]} to {quiet[-1]}"
            self._close(alert, State.RESOLVED, f"No signal {calendar.preposition} {run}.")

    def _raise(self, symptoms: Mapping[AlertKey, Symptom], measurement: Measurement) -> None:
        # A feature's own drift goes first, because it decides whether the others are news.
        for key in sorted(symptoms, key=explains_drift):
            host = self._host_of(key, symptoms[key])
            if key in self.open:
                self._update(self.open[key], symptoms[key], measurement.day, host is not None)
            elif host:
                host.folded.setdefault(_name_under_host(key), measurement.day)
            elif key in self.resolved:
                self._reopen(self.resolved.pop(key), symptoms[key], measurement.day)
            else:
                self._open(key, symptoms[key], measurement)

    def _host_of(self, key: AlertKey, symptom: Symptom) -> Alert | None:
        """Return the alert that this symptom is only a part of, unless it is clearly worse."""
        host = self.open.get(drift_key(key.feature)) if explains_drift(key) else None
        if host is None or (symptom.stands_apart and symptom.severity.exceeds(host.peak)):
            return None
        return host if len(host.quiet_days) < CLEAR_NIGHTS else None

    def _onset(self, key: AlertKey, symptom: Symptom, day: date) -> Onset:
        its_drift = drift_key(key.feature)
        host = self.open.get(its_drift) or self.resolved.get(its_drift)
        first = host.folded.get(_name_under_host(key)) if host else None
        if first and host and (host.closed_on or self.night) == self.night:
            return Onset(Pace.UNKNOWN, first)
        find_onset = self._find_onset if key.kind is DRIFT else unknown_onset
        return find_onset(key, day, symptom.is_pooled)

    def _open(self, key: AlertKey, symptom: Symptom, measurement: Measurement) -> None:
        onset = self._onset(key, symptom, measurement.day)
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
            seen={measurement.day: symptom.severity},
        )
        self.open[key] = alert
        self.alerts.append(alert)
        self._record(alert, State.NEW, symptom.message)

    def _reopen(self, alert: Alert, symptom: Symptom, day: date) -> None:
        """Its peak starts afresh: readers heard that it ended, so must hear if it worsens again."""
        was_known_to_recur = alert.returned_on is not None
        alert.closed_on, alert.returned_on, alert.peak = None, day, symptom.severity
        alert.since = min(alert.since, day)
        _describe(alert, symptom, day)
        alert.clear_days, alert.quiet_days, alert.folded = [], [], {}
        alert.seen = {day: symptom.severity}
        self.open[alert.key] = alert
        if not any(known is alert for known in self.alerts):
            self.alerts.append(alert)
        # That it recurs is said once. After that, only a mild move in values is no news.
        is_about_values = alert.key.kind.policy.scope is Scope.VALUES
        is_old_news = was_known_to_recur and is_about_values and alert.peak is not Severity.CRITICAL
        self._record(alert, State.ONGOING if is_old_news else State.RECURRING, symptom.message)

    def _update(self, alert: Alert, symptom: Symptom, day: date, has_host: bool) -> None:
        escalates = symptom.severity.exceeds(alert.peak) and not has_host
        if day >= alert.last_seen or escalates:
            _describe(alert, symptom, day)
        alert.since = min(alert.since, day)
        remember(alert, day, symptom.severity)
        if escalates:
            alert.peak = symptom.severity
            self._record(alert, State.ESCALATED, symptom.message)

    def _close(self, alert: Alert, state: State, reason: str) -> None:
        alert.closed_on = self.night
        del self.open[alert.key]
        if state is State.RESOLVED:
            self.resolved[alert.key] = alert
        self._record(alert, state, reason)

    def _record(self, alert: Alert, state: State, reason: str) -> None:
        """An event that an acknowledgement covers is logged with its end date, and is no news."""
        cover = covering(self._acknowledgements, alert, self.night) if not alert.closed_on else None
        until = cover.until if cover else None
        alert.state = State.ACKNOWLEDGED if until else state
        alert.changed_on, alert.acknowledged_until = self.night, until
        self.events.append(
            Event(self.model, self.night, state, reason, alert, alert.peak, until=until)
        )


def _describe(alert: Alert, symptom: Symptom, day: date) -> None:
    alert.severity, alert.message, alert.cause = symptom.severity, symptom.message, symptom.cause
    alert.last_seen = day


def _name_under_host(key: AlertKey) -> str:
    return f"{key.kind} {key.feature} {key.segment}"
