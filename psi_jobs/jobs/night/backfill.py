"""Fill history for a range of days. It moves no alerts and sends nothing."""

import logging
from collections import Counter
from dataclasses import dataclass, field

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.domain.problems import Problem
from psi_jobs.domain.results import Status
from psi_jobs.history import measurements
from psi_jobs.history.database import History
from psi_jobs.history.opening import open_history
from psi_jobs.jobs.baseline.versions import current_baseline
from psi_jobs.jobs.dates import refuse_bad_range, refuse_overlap, refuse_unfinished
from psi_jobs.jobs.night.commit import store_measured
from psi_jobs.jobs.night.count import count_needed_days
from psi_jobs.jobs.night.evaluate import evaluate_days
from psi_jobs.jobs.night.model_run import as_problem
from psi_jobs.jobs.night.past import read_stored_days
from psi_jobs.jobs.sources import model_source
from psi_jobs.warehouse.counting import days_a_scan

log = logging.getLogger(__name__)


@dataclass
class BackfillResult:
    """How far the backfill of one model got. The numbers are days."""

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
    project: Project, models: list[Model], period: Period, recount: bool
) -> list[BackfillResult]:
    refuse_bad_range(period)
    refuse_unfinished(project, period.end)
    outcomes = [BackfillResult(model.name) for model in models]
    with open_history(project) as history:
        for model, outcome in zip(models, outcomes, strict=True):
            try:
                _fill(project, model, history, period, recount, outcome)
            except Exception as error:
                outcome.failure = as_problem(error)
    return outcomes


def _fill(
    project: Project,
    model: Model,
    history: History,
    period: Period,
    recount: bool,
    outcome: BackfillResult,
) -> None:
    refuse_overlap(model, Period(model.period(period.start).start, period.end))
    headers = {} if recount else measurements.headers(history, model.name, period)
    ends = [day for day in period.days() if not (day in headers and headers[day].is_complete)]
    done = outcome.already_there = period.length - len(ends)
    if not ends:
        return
    with model_source(project, model) as source:
        with history.model_lock(model.name):
            baseline = current_baseline(project, model, history, source, period.end)

        def fill_part(part: Period) -> None:
            stored = read_stored_days(history, model, baseline, part)
            # A day that was incomplete or empty is counted again, as its rows may have come since.
            again = [d for d in part.days() if recount or d in headers or not stored.rows.get(d)]
            columns = source.features(part)
            counted = count_needed_days(source, model, stored, columns, part.days(), again)
            measured = evaluate_days(model, counted, part.days())
            with history.transaction():
                store_measured(history, counted, measured)
            for measurement in measured:
                outcome.add(measurement)

        # Each part commits alone: an interruption loses one, and a night can run between two.
        for part in consecutive(ends, days_a_scan(baseline)):
            with history.model_lock(model.name):
                fill_part(part)
            done += part.length
            log.info("%s: %d of %d days done", model.name, done, period.length)
