"""Check that the rows are new. A copied day or a stuck feed has the counts of an earlier day."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from functools import cache, partial
from itertools import pairwise

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.counts import WHOLE, Counts, add_counts
from psi_jobs.domain.method import Rules
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.problems import AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.domain.signals import MONTH_DAYS, WEEK_DAYS
from psi_jobs.stats.noise import adjusted_alpha
from psi_jobs.stats.repeats import (
    LEAST_CHANGES,
    Part,
    are_varied,
    chance_of_a_repeat,
    learn_chances,
    repeated_day,
)

RESTING_CHANCE = 0.5  # a table that repeats so often on some weekday may do so on holidays too
EARLIER_PERIODS = 12  # show how a week's or a month's counts ordinarily change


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
    if evidence.model.calendar.is_daily:
        last_week = Period.ending(evidence.period.end, 1 + WEEK_DAYS)
        judge = partial(_judge_day, evidence, evidence.observed.known_during(last_week))
    else:
        judge = partial(_judge_week_or_month, evidence, cache(partial(_counts_in_period, evidence)))
    if problem := judge(Part(WHOLE)):
        yield problem
        return
    parts = [Part(segment) for segment in evidence.newest if segment != WHOLE]
    parts += [Part(WHOLE, feature) for feature in evidence.features]
    yield from filter(None, map(judge, parts))


def _judge_day(evidence: Evidence, last_week: Mapping[date, Counts], part: Part) -> Problem | None:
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
    return _problem_if_unlikely(evidence, part, original, chance)


def _judge_week_or_month(
    evidence: Evidence, counts_in: Callable[[date], Counts], part: Part
) -> Problem | None:
    if not part.has_rows(evidence.current):
        return None
    calendar = evidence.model.calendar
    ends = calendar.ends(calendar.last_steps(evidence.period.start - DAY, EARLIER_PERIODS))
    original = next((end for end in reversed(ends) if part.has_rows(counts_in(end))), None)
    if not (original and part.is_same(evidence.current, counts_in(original))):
        return None
    scored = filter(part.has_rows, map(counts_in, ends))
    changes = [(old, new) for old, new in pairwise(scored) if not part.is_same(new, old)]
    if len(changes) >= LEAST_CHANGES:
        chance = chance_of_a_repeat(part, changes)
    else:
        # Waiting for more changes would hide a copied snapshot for months. If the table differs
        # from its baseline, it does change, so an exact repeat of the whole of it is a copy.
        has_changed = any(result.verdict.psi for result in evidence.results)
        is_copy = part == Part(WHOLE) and has_changed and are_varied(evidence.current)
        chance = 0 if is_copy else 1
    return _problem_if_unlikely(evidence, part, original, chance)


def _counts_in_period(evidence: Evidence, end: date) -> Counts:
    """A week or month that history does not have in full has none."""
    days, known = evidence.model.period(end).days(), evidence.observed.known_days
    return add_counts(known[day] for day in days) if all(day in known for day in days) else {}


def _problem_if_unlikely(
    evidence: Evidence, part: Part, original: date, chance: float
) -> Problem | None:
    model = evidence.model
    checks = len(evidence.features) + len(evidence.baseline.counts)
    if chance >= (adjusted_alpha(model.significance or Rules().significance, checks) or 0):
        return None
    whose = f"{part.feature}'s" if part.feature else "Every feature's"
    where = f" in {part.segment}" if part.segment else ""
    message = (
        f"{whose} counts{where} {evidence.when} are exactly those of "
        f"{model.calendar.name(original)}, although they ordinarily change. A PSI of old rows "
        "says nothing of new ones."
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
