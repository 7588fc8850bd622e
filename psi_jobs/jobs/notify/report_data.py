"""Read from history what a night's report is made of."""

import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date

from psi_jobs.alerts.acknowledgements import covering
from psi_jobs.alerts.audience import REMINDER_DAYS
from psi_jobs.alerts.records import Alert, Event
from psi_jobs.config.model import Model
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.calendar import DAILY, Calendar
from psi_jobs.domain.counts import add_counts
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.messages import Attachment
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import DRIFT, AlertKey, drift_key
from psi_jobs.domain.results import BREACHES, Result, Verdict
from psi_jobs.domain.signals import WEEK_DAYS, SignalLevel
from psi_jobs.history import alerts, baselines, days, decisions, measurements, nights, results
from psi_jobs.history.database import History
from psi_jobs.history.measurements import MeasurementHeader
from psi_jobs.history.nights import NightOutcome
from psi_jobs.report.data import TREND_PERIODS, DriftDetail, ModelNight, ReportData, TrendPoint
from psi_jobs.report.night_csv import CSV_BYTES_IN_MEMORY, write_night_csv
from psi_jobs.stats.judge import judge_feature


def current_report_data(
    settings: RuntimeSettings, history: History, night: date, events: Sequence[Event]
) -> ReportData:
    """Read the report of the latest night, with the alerts as they are now."""
    open_alerts = alerts.open_alerts(history)
    mentioned = [*open_alerts, *(event.alert for event in events if event.alert)]
    outcomes = nights.outcomes_on(history, night)
    models = {model.name: ModelNight(model) for model in settings.all_models()}
    for name in models.keys() & outcomes.keys():
        with history.skipping_damage(f"A result of {name}"):
            is_idle = outcomes[name] is NightOutcome.IDLE
            models[name] = model_night(history, models[name].model, night, mentioned, is_idle)
    in_order = list(models.values())
    drift = drift_details(history, in_order, night, open_alerts, events)
    given = alerts.acknowledgements(history, night)
    covers = {a.id: covering(given, a, night) for a in open_alerts if a.acknowledged_until}
    acknowledged = {number: event for number, event in covers.items() if event}
    decided = decisions.on_alerts(history, (alert.id for alert in mentioned))
    return ReportData(settings, night, in_order, open_alerts, events, acknowledged, drift, decided)


@contextmanager
def csv_of(history: History | None, data: ReportData) -> Iterator[Attachment]:
    """Write the night's CSV, reading its results from history a few at a time."""
    ids = {night.measurement_id: night.model.name for night in data.models if night.measurement_id}
    lines = results.worst_first(history, ids) if history and ids else ()
    with tempfile.SpooledTemporaryFile(CSV_BYTES_IN_MEMORY) as file:
        write_night_csv(file, data, lines)
        yield Attachment(f"psi-{data.night}.csv", "text/csv", file)


def model_night(
    history: History,
    model: Model,
    night: date,
    mentioned: Sequence[Alert] = (),
    is_idle: bool = False,
) -> ModelNight:
    """Most results are those of stable segments, which only the CSV lists. They are not read."""
    header = measurements.header_on(history, model.name, model.day_of(night))
    early = _early_signals(history, model, model.day_of(night))
    volumes = {}
    if model.score and model.binning_of(model.score).cutoffs:
        volumes = measurements.alert_volumes(
            history, model.name, _trend_ends(model.calendar, night)
        )
    if header is None:
        return ModelNight(model, is_idle=is_idle, early=early, recent_volumes=volumes)
    with_alerts = {a.key.feature for a in mentioned if a.model == model.name and a.key.segment}
    shown = results.of_whole_population() | results.with_status(*BREACHES)
    shown |= results.raising_alerts() | results.of_features(with_alerts)
    if model.score:
        shown |= results.of_feature_in_any_case(model.score)
    measurement = measurements.load(history, header, shown, with_bins=False)
    # Between two weeks or months, the report goes on showing the latest.
    is_idle = is_idle and model.calendar.is_daily
    baseline = baselines.summary(history, header.baseline_id) if header.baseline_id else None
    constant = _constant_features(history, header, measurement)
    return ModelNight(model, measurement, header.id, baseline, is_idle, early, constant, volumes)


def _early_signals(history: History, model: Model, last: date) -> list[tuple[date, Result]]:
    """A reader's last email is at most a week old, so this misses none that they have not seen."""
    week = measurements.headers(history, model.name, Period.ending(last, REMINDER_DAYS))
    is_early = results.with_signal(SignalLevel.EARLY)
    having = results.having(history, [header.id for header in week.values()], is_early)
    latest = {
        result.feature: (day, result)
        for day, header in week.items()
        if header.id in having
        for result in results.load(history, header.id, header.baseline_id, is_early, False)
        if model.monitors(result.feature)
    }
    return list(latest.values())


