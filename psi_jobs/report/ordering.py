"""Put findings in order, and show those that belong together as one."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from psi_jobs.domain.causes import Pace
from psi_jobs.report.findings import Finding


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Keep each model's own order, and let the models take turns, the most serious first.

    Importances of different models cannot be compared, and one model must not fill the email.
    """
    by_model: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: finding.order):
        by_model[finding.alert.model].append(finding)
    places: dict[Finding, tuple[int, int]] = {}
    for of_model in by_model.values():
        # One that ranks above a critical finding goes among the critical ones.
        worst = -1
        for turn, finding in reversed(list(enumerate(of_model))):
            worst = max(worst, finding.seriousness)
            places[finding] = -worst, turn
    return sorted(places, key=places.__getitem__)


def arrange(findings: Iterable[Finding]) -> list[Finding]:
    """Sort, and fold each incident into its first finding."""
    ordered = in_order(findings)
    drifting = {
        (f.alert.model, f.alert.key.feature): f
        for f in ordered
        if f.is_drift and not f.alert.key.segment
    }
    incidents: dict[Hashable, Finding] = {}
    for finding in ordered:
        host = drifting.get((finding.alert.model, finding.alert.key.feature))
        if host and host is not finding and not finding.is_drift and finding.is_about_values:
            host.side_effects.append(finding)
        elif (first := incidents.setdefault(_incident(finding), finding)) is not finding:
            first.companions.append(finding)
    return in_order(incidents.values())


def _incident(finding: Finding) -> Hashable:
    """Return a key that findings share if they look like one event."""
    alert = finding.alert
    if not (alert.key.feature or alert.key.segment):
        return alert.key.kind, alert.message, alert.since  # one outage, seen by several models
    if finding.is_score or alert.pace is Pace.GRADUAL:
        return alert.model, alert.key
    segment = alert.key.segment if finding.is_drift else ""
    return alert.model, alert.key.kind, segment, alert.since, alert.cause
