"""Read the report of an old date, whose findings have the dates and numbers that they had then."""

from dataclasses import replace
from datetime import date

from psi_jobs.alerts.book import AlertBook
from psi_jobs.alerts.records import Alert, Event, State
from psi_jobs.alerts.symptoms import symptoms_in
from psi_jobs.config.model import Model
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.history import alerts, decisions, measurements, results
from psi_jobs.history.database import History
from psi_jobs.jobs.dates import awaits_first_period
from psi_jobs.jobs.notify.report_data import drift_details, model_night
from psi_jobs.report.data import ModelNight, ReportData

SEARCHED_DAYS = 366


def past_report_data(settings: RuntimeSettings, history: History, night: date) -> ReportData:
    open_then = {(alert.model, alert.key): alert for alert in alerts.open_at(history, night)}
    logged = alerts.during(history, Period(night, night))
    news_then = {
        event.alert.id: event.kind for event in logged if event.alert and event.asks_for_action
    }
    models: list[ModelNight] = []
    found: list[Alert] = []
    events: list[Event] = []
    for model in settings.all_models():
        measured, book = model_night(history, model, night), AlertBook(model.name, night)
        if measured.measurement:
            book.observe(measured.measurement)
        else:
            is_idle = model.is_idle(model.day_of(night)) or awaits_first_period(model, night)
            measured = replace(measured, is_idle=is_idle)
        for alert in book.alerts:
            if stored := open_then.get((model.name, alert.key)):
                alert.id, alert.since, alert.pace = stored.id, stored.since, stored.pace
        _date_from_results(history, model, night, [a for a in book.alerts if not a.id])
        for alert in book.alerts:
            began_then = not alert.id and alert.since == alert.last_seen
            kind = State.NEW if began_then else news_then.get(alert.id)
            alert.state = State(kind or State.ONGOING)
            if kind:
                events.append(Event(model.name, night, kind, alert.message, alert, alert.peak))
        models.append(measured)
        found += book.alerts
    drift = drift_details(history, models, night, found, events)
    decided = decisions.on_alerts(history, (alert.id for alert in found))
    return ReportData(settings, night, models, found, events, {}, drift, decided, is_rerun=True)


def _date_from_results(history: History, model: Model, night: date, undated: list[Alert]) -> None:
    """These never were alerts. Each began when its unbroken run of nights did."""
    earlier = Period.ending(model.day_of(night) - DAY, SEARCHED_DAYS)
    for day, header in reversed(measurements.headers(history, model.name, earlier).items()):
        if not undated:
            return
        symptoms = symptoms_in(measurements.load(history, header, results.raising_alerts(), False))
        undated = [alert for alert in undated if alert.key in symptoms]
        for alert in undated:
            alert.since = day
