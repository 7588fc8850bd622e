"""Check that the rows are new. A copied day or a stuck feed has the counts of an earlier day."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.counts import WHOLE, Counts
from psi_jobs.domain.method import Rules
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.problems import AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.domain.signals import MONTH_DAYS, WEEK_DAYS
from psi_jobs.stats.noise import adjusted_alpha
from psi_jobs.stats.repeats import Part, learn_chances, repeated_day

RESTING_CHANCE = 0.5  # a table that repeats so often on some weekday may do so on holidays too


class Kinds(Kind):
    """The problems that this check finds."""

    STALE = (
        "stale",
        Policy(
            "Data not moving",
            Scope.ROWS,
            "Check whether an earlier day was copied, or a feed has stopped refreshing.",
            explains_drift=True,
            hides_change=True,
        ),
    )


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    tonight = evidence.period.end
    last_week = evidence.observed.known_during(Period.ending(tonight, 1 + WEEK_DAYS))
    if problem := _judge(evidence, Part(WHOLE), last_week):
        yield problem
        return
    parts = [Part(segment) for segment in last_week[tonight] if segment != WHOLE]
    parts += [Part(WHOLE, feature) for feature in evidence.features]
    yield from filter(None, (_judge(evidence, part, last_week) for part in parts))


def _judge(evidence: Evidence, part: Part, last_week: Mapping[date, Counts]) -> Problem | None:
    model, tonight = evidence.model, evidence.period.end
    chances = evidence.baseline.usual.repeats.get(part.segment, {}).get(part.feature)
    if (chances and min(chances) == 1) or not (original := repeated_day(part, tonight, last_week)):
        return None
    run = _run_of_repeats(part, tonight, evidence.observed.known_days)
    if chances is None:
        before_the_run = Period(Period.ending(tonight, MONTH_DAYS).start, run[-1] - DAY)
        chances = learn_chances(part, evidence.observed.known_during(before_the_run))

    chance = 1.0
    for day in run:
        is_day_off = model.is_idle(day) or (
            model.is_holiday(day) and max(chances) >= RESTING_CHANCE
        )
        chance *= 1 if is_day_off else chances[day.weekday()]
    checks = len(evidence.features) + len(evidence.baseline.counts)
    if chance >= (adjusted_alpha(model.significance or Rules().significance, checks) or 0):
        return None
    whose = f"{part.feature}'s" if part.feature else "Every feature's"
    where = f" in {part.segment}" if part.segment else ""
    message = (
        f"{whose} counts{where} on {tonight} are exactly those of {original}, although they "
        "ordinarily change. A PSI of old rows says nothing of new ones."
    )
    return Problem(AlertKey(Kinds.STALE, part.feature, part.segment), message)


def _run_of_repeats(part: Part, tonight: date, days: Mapping[date, Counts]) -> Sequence[date]:
    """Return tonight, and the days before it back to the last one that brought something new."""
    run = []
    for day in reversed(Period.ending(tonight, MONTH_DAYS - WEEK_DAYS).days()):
        if day in days and part.has_rows(days[day]):
            if not repeated_day(part, day, days):
                break
            run.append(day)
    return run
