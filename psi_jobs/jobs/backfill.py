"""Fill history for a range of days. It moves no alerts and sends nothing."""

import logging
from collections import Counter
from dataclasses import dataclass, field

from psi_jobs.config import limits
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.domain.problems import Problem
from psi_jobs.errors import UsageError
from psi_jobs.history import measurements
from psi_jobs.history.database import History, open_history
from psi_jobs.jobs.baselines import current_baseline, refuse_overlap
from psi_jobs.jobs.ledger import Ledger, days_a_scan
from psi_jobs.jobs.night import as_problem, refuse_unfinished
from psi_jobs.jobs.sources import model_source

log = logging.getLogger(__name__)


@dataclass
class BackfillResult:
    model: str
    measured: int = 0
    already_there: int = 0
    incomplete: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    failure: Problem | None = None


def check_range(period: Period) -> None:
    if period.length < 1:
        raise UsageError(f"The end, {period.end}, is before the start, {period.start}.")
    if period.length > limits.RANGE_DAYS:
        raise UsageError(f"A range spans at most {limits.RANGE_DAYS:,} days.")


def backfill(
    project: Project, models: list[Model], period: Period, recount: bool
) -> list[BackfillResult]:
    check_range(period)
    refuse_unfinished(project, period.end)
    outcomes = [BackfillResult(model.name) for model in models]
    with open_history(project) as history:
        for model, filled in zip(models, outcomes, strict=True):
            try:
                _fill(project, model, history, period, recount, filled)
            except Exception as error:
                filled.failure = as_problem(error)
    return outcomes


def _fill(
    project: Project,
    model: Model,
    history: History,
    period: Period,
    recount: bool,
    filled: BackfillResult,
) -> None:
    refuse_overlap(model, Period(model.period(period.start).start, period.end))
    stored = {} if recount else measurements.headers(history, model.name, period)
    ends = [day for day in period.days() if not (day in stored and stored[day].is_complete)]
    filled.already_there = period.length - len(ends)
    if not ends:
        return
    with model_source(project, model) as source:
        with history.model_lock(model.name):
            baseline = current_baseline(project, model, history, source, period.end)
        # Each part commits alone: an interruption loses one, and a night can run between two.
        done = filled.already_there
        for part in consecutive(ends, days_a_scan(baseline)):
            with history.model_lock(model.name):
                ledger = Ledger(model, history, source, baseline, part)
                ledger.inspect(part)
                again = [d for d in part.days() if recount or d in stored or not ledger.rows.get(d)]
                ledger.count(part.days(), again)
                measured = list(filter(None, map(ledger.measure, part.days())))
                with history.transaction():
                    ledger.store(measured)
            filled.measured += len(measured)
            filled.incomplete += sum(not measurement.is_complete for measurement in measured)
            filled.statuses.update(r.verdict.status for own in measured for r in own.whole)
            done += part.length
            log.info("%s: %d of %d days done", model.name, done, period.length)
