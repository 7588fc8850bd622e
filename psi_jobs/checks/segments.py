"""Check that the period has the segments that the baseline has, and no others."""

from collections.abc import Iterator

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.counts import has_segments
from psi_jobs.domain.problems import AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.domain.signals import MONTH_DAYS
from psi_jobs.phrases import percent
from psi_jobs.stats.noise import Share, adjusted_alpha, shares_differ
from psi_jobs.stats.signals import pooled_days


class Kinds(Kind):
    """The problems that this check finds."""

    NEW = (
        "new_segment",
        Policy(
            "New segment", Scope.VALUES, "Confirm that the model is approved for this population."
        ),
    )
    VANISHED = (
        "vanished_segment",
        Policy(
            "Segment vanished",
            Scope.VALUES,
            "Check that this population is still loaded and scored.",
        ),
    )


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    baseline, current = evidence.baseline, evidence.current
    if not has_segments(current):
        return
    alpha = adjusted_alpha(evidence.model.significance, len(baseline.counts) - 1)
    for segment in sorted(baseline.counts.keys() ^ current.keys()):
        if segment in current:
            before, after = Share(0, baseline.rows), Share(current[segment].rows, evidence.rows)
            kind = Kinds.NEW
            message = f"{segment} is new, with {percent(after.value)} of rows and no baseline."
        else:
            before = Share(baseline.counts[segment].rows, baseline.rows)
            after = Share(0, evidence.rows)
            kind = Kinds.VANISHED
            message = f"{segment} has no rows. It was {percent(before.value)} of the baseline."
        key = AlertKey(kind, segment=segment)
        if not shares_differ(before, after, alpha):
            yield Problem(key, message, is_certain=False)
        elif kind is Kinds.VANISHED and _is_resting(evidence, segment):
            message += " It often has none on such a day."
            yield Problem(key, message, is_certain=False, is_usual=True)
        else:
            yield Problem(key, message)


def _is_resting(evidence: Evidence, segment: str) -> bool:
    """Say whether every day of the period is one on which the segment may well have no rows."""
    if evidence.model.alerts_on_breach():
        return False
    weekdays = evidence.baseline.usual.resting.get(segment, ())
    period, basis, counts = evidence.period, evidence.basis, evidence.observed.counts
    if not all(day.weekday() in weekdays or day in basis.holidays for day in period.days()):
        return False
    # One that comes and goes on every weekday must still be missed in the end.
    month = pooled_days(period, basis, MONTH_DAYS)
    return not month or any(segment in counts[day] for day in reversed(month))
