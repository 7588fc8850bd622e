"""What a measurement says about alerts: which to raise, and which it shows to have cleared."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from enum import Enum, auto
from typing import NamedTuple

from psi_jobs.alerts.records import Severity
from psi_jobs.checks import outcomes
from psi_jobs.domain.causes import Cause, LikelyCause
from psi_jobs.domain.counts import WHOLE
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.problems import DRIFT, AlertKey, Gap, Scope, drift_key
from psi_jobs.domain.results import Result, Status

APART_FACTOR = 1.5  # a segment stands apart at this many times the whole population's PSI


class Symptom(NamedTuple):
    """A signal or a problem on one day. It raises an alert, or keeps one open."""

    severity: Severity
    message: str
    cause: Cause | None = None
    is_pooled: bool = False  # it comes from the last days together
    stands_apart: bool = False  # it is in a segment that moved much further than the whole did


class Calm(Enum):
    """How a day that gave no symptom speaks for an alert's end."""

    CLEAR = auto()  # stable, or without any sign of the problem
    QUIET = auto()  # inconclusive, or over a threshold but usual


def symptoms_in(measurement: Measurement) -> dict[AlertKey, Symptom]:
    symptoms: dict[AlertKey, Symptom] = {}
    explanations: dict[AlertKey, list[str]] = defaultdict(list)
    for problem in measurement.certain_problems:
        key = problem.key
        severity = Severity.CRITICAL if problem.is_critical else Severity.PROBLEM
        symptoms[key] = Symptom(severity, problem.message)
        if problem.policy.explains_drift:
            explanations[drift_key(key.feature, key.segment)].append(problem.message)
    whole_psi = {result.feature: result.verdict.psi for result in measurement.whole}
    for result in measurement.results:
        if (signal := result.verdict.signal) and signal.raises_alert:
            key = drift_key(result.feature, result.segment)
            lead = result.lead or LikelyCause(Cause.RESHAPED, "")
            message = " ".join([lead.sentence, *explanations[key]])
            symptoms[key] = Symptom(
                Severity(str(signal.level)),
                message,
                lead.cause,
                signal.is_pooled,
                _stands_apart(result, whole_psi),
            )
    return symptoms


def _stands_apart(result: Result, whole_psi: Mapping[str, float | None]) -> bool:
    """Where the whole is near a threshold, chance alone carries some segments over it."""
    verdict, whole = result.verdict, whole_psi.get(result.feature)
    if verdict.signal is None or whole is None:
        return True
    psi = verdict.signal.psi if verdict.signal.is_pooled else verdict.psi
    return (psi or 0) > APART_FACTOR * whole + (verdict.bound or 0)


def explains_drift(key: AlertKey) -> bool:
    """Say whether this is part of the story of its feature's own drift alert, if that is open."""
    return key.kind.policy.explains_drift or (key.kind is DRIFT and key.segment != WHOLE)


def disproved_by(measurement: Measurement, keys: Collection[AlertKey]) -> set[AlertKey]:
    """Of some keys that have no symptom, return those that the measurement could have shown."""
    unsure = {
        (result.feature, result.segment)
        for result in measurement.results
        if not result.verdict.status.is_conclusive
    }
    return {key for key in calm_in(measurement, keys) if (key.feature, key.segment) not in unsure}


def calm_in(measurement: Measurement, keys: Collection[AlertKey]) -> dict[AlertKey, Calm]:
    """Of some keys that have no symptom, return those that the measurement really looked for."""
    if measurement.rows is None or not keys:
        return {}
    statuses = {(r.feature, r.segment): r.verdict.status for r in measurement.results}
    suspected = {problem.key for problem in measurement.problems}
    gaps = {problem.policy.gap for problem in measurement.problems}

    def was_looked_for(key: AlertKey) -> bool:
        is_about_values = key.kind.policy.scope is Scope.VALUES
        if is_about_values and measurement.hides_change_in(key.feature, key.segment):
            return False
        if key.kind is DRIFT:
            return statuses.get((key.feature, key.segment), Status.NO_DATA).is_measured
        if key.kind is outcomes.Kinds.FELL:
            return measurement.outcomes is not None and measurement.outcomes.is_judged
        if key.kind.policy.scope is Scope.RUN:
            return True
        if not measurement.rows or Gap.DAY in gaps or (key.segment and Gap.SEGMENTS in gaps):
            return False
        return statuses.get((key.feature, WHOLE), Status.STABLE).is_measured

    def is_clear(key: AlertKey) -> bool:
        if key.kind is DRIFT:
            return statuses[key.feature, key.segment] is Status.STABLE
        return key not in suspected

    return {key: Calm.CLEAR if is_clear(key) else Calm.QUIET for key in keys if was_looked_for(key)}
