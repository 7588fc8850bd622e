"""Which baseline version a model uses, and how a new one comes about."""

import re
from datetime import date
from typing import Any

from psi_jobs.alerts.book import AlertBook
from psi_jobs.alerts.records import Change, Event
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.config.urls import without_login
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, UsageError
from psi_jobs.history import alerts, baselines, nights
from psi_jobs.history.database import History, open_history
from psi_jobs.jobs.fitting import fit_baseline
from psi_jobs.jobs.planning import plan_baseline
from psi_jobs.jobs.sources import model_source
from psi_jobs.phrases import listing
from psi_jobs.warehouse.source import Source

JOB = "psi-jobs"
_PASSWORD = re.compile(r"(password\s*=\s*|://[^:/@\s]*:)[^\s'@]+", re.IGNORECASE)


def definition_of(project: Project, model: Model) -> dict[str, Any]:
    """What picks the baseline's rows. Logins and the main warehouse's address may change freely."""
    own = model.baseline
    rows = own if own.table or own.query or own.file else model
    layout = own.long or model.long
    source = {
        "warehouse": own.warehouse and without_login(own.warehouse),
        "table": rows.table,
        "query": rows.query and _PASSWORD.sub(r"\1***", " ".join(rows.query.split())),
        "file": own.file,
        "decimal": own.file and own.decimal,
        "period": own.period and str(own.period),
        "time_column": (own.time_column or model.time_column).casefold(),
        "time_column_zone": own.time_column_zone or model.time_column_zone,
        "timezone": project.timezone,
        "long": layout and layout.model_dump(exclude_none=True),
    }
    return {
        "source": {key: value for key, value in source.items() if value},
        "segments": sorted({name.casefold() for name in model.segments}),
    }


def differences(project: Project, model: Model, baseline: Baseline) -> list[str]:
    """Why a stored baseline no longer serves. Monitoring fewer features is no reason."""
    wanted, stored = definition_of(project, model), baseline.definition
    keys = sorted(wanted["source"].keys() | stored["source"].keys())
    changed = [key for key in keys if wanted["source"].get(key) != stored["source"].get(key)]
    if wanted["segments"] != stored["segments"]:
        changed.append("segments")
    kept = {name: feature for name, feature in baseline.features.items() if model.wants(name)}
    changed += [f"bins of {n}" for n, f in kept.items() if model.binning_of(n) != f.binning]
    named = [name for key, name in model.named_features() if model.wants(name)]
    unknown = [n for n in named if not find_name(n, kept)]
    unknown = [n for n in unknown if n not in model.importance or n in model.features]
    changed += [f"{name} added" for name in [*filter(model.wants, baseline.unselected), *unknown]]
    return list(dict.fromkeys(changed)) or ([] if kept else ["features"])


def refuse_overlap(model: Model, period: Period) -> None:
    if (own := model.baseline.period) and own.overlaps(period):
        raise PsiError(
            Failure.BASELINE,
            f"The period {period} overlaps the baseline, {own}, so it would be compared with "
            "itself. Use a later date, a shorter window or an earlier baseline.",
        )


def current_baseline(
    project: Project, model: Model, history: History, live: Source, day: date
) -> Baseline:
    """The frozen baseline for this configuration, fitted now if there is none."""
    latest = baselines.latest(history, model.name)
    changed = differences(project, model, latest) if latest else []
    if latest and not changed:
        return latest
    reason = f"The configuration changed: {listing(changed)}." if latest else "First use."
    # A change that is undone gets its old bins back, even if the warehouse has purged their rows.
    earlier = (baselines.by_id(history, own) for own in baselines.ids(history, model.name)[1:])
    baseline = next((old for old in earlier if not differences(project, model, old)), None)
    baseline = baseline or _fit(project, model, live, day)
    with history.transaction():
        return _store(history, baseline, reason, JOB, nights.latest_night(history) or day)


def refit(project: Project, model: Model, reason: str, actor: str, today: date) -> Baseline:
    if not reason.strip():
        raise UsageError("A refit needs a reason: an auditor will ask for it.")
    with open_history(project) as history, history.model_lock(model.name):
        night = nights.latest_night(history) or today
        with model_source(project, model) as live:
            baseline = _fit(project, model, live, model.day_of(night))
        with history.transaction():
            baseline = _store(history, baseline, reason.strip(), actor, night)
            book = AlertBook(model.name, night, alerts.open_alerts(history, model.name))
            book.supersede_other_baselines(baseline.id, baseline.version)
            alerts.save(history, book.alerts, book.events)
        return baseline


def versions(project: Project, models: list[Model]) -> list[Baseline]:
    with open_history(project, create=False) as history:
        found = (own for model in models for own in reversed(baselines.ids(history, model.name)))
        return [baselines.by_id(history, own) for own in found]


def _fit(project: Project, model: Model, live: Source, day: date) -> Baseline:
    with plan_baseline(project, model, live, Period.ending(day, 7)) as plan:
        return fit_baseline(model, plan, definition_of(project, model))


def _store(history: History, baseline: Baseline, reason: str, actor: str, night: date) -> Baseline:
    stored = baselines.add(history, baseline, reason, actor)
    if stored.version > 1:
        notice = f"The baseline is now {stored}. {reason}"
        alerts.save(history, [], [Event(stored.model, night, Change.BASELINE, notice, actor=actor)])
    return stored
