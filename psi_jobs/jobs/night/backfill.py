"""Fill history for a range of days. It moves no alerts and sends nothing."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Enum, auto

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.domain.problems import Problem
from psi_jobs.domain.results import Status
from psi_jobs.history import measurements
from psi_jobs.history.database import History
from psi_jobs.jobs.baseline.versions import current_baseline
from psi_jobs.jobs.dates import refuse_bad_range, refuse_overlap, refuse_unfinished
from psi_jobs.jobs.night.commit import store_measured
from psi_jobs.jobs.night.count import CountedDays, count_needed_days
from psi_jobs.jobs.night.evaluate import evaluate_days
from psi_jobs.jobs.night.model_run import as_problem
from psi_jobs.jobs.night.old_days import recount_as_then
from psi_jobs.jobs.night.outcomes import with_outcomes
from psi_jobs.jobs.night.past import read_stored_days
from psi_jobs.jobs.ownership import open_own_history
from psi_jobs.jobs.sources import model_source
from psi_jobs.phrases import plural
from psi_jobs.warehouse.counting import DAYS_A_SCAN, days_a_scan
from psi_jobs.warehouse.source import Source

log = logging.getLogger(__name__)


class Mode(Enum):
    """What a backfill does with a day that has a complete result."""

    FILL = auto()  # leaves it
    RECOUNT = auto()  # counts it again, and judges it with the baseline and settings that it had
    RESTATE = auto()  # counts it again, and judges it with today's


@dataclass
class BackfillResult:
    """How far the backfill of one model got. The numbers are periods."""

    model: str
    measured: int = 0
    already_there: int = 0
    incomplete: int = 0
    statuses: Counter[Status] = field(default_factory=Counter)  # of whole-population results
    failure: Problem | None = None

    def add(self, measurement: Measurement) -> None:
        self.measured += 1
        self.incomplete += not measurement.is_complete
        self.statuses.update(result.verdict.status for result in measurement.whole)


def backfill(
    project: Project, models: list[Model], period: Period, mode: Mode
) -> list[BackfillResult]:
    refuse_bad_range(period)
    refuse_unfinished(project, period.end)
    outcomes = [BackfillResult(model.name) for model in models]
    with open_own_history(project) as history:
        for model, outcome in zip(models, outcomes, strict=True):
            try:
                _fill(project, model, history, period, mode, outcome)
            except Exception as error:
                outcome.failure = as_problem(error)
    return outcomes


def _fill(
    project: Project,
    model: Model,
    history: History,
    period: Period,
    mode: Mode,
    outcome: BackfillResult,
) -> None:
    headers = measurements.headers(history, model.name, period)
    skipped = {day for day, header in headers.items() if header.is_complete and mode is Mode.FILL}
    due = model.calendar.ends(period)
    ends = [day for day in due if day not in skipped]
    have_results = {day for day in ends if day in headers and headers[day].row_count}
    as_then = set() if mode is Mode.RESTATE else have_results
    as_now = [day for day in ends if day not in as_then]
    if as_now:
        refuse_overlap(model, Period(model.period(as_now[0]).start, as_now[-1]))
    done = outcome.already_there = len(due) - len(ends)
    if not ends:
        return

    def take(part: Period, measured: Iterable[Measurement]) -> None:
        nonlocal done
        for measurement in measured:
            outcome.add(measurement)
        done += part.length
        log.info("%s: %d of %s done", model.name, done, plural(len(due), model.calendar.noun))

    # Each part commits alone: an interruption loses one, and a night can run between two.
    with model_source(project, model) as source:
        for part in consecutive(as_then, DAYS_A_SCAN):
            with history.model_lock(model.name):
                current = measurements.headers(history, model.name, part).values()
                with_rows = [header for header in current if header.row_count]
                take(part, recount_as_then(history, source, model, with_rows))
        if not as_now:
            return
        with history.model_lock(model.name):
            baseline, problems = current_baseline(project, model, history, source, period.end)
        outcome.failure = next(iter(problems), None)
        again = ends if mode is not Mode.FILL else headers
        for part in consecutive(as_now, days_a_scan(baseline)):
            with history.model_lock(model.name):
                counted, kept = _count_part(
                    history, source, model, baseline, part, again, have_results
                )
                counted = with_outcomes(
                    project, model, history, source, counted, kept, recount=mode is Mode.RESTATE
                )
                measured = evaluate_days(model, counted, kept)
                with history.transaction():
                    store_measured(history, counted, measured)
                take(part, measured)


def _count_part(
    history: History,
    source: Source,
    model: Model,
    baseline: Baseline,
    part: Period,
    recount: Collection[date],
    have_results: Collection[date],
) -> tuple[CountedDays, list[date]]:
    """Return the counts, and the last days of the periods that can be measured on them."""
    stored = read_stored_days(history, model, baseline, part)
    # A day that was empty is counted again, as its rows may have come since.
    new_days = Period(model.calendar.step(part.start).start, part.end)
    again = [d for d in new_days.days() if model.period(d).end in recount or not stored.rows.get(d)]
    columns = source.features(new_days)
    counted = count_needed_days(source, model, stored, columns, part.days(), again)
    # A purged day cannot be put on other bins, so its result stands.
    lost = {day for day in counted.purged if day not in stored.headers}
    ends = [
        end
        for end in part.days()
        if end not in have_results or lost.isdisjoint(model.period(end).days())
    ]
    unused = lost.difference(*(model.period(end).days() for end in ends))
    fresh = {day: counts for day, counts in counted.fresh.items() if day not in unused}
    return replace(counted, fresh=fresh), ends
