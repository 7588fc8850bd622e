"""Which version of its baseline a model uses, and how a new one comes about."""

from collections.abc import Iterator
from datetime import date

from psi_jobs.alerts.book import AlertBook
from psi_jobs.alerts.records import Change, Event
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline
from psi_jobs.errors import UsageError
from psi_jobs.history import alerts, baselines, nights, usual
from psi_jobs.history.database import History
from psi_jobs.history.opening import open_history
from psi_jobs.jobs.baseline.definition import definition_of, reasons_to_refit
from psi_jobs.jobs.baseline.fit import fit_baseline
from psi_jobs.jobs.baseline.plan import plan_baseline
from psi_jobs.jobs.baseline.usual import with_current_usual
from psi_jobs.jobs.sources import model_source
from psi_jobs.phrases import listing
from psi_jobs.warehouse.source import Source

AUTOMATIC_ACTOR = "psi-jobs"


def current_baseline(
    project: Project, model: Model, history: History, live: Source, day: date
) -> Baseline:
    """Return the frozen baseline for this configuration, with its limits."""
    baseline = _frozen_baseline(project, model, history, live, day)
    return with_current_usual(project, model, history, live, baseline, day)


def _frozen_baseline(
    project: Project, model: Model, history: History, live: Source, day: date
) -> Baseline:
    """Fit one now if none of those stored suits the configuration."""
    ids = baselines.ids_newest_first(history, model.name)
    stored = (baselines.by_id(history, baseline_id) for baseline_id in ids)
    reason = "First use."
    if latest := next(stored, None):
        changed = reasons_to_refit(project, model, latest)
        if not changed:
            return latest
        reason = f"The configuration changed: {listing(changed)}."
    # A change that is undone gets its old bins back, even if the warehouse has purged their rows.
    reused = next((older for older in stored if not reasons_to_refit(project, model, older)), None)
    baseline = reused or fit_unstored(project, model, live, day)
    with history.transaction():
        night = nights.latest_night(history) or day
        baseline = _store(history, baseline, reason, AUTOMATIC_ACTOR, night)
        if reused and (learnt := usual.latest(history, reused.id)):
            usual.add(history, baseline.id, usual.load(history, learnt), learnt.day_ids)
    return baseline


def refit(project: Project, model: Model, reason: str, actor: str, today: date) -> Baseline:
    if not reason.strip():
        raise UsageError("A refit needs a reason: an auditor will ask for it.")
    with (
        open_history(project) as history,
        history.model_lock(model.name),
        model_source(project, model) as live,
    ):
        night = nights.latest_night(history) or today
        baseline = fit_unstored(project, model, live, model.day_of(night))
        with history.transaction():
            baseline = _store(history, baseline, reason.strip(), actor, night)
            book = AlertBook(model.name, night, alerts.open_alerts(history, model.name))
            book.supersede_other_baselines(baseline.id, baseline.version)
            alerts.save(history, book.alerts, book.events)
        return with_current_usual(project, model, history, live, baseline, model.day_of(night))


def every_version(project: Project, models: list[Model]) -> Iterator[Baseline]:
    """Yield each model's baselines, oldest first."""
    with open_history(project, create=False) as history:
        for model in models:
            for baseline_id in reversed(baselines.ids_newest_first(history, model.name)):
                yield baselines.by_id(history, baseline_id)


def fit_unstored(project: Project, model: Model, live: Source, day: date) -> Baseline:
    with plan_baseline(project, model, live, day) as plan:
        return fit_baseline(model, plan, definition_of(project, model))


def _store(history: History, baseline: Baseline, reason: str, actor: str, night: date) -> Baseline:
    stored = baselines.add(history, baseline, reason, actor)
    if stored.version > 1:
        notice = f"The baseline is now {stored}. {reason}"
        alerts.save(history, [], [Event(stored.model, night, Change.BASELINE, notice, actor=actor)])
    return stored
