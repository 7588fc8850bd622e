"""Which limits a baseline has: those of its own days if it can, and else of the first nights."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.problems import Failure
from psi_jobs.domain.signals import MONTH_DAYS
from psi_jobs.domain.usual import LearntFrom, Usual
from psi_jobs.errors import PsiError
from psi_jobs.history import days, usual
from psi_jobs.history.database import History
from psi_jobs.jobs.baseline.days import count_baseline_days
from psi_jobs.learning import learn_usual
from psi_jobs.warehouse.source import Source

log = logging.getLogger(__name__)
MOST_NIGHTS = 91


def with_current_usual(
    project: Project, model: Model, history: History, live: Source, baseline: Baseline, day: date
) -> Baseline:
    """Return the baseline with its limits, and store those that had to be learnt now."""
    if usual.latest(history, baseline.id) is None:
        _learn_from_the_warehouse(project, model, history, live, baseline)
    limits, day_ids = usual_from_history(history, baseline, model.calendar.period_days, day)
    if limits.id is None and day_ids:
        with history.transaction():
            limits = usual.add(history, baseline.id, limits, day_ids)
    return replace(baseline, usual=limits, fitted_days=None)


def usual_from_history(
    history: History, baseline: Baseline, window_days: int, day: date
) -> tuple[Usual, Sequence[int]]:
    """Return the limits for that day, and the ids of their days. New limits have no id."""
    stored = usual.latest(history, baseline.id)
    if stored and stored.day_ids:
        if stored.window_days == window_days:
            return usual.load(history, stored), stored.day_ids
        source, day_ids = LearntFrom(stored.learnt_from), stored.day_ids
    else:
        earlier = days.during(history, baseline, Period(date.min, day - DAY))
        nights = [earlier[d].id for d in sorted(earlier) if earlier[d].row_count]
        if len(nights) < MONTH_DAYS:
            return Usual(window_days=window_days), ()
        source, day_ids = LearntFrom.NIGHTS, nights[:MOST_NIGHTS]
    return learn_usual(baseline, days.read_many(history, day_ids), source, window_days), day_ids


def _learn_from_the_warehouse(
    project: Project, model: Model, history: History, live: Source, baseline: Baseline
) -> None:
    """An attempt that finds no days is stored too, so that no later night scans for them again."""
    try:
        counted = count_baseline_days(project, model, live, baseline)
    except PsiError as error:
        log.warning("%s: the baseline's days cannot be counted. %s", model.name, error)
        if error.kind in (Failure.WAREHOUSE_UNREACHABLE, Failure.UNSETTLED):
            return
        counted = {}
    limits = learn_usual(baseline, counted, LearntFrom.BASELINE, model.calendar.period_days)
    with history.transaction():
        ids = [days.add_of_baseline(history, baseline, day, counted[day]) for day in counted]
        usual.add(history, baseline.id, limits, ids)