def _constant_features(
    history: History, header: MeasurementHeader, measured: Measurement
) -> list[str]:
    unmoved = [result.feature for result in measured.whole if result.verdict.psi == 0]
    if not unmoved:
        return []
    wanted = results.of_features(unmoved) & results.of_whole_population()
    with_bins = results.load(history, header.id, header.baseline_id, wanted, True)
    return [result.feature for result in with_bins if result.verdict.bins.is_constant]


def drift_details(
    history: History,
    models: Sequence[ModelNight],
    night: date,
    open_alerts: Sequence[Alert],
    events: Sequence[Event],
) -> dict[tuple[str, AlertKey], DriftDetail]:
    calendars = {found.model.name: found.model.calendar for found in models}
    drifting: dict[str, list[Alert]] = defaultdict(list)
    for alert in open_alerts:
        if alert.key.kind is DRIFT:
            drifting[alert.model].append(alert)
    details: dict[tuple[str, AlertKey], DriftDetail] = {}
    for model, of_model in drifting.items():
        recent = _trend_ends(calendars.get(model, DAILY), night)
        news = {e.alert.key for e in events if e.alert and e.model == model and e.asks_for_action}
        with history.skipping_damage(f"A result of {model}"):
            breaches = _latest_breaches(history, model, of_model)
            trends = _trends(history, model, breaches, recent)
            weeks = _pooled_weeks(history, model, [a for a in of_model if a.key in news], breaches)
            details |= {
                (model, key): DriftDetail(breaches[key], trends[key], weeks.get(key))
                for key in breaches
            }
    return details


def _pooled_weeks(
    history: History, model: str, news: Sequence[Alert], breaches: Mapping[AlertKey, Result]
) -> dict[AlertKey, Verdict]:
    """The night of a pooled signal may itself look calm, so its chart shows the week."""
    pooled: dict[date, dict[AlertKey, Result]] = defaultdict(dict)
    for alert in news:
        result = breaches.get(alert.key)
        if result and result.verdict.signal and result.verdict.signal.is_pooled:
            pooled[alert.last_seen][alert.key] = result
    weeks = {}
    for day, of_day in pooled.items():
        if (header := measurements.header_on(history, model, day)) and header.baseline_id:
            baseline = baselines.by_id(history, header.baseline_id)
            stored = days.during(history, baseline, Period.ending(day, WEEK_DAYS)).values()
            week = add_counts(days.read_counts(history, one.id) for one in stored)
            for key, (feature, segment, rules, _, _) in of_day.items():
                weeks[key] = judge_feature(baseline, week, feature, segment, rules).verdict
    return weeks


def _latest_breaches(
    history: History, model: str, drift_alerts: Sequence[Alert]
) -> dict[AlertKey, Result]:
    """Find each alert's result on the day when it was last seen, unless that was restated."""
    breaches = {}
    for day in {alert.last_seen for alert in drift_alerts}:
        keys = {alert.key for alert in drift_alerts if alert.last_seen == day}
        wanted = results.raising_alerts() & _results_for(keys)
        measured = measurements.load_day(history, model, day, wanted)
        for result in measured.results if measured else ():
            if (key := drift_key(result.feature, result.segment)) in keys:
                breaches[key] = result
    return breaches


def _trend_ends(calendar: Calendar, night: date) -> list[date]:
    return calendar.ends(calendar.last_steps(calendar.day_of(night), TREND_PERIODS))


def _trends(
    history: History, model: str, keys: Collection[AlertKey], ends: Sequence[date]
) -> dict[AlertKey, list[TrendPoint]]:
    unmeasured = [TrendPoint(day, None, None) for day in ends]
    trends = {key: list(unmeasured) for key in keys}
    for point in measurements.trend(history, model, Period(ends[0], ends[-1]), _results_for(keys)):
        if point.day in ends and (trend := trends.get(drift_key(point.feature, point.segment))):
            trend[ends.index(point.day)] = TrendPoint(point.day, point.status, point.psi)
    return trends


def _results_for(keys: Collection[AlertKey]) -> results.Condition:
    """This also matches the other segments of a feature that has an alert on one of them."""
    whole = results.of_features({key.feature for key in keys}) & results.of_whole_population()
    return whole | results.of_features({key.feature for key in keys if key.segment})
