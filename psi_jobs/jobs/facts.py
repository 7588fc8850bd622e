"""Read from history what a night's report is made of."""

from collections.abc import Sequence
from datetime import date
from functools import cache

from psi_jobs.alerts.book import AlertBook
from psi_jobs.alerts.records import Alert, Event
from psi_jobs.config.model import Model
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.periods import Period
from psi_jobs.domain.results import BREACHES, Result
from psi_jobs.history import alerts, baselines, measurements, nights
from psi_jobs.history.database import History
from psi_jobs.report.facts import TREND_DAYS, Evidence, ModelNight, ReportData, TrendPoint


def night_facts(
    site: RuntimeSettings, history: History, night: date, events: Sequence[Event]
) -> ReportData:
    outcomes = nights.during(history, Period(night, night))
    models = []
    for model in site.all_models():
        ran = outcomes.get((model.name, night))
        own = _model_night(history, model, night) if ran else ModelNight(model)
        own.is_idle = ran is not None and ran.outcome == nights.IDLE
        models.append(own)
    acknowledged = alerts.acknowledgements(history)
    evidence = _evidence(history, models, night)
    return ReportData(
        site, night, models, alerts.open_alerts(history), events, acknowledged, evidence
    )


def past_facts(site: RuntimeSettings, history: History, night: date) -> ReportData:
    """An old date has no alerts of its own, so each of its findings is shown as if new."""
    models = [_model_night(history, model, night) for model in site.all_models()]
    found: list[Alert] = []
    events: list[Event] = []
    for own in models:
        own.is_idle = not own.measurement and own.model.is_idle(own.model.day_of(night))
        if own.measurement:
            book = AlertBook(own.model.name, night, [])
            book.observe(own.measurement)
            found += book.alerts
            events += book.events
    return ReportData(site, night, models, found, events, {}, _evidence(history, models, night))


def _model_night(history: History, model: Model, night: date) -> ModelNight:
    measured = measurements.on_day(history, model.name, model.day_of(night), with_bins=False)
    baseline = (
        measured and measured.baseline_id and baselines.summary(history, measured.baseline_id)
    )
    return ModelNight(model, measured, baseline or None)


def _evidence(history: History, models: list[ModelNight], night: date) -> Evidence:
    last_day = {own.model.name: own.model.day_of(night) for own in models}

    @cache
    def breaches(model: str, day: date) -> dict[tuple[str, str], Result]:
        measured = measurements.on_day(history, model, day, status=[s.value for s in BREACHES])
        return {(r.feature, r.segment): r for r in measured.results} if measured else {}

    @cache
    def trends(model: str, segment: str) -> dict[tuple[str, date], TrendPoint]:
        period = Period.ending(last_day.get(model, night), TREND_DAYS)
        points = measurements.trend(history, model, period, segment)
        return {(feature, day): (day, status, psi) for day, feature, status, psi in points}

    def breach(alert: Alert) -> Result | None:
        return breaches(alert.model, alert.last_seen).get((alert.key.feature, alert.key.segment))

    def trend(alert: Alert) -> list[TrendPoint]:
        known = trends(alert.model, alert.key.segment)
        days = Period.ending(last_day.get(alert.model, night), TREND_DAYS).days()
        return [known.get((alert.key.feature, day), (day, None, None)) for day in days]

    return Evidence(breach, trend)
