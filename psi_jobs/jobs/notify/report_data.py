"""Read from history what a night's report is made of."""

import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date

from psi_jobs.alerts.book import AlertBook
from psi_jobs.alerts.records import Alert, Event
from psi_jobs.config.model import Model
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.messages import Attachment
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import DRIFT, AlertKey, drift_key
from psi_jobs.domain.results import BREACHES, Result
from psi_jobs.history import alerts, baselines, measurements, nights, results
from psi_jobs.history.database import History
from psi_jobs.history.nights import NightOutcome
from psi_jobs.report.data import TREND_DAYS, DriftDetail, ModelNight, ReportData, TrendPoint
from psi_jobs.report.night_csv import CSV_BYTES_IN_MEMORY, write_night_csv


def current_report_data(
    settings: RuntimeSettings, history: History, night: date, events: Sequence[Event]
) -> ReportData:
    """Read the report of the latest night, with the alerts as they are now."""
    open_alerts = alerts.open_alerts(history)
    mentioned = [*open_alerts, *(event.alert for event in events if event.alert)]
    outcomes = nights.outcomes_on(history, night)
    models = [
        _model_night(history, model, night, mentioned, outcomes[model.name] is NightOutcome.IDLE)
        if model.name in outcomes
        else ModelNight(model)
        for model in settings.all_models()
    ]
    drift = _drift_details(history, models, night, open_alerts)
    acknowledged = alerts.acknowledgements(history)
    return ReportData(settings, night, models, open_alerts, events, acknowledged, drift)


def past_report_data(settings: RuntimeSettings, history: History, night: date) -> ReportData:
    """Read the report of an old date.

    An old date has no alerts of its own, so each of its findings is shown as if it were new.
    """
    models: list[ModelNight] = []
    raised: list[Alert] = []
    events: list[Event] = []
    for model in settings.all_models():
        found, book = _model_night(history, model, night), AlertBook(model.name, night)
        if found.measurement:
            book.observe(found.measurement)
        else:
            found = replace(found, is_idle=model.is_idle(model.day_of(night)))
        models.append(found)
        raised += book.alerts
        events += book.events
    drift = _drift_details(history, models, night, raised)
    return ReportData(settings, night, models, raised, events, drift=drift)


@contextmanager
def csv_of(history: History | None, data: ReportData) -> Iterator[Attachment]:
    """Write the night's CSV, reading its results from history a few at a time."""
    ids = {night.measurement_id: night.model.name for night in data.models if night.measurement_id}
    lines = results.worst_first(history, ids) if history and ids else ()
    with tempfile.SpooledTemporaryFile(CSV_BYTES_IN_MEMORY) as file:
        write_night_csv(file, data, lines)
        yield Attachment(f"psi-{data.night}.csv", "text/csv", file)


def _model_night(
    history: History,
    model: Model,
    night: date,
    mentioned: Sequence[Alert] = (),
    is_idle: bool = False,
) -> ModelNight:
    """Most results are those of stable segments, which only the CSV lists. They are not read."""
    header = measurements.header_on(history, model.name, model.day_of(night))
    if header is None:
        return ModelNight(model, is_idle=is_idle)
    with_alerts = {a.key.feature for a in mentioned if a.model == model.name and a.key.segment}
    shown = results.of_whole_population() | results.with_status(*BREACHES)
    shown |= results.of_features(with_alerts)
    measurement = measurements.load(history, header, shown, with_bins=False)
    baseline = baselines.summary(history, header.baseline_id) if header.baseline_id else None
    return ModelNight(model, measurement, header.id, baseline, is_idle)


def _drift_details(
    history: History, models: Sequence[ModelNight], night: date, open_alerts: Sequence[Alert]
) -> dict[tuple[str, AlertKey], DriftDetail]:
    last_days = {found.model.name: found.model.day_of(night) for found in models}
    drifting: dict[str, list[Alert]] = defaultdict(list)
    for alert in open_alerts:
        if alert.key.kind is DRIFT:
            drifting[alert.model].append(alert)
    details: dict[tuple[str, AlertKey], DriftDetail] = {}
    for model, of_model in drifting.items():
        recent = Period.ending(last_days.get(model, night), TREND_DAYS)
        breaches = _latest_breaches(history, model, of_model)
        trends = _trends(history, model, breaches, recent)
        details |= {(model, key): DriftDetail(breaches[key], trends[key]) for key in breaches}
    return details


def _latest_breaches(
    history: History, model: str, drift_alerts: Sequence[Alert]
) -> dict[AlertKey, Result]:
    """Find each alert's result on the day when it was last seen, unless that was restated."""
    breaches = {}
    for day in {alert.last_seen for alert in drift_alerts}:
        keys = {alert.key for alert in drift_alerts if alert.last_seen == day}
        wanted = results.with_status(*BREACHES) & _results_for(keys)
        measured = measurements.load_day(history, model, day, wanted)
        for result in measured.results if measured else ():
            if (key := drift_key(result.feature, result.segment)) in keys:
                breaches[key] = result
    return breaches


def _trends(
    history: History, model: str, keys: Collection[AlertKey], period: Period
) -> dict[AlertKey, list[TrendPoint]]:
    unmeasured = [TrendPoint(day, None, None) for day in period.days()]
    trends = {key: list(unmeasured) for key in keys}
    for point in measurements.trend(history, model, period, _results_for(keys)):
        if trend := trends.get(drift_key(point.feature, point.segment)):
            trend[(point.day - period.start).days] = TrendPoint(point.day, point.status, point.psi)
    return trends


def _results_for(keys: Collection[AlertKey]) -> results.Condition:
    """This also matches the other segments of a feature that has an alert on one of them."""
    whole = results.of_features({key.feature for key in keys}) & results.of_whole_population()
    return whole | results.of_features({key.feature for key in keys if key.segment})
