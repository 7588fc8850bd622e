"""Say what moved in a breach, and what kind of event usually does that. It is a lead, no more."""

from collections.abc import Sequence

from psi_jobs.causes.segments import cause_among_segments
from psi_jobs.causes.shape import cause_from_shape
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import Counts
from psi_jobs.domain.results import Result


def with_likely_causes(
    baseline: Baseline, current: Counts, results: Sequence[Result]
) -> list[Result]:
    """Return the results, with a likely cause on each breach."""
    breaches = {at: result for at, result in enumerate(results) if result.verdict.status.is_breach}
    segments_in_breach: dict[str, list[str]] = {}
    for breach in breaches.values():
        if breach.segment:
            segments_in_breach.setdefault(breach.feature, []).append(breach.segment)

    explained = list(results)
    for at, breach in breaches.items():
        lead = cause_from_shape(baseline, current, breach)
        if not breach.segment:
            segments = segments_in_breach.get(breach.feature, [])
            lead = cause_among_segments(baseline, current, breach, segments, lead)
        explained[at] = breach._replace(lead=lead)
    return explained
