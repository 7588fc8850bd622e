"""Check that the score still picks the cases that convert. PSI cannot see who has which score."""

from collections.abc import Iterator

from psi_jobs.checks.evidence import Evidence, ObservedOutcomes
from psi_jobs.domain.outcomes import Fall, OutcomeReview, add_outcomes
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import ASK_ENGINEER, AlertKey, Gap, Kind, Policy, Problem, Scope
from psi_jobs.domain.signals import WEEK_DAYS
from psi_jobs.phrases import moved, percent, plural
from psi_jobs.stats.noise import Share, adjusted_alpha, shares_differ

CRITICAL_SHARE = 0.5  # a figure that falls to so much of the baseline's is critical
MISSING_FACTOR = 5  # outcomes are missing once the share investigated has fallen to a fifth


class Kinds(Kind):
    """The problems that this check finds."""

    FELL = (
        "outcomes_fell",
        Policy(
            "Outcomes fell",
            Scope.VALUES,
            "Check that scores are attached to the right cases; then a change in how cases are "
            "investigated; then whether the model has weakened.",
        ),
    )
    MISSING = (
        "outcomes_missing",
        Policy(
            "Outcomes missing",
            Scope.COVERAGE,
            "Check that outcomes are still loaded, and that `matures_days` is long enough.",
        ),
    )
    NOT_COUNTED = (
        "outcomes_not_counted",
        Policy(
            "Outcomes not counted",
            Scope.COVERAGE,
            f"{ASK_ENGINEER} check the model's `outcome`.",
            gap=Gap.OUTCOMES,
        ),
    )
    UNREADABLE = (
        "outcomes_unreadable",
        Policy(
            "Outcomes not readable",
            Scope.COVERAGE,
            f"{ASK_ENGINEER} turn them into yes, no or NULL in the model's query.",
        ),
    )


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    observed, review = evidence.observed.outcomes, evidence.outcomes
    if observed and observed.failure:
        yield Problem(AlertKey(Kinds.NOT_COUNTED), observed.failure)
    if not (observed and review):
        return
    if unreadable := sum(observed.days[day].counts.unreadable for day in review.period.days()):
        message = (
            f"{plural(unreadable, 'case')} of {review.period} had an outcome other than yes, no or "
            "NULL, and counted as not investigated."
        )
        yield Problem(AlertKey(Kinds.UNREADABLE), message)
    yield from _missing(evidence, observed, review)
    if review.falls:
        sentences = " ".join(map(_sentence, review.falls))
        message = f"For the investigated cases of {review.period}: {sentences}"
        is_critical = any(fall.after <= CRITICAL_SHARE * fall.before for fall in review.falls)
        yield Problem(AlertKey(Kinds.FELL, review.basis.score), message, is_critical=is_critical)


def _sentence(fall: Fall) -> str:
    if fall.is_share:
        change, floor = moved(fall.before, fall.after), percent(fall.floor)
    else:
        change, floor = f"fell from {fall.before:.2f} to {fall.after:.2f}", f"{fall.floor:.2f}"
    return f"{fall.name} {change} (down to {floor} is usual)."


def _missing(
    evidence: Evidence, observed: ObservedOutcomes, review: OutcomeReview
) -> Iterator[Problem]:
    """Only the newest days are looked at, as the others would hide a load that has stopped."""
    calendar, (first, last) = evidence.model.calendar, review.period
    newest = Period.ending(last, WEEK_DAYS) if calendar.is_daily else calendar.step(last)
    newest = Period(max(first, newest.start), last)
    found = add_outcomes(observed.days[day].counts for day in newest.days())
    key = AlertKey(Kinds.MISSING)
    if not found.cases:
        if any(map(evidence.observed.rows.get, newest.days())):
            yield Problem(key, f"The rows of {newest} were gone before their outcomes matured.")
        return
    now = Share(found.investigated, found.cases)
    message = f"{percent(now.value)} of the cases of {newest} have an outcome"
    if review.baseline:
        before = Share(review.baseline.whole.investigated, review.baseline.whole.cases)
        if now.value * MISSING_FACTOR <= before.value:
            alpha = adjusted_alpha(evidence.model.significance, 1)
            message += f", against {percent(before.value)} in the baseline."
            yield Problem(key, message, shares_differ(before, now, alpha))
    elif not review.current.whole.investigated:
        yield Problem(key, f"None of the cases of {review.period} has an outcome.")
