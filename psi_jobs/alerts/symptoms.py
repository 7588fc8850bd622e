"""What a measurement says about alerts: which to raise, and which it shows to have cleared."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from psi_jobs.alerts.records import Severity
from psi_jobs.domain.causes import Cause, LikelyCause
from psi_jobs.domain.counts import WHOLE
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.problems import DRIFT, AlertKey, Gap, Scope, drift_key
from psi_jobs.domain.results import Status


class Symptom(NamedTuple):
    """A breach or a problem on one day. It raises an alert, or keeps one open."""

    severity: Severity
    message: str
    cause: Cause | None = None


def symptoms_in(measurement: Measurement) -> dict[AlertKey, Symptom]:
    symptoms: dict[AlertKey, Symptom] = {}
    explanations: dict[AlertKey, list[str]] = defaultdict(list)
    for problem in measurement.certain_problems:
        key = problem.key
        symptoms[key] = Symptom(Severity.PROBLEM, problem.message)
        if problem.policy.explains_drift:
            explanations[drift_key(key.feature, key.segment)].append(problem.message)
    for result in measurement.results:
        if result.verdict.status.is_breach:
            key = drift_key(result.feature, result.segment)
            lead = result.lead or LikelyCause(Cause.RESHAPED, "")
            message = " ".join([lead.sentence, *explanations[key]])
            symptoms[key] = Symptom(Severity(result.verdict.status), message, lead.cause)
    return symptoms


def explains_drift(key: AlertKey) -> bool:
    """Say whether this is part of the story of its feature's own drift alert, if that is open."""
    return key.kind.policy.explains_drift or (key.kind is DRIFT and key.segment != WHOLE)


def cleared_by(measurement: Measurement, keys: Collection[AlertKey]) -> set[AlertKey]:
    """Return the keys that the measurement really looked for, and found no sign of."""
    if measurement.rows is None or not keys:
        return set()
    statuses = {(r.feature, r.segment): r.verdict.status for r in measurement.results}
    suspected = {problem.key for problem in measurement.problems}
    gaps = {problem.policy.gap for problem in measurement.problems}

    def is_clear(key: AlertKey) -> bool:
        if key.kind is DRIFT:
            return statuses.get((key.feature, key.segment)) is Status.STABLE
        if key.kind.policy.scope is Scope.RUN:
            return True
        if not measurement.rows or Gap.DAY in gaps or (key.segment and Gap.SEGMENTS in gaps):
            return False
        status = statuses.get((key.feature, WHOLE))
        return status is None or status.is_measured

    return {key for key in keys if key not in suspected and is_clear(key)}
