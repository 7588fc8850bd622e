"""Say what moved in a breach, and what kind of event usually does that. It is a lead, no more."""

from collections.abc import Iterator, Sequence

from psi_jobs.causes.segments import cause_among_segments
from psi_jobs.causes.shape import cause_from_shape
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.causes import LikelyCause
from psi_jobs.domain.counts import Counts
from psi_jobs.domain.results import Result


def with_likely_causes(
    baseline: Baseline, current: Counts, results: Sequence[Result]
) -> list[Result]:
    """Return the results, with a likely cause on each breach."""
    breaches = {at: result for at, result in enumerate(results) if result.verdict.status.is_breach}
    explained = list(results)
    leads = likely_causes(baseline, current, list(breaches.values()))
    for at, lead in zip(breaches, leads, strict=True):
        explained[at] = results[at]._replace(lead=lead)
    return explained


def likely_causes(
    baseline: Baseline, current: Counts, moved: Sequence[Result]
) -> Iterator[LikelyCause]:
    """Yield a cause for each of the results that have `moved`."""
    segments_that_moved: dict[str, list[str]] = {}
    for result in moved:
        if result.segment:
            segments_that_moved.setdefault(result.feature, []).append(result.segment)
    for result in moved:
        lead = cause_from_shape(baseline, current, result)
        if not result.segment:
            segments = segments_that_moved.get(result.feature, [])
            lead = cause_among_segments(baseline, current, result, segments, lead)
        yield lead
