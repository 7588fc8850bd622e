"""Which version of its baseline a model uses, and how a new one comes about."""

from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cache, partial

from psi_jobs.alerts.book import AlertBook
from psi_jobs.alerts.records import Change, Event
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.problems import Problem
from psi_jobs.errors import UsageError
from psi_jobs.history import alerts, baselines, nights, usual
from psi_jobs.history.damage import DamagedRow
from psi_jobs.history.database import History
from psi_jobs.jobs.baseline.choice import AUTOMATIC_ACTOR, choose_baseline
from psi_jobs.jobs.baseline.definition import definition_of
from psi_jobs.jobs.baseline.plan import plan_baseline
from psi_jobs.jobs.baseline.proving import prove_on_first_use
from psi_jobs.jobs.baseline.usual import with_current_usual
from psi_jobs.jobs.ownership import open_own_history
from psi_jobs.jobs.sources import model_source
from psi_jobs.warehouse.source import Source


def current_baseline(
    project: Project, model: Model, history: History, live: Source, day: date
) -> tuple[Baseline, list[Problem]]:
    """Return the frozen baseline with its limits, and the problem if an edit cannot be applied."""
    prove_on_first_use(project, model, history, live)
    choice = choose_baseline(project, model, history, live, day)
    baseline = choice.baseline or fit_unstored(project, model, live, day)
    if choice.reason:
        with history.transaction():
            night = nights.latest_night(history) or day
            learnt = usual.latest(history, baseline.id) if choice.is_as_stored else None
            baseline = _store(history, baseline, choice.reason, AUTOMATIC_ACTOR, night)
            if learnt:
                usual.add(history, baseline.id, usual.load(history, learnt), learnt.day_ids)
            _carry_over_alerts(history, baseline, night)
    baseline = with_current_usual(project, model, history, live, baseline, day)
    return baseline, [choice.problem] if choice.problem else []


def _carry_over_alerts(history: History, baseline: Baseline, night: date) -> None:
    """An alert goes on under a new version that has the same bins and counts for its feature."""
    book = alerts.stored_book(history, baseline.model, night)
    earlier = cache(partial(baselines.by_id, history))
    carried = []
    for alert in [*book.open.values(), *book.resolved.values()]:
        with suppress(DamagedRow):
            if alert.baseline_id and earlier(alert.baseline_id).is_same_for(baseline, alert.key):
                carried.append(replace(alert, baseline_id=baseline.id))
    alerts.save(history, carried, [])


def refit(project: Project, model: Model, reason: str, actor: str, today: date) -> Baseline:
    if not reason.strip():
        raise UsageError("A refit needs a reason: an auditor will ask for it.")
    with (
        open_own_history(project) as history,
        history.model_lock(model.name),
        model_source(project, model) as live,
    ):
        prove_on_first_use(project, model, history, live)
        night = nights.latest_night(history) or today
        baseline = fit_unstored(project, model, live, model.day_of(night))
        with history.transaction():
            baseline = _store(history, baseline, reason.strip(), actor, night)
            book = AlertBook(model.name, night, alerts.open_alerts(history, model.name))
            book.supersede_other_baselines(baseline.id, baseline.version)
            alerts.save(history, book.alerts, book.events)
        return with_current_usual(project, model, history, live, baseline, model.day_of(night))


def fit_unstored(project: Project, model: Model, live: Source, day: date) -> Baseline:
    # Most nights fit nothing, and so need not wait for these to load.
    from psi_jobs.jobs.baseline.documented.build import documented_baseline
    from psi_jobs.jobs.baseline.fit import fit_baseline

    if not model.baseline.has_rows:
        return documented_baseline(project, model, live, day)
    with plan_baseline(project, model, live, day) as plan:
        return fit_baseline(model, plan, definition_of(project, model))


def _store(history: History, baseline: Baseline, reason: str, actor: str, night: date) -> Baseline:
    stored = baselines.add(history, baseline, reason, actor)
    if stored.version > 1:
        notice = f"The baseline is now {stored}. {reason}"
        alerts.save(history, [], [Event(stored.model, night, Change.BASELINE, notice, actor=actor)])
    return stored
