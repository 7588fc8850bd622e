"""Rate a model for a period and the months before. It adds up no counts, so a year is cheap."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date

from psi_jobs.alerts.records import Alert
from psi_jobs.config.model import Model
from psi_jobs.domain.calendar import Calendar
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.problems import AlertKey
from psi_jobs.domain.ratings import Rating, Sighting
from psi_jobs.history import alerts, decisions, measurements, sightings
from psi_jobs.history.database import History
from psi_jobs.history.measurements import MeasurementHeader
from psi_jobs.report.ratings import (
    DAYS_TO_DECIDE,
    LASTING_NIGHTS,
    Assessment,
    RatedFinding,
    is_key_feature,
    subject_of,
)

TREND_MONTHS = 12

OpenAlerts = Mapping[Period, Sequence[Alert]]  # of all models, at each period's end


def months_before(period: Period) -> list[Period]:
    """Return the months of the trend, oldest first. The period itself follows them."""
    calendar = Calendar("monthly")
    ends = calendar.ends(calendar.last_steps(period.end, TREND_MONTHS))
    return list(map(Period.month_of, ends[:-1]))


def open_alerts_for_trend(history: History, period: Period) -> OpenAlerts:
    return {one: alerts.open_at(history, one.end) for one in (*months_before(period), period)}


def earlier_ratings(
    history: History, model: Model, period: Period, open_alerts: OpenAlerts
) -> dict[Period, Rating | None]:
    """A month from before the model was monitored has none."""
    began = measurements.first_day(history, model.name) or date.max
    return {
        month: assess(history, model, month, open_alerts[month]).rating
        if began <= month.end
        else None
        for month in months_before(period)
    }


def assess(
    history: History, model: Model, period: Period, open_alerts: Sequence[Alert]
) -> Assessment:
    lead_in = Period(period.start - (LASTING_NIGHTS - 1) * DAY, period.end)
    with_lead_in = measurements.headers(history, model.name, lead_in)
    headers = {day: header for day, header in with_lead_in.items() if day >= period.start}
    seen = sightings.load(history, _days_by_id(with_lead_in))
    still_open = [alert for alert in open_alerts if alert.model == model.name]
    unclear = Counter(one.feature for one in sightings.inconclusive(history, _days_by_id(headers)))
    mostly_unclear = (name for name, nights in unclear.items() if 2 * nights > len(headers))
    return Assessment(
        calendar=model.calendar,
        findings=_findings(history, model, period, seen, still_open, max(headers, default=None)),
        scheduled=[d for d in model.calendar.ends(period) if d in headers or not model.is_idle(d)],
        complete=sum(header.is_complete for header in headers.values()),
        has_rows=any(header.row_count for header in headers.values()),
        inconclusive=[name for name in mostly_unclear if is_key_feature(model, name)],
    )


def _days_by_id(headers: Mapping[date, MeasurementHeader]) -> dict[int, date]:
    return {header.id: day for day, header in headers.items()}


def _findings(
    history: History,
    model: Model,
    period: Period,
    seen: Sequence[Sighting],
    still_open: Sequence[Alert],
    last_day: date | None,
) -> list[RatedFinding]:
    own: dict[AlertKey, list[Sighting]] = {subject_of(alert.key): [] for alert in still_open}
    days_before = defaultdict(set)
    for sighting in seen:
        if sighting.day < period.start:
            days_before[subject_of(sighting.key)].add(sighting.day)
        else:
            own.setdefault(subject_of(sighting.key), []).append(sighting)
    if not own:
        return []
    raised = defaultdict(list)
    everything = {a.id: a for a in (*alerts.seen_during(history, model.name, period), *still_open)}
    for _, alert in sorted(everything.items()):
        raised[subject_of(alert.key)].append(alert)
    open_ids = {alert.id for alert in still_open}
    answered = _dealt_with(history, model, period, open_ids)
    findings = []
    for subject, its in own.items():
        left = open_ids.intersection(alert.id for alert in raised[subject])
        # A backfill raises no alert, yet what it found may still have been going on.
        is_open = bool(left) or (not raised[subject] and its[-1].day == last_day)
        is_dealt_with = bool(left) and left <= answered
        before = len(days_before[subject])
        findings.append(
            RatedFinding(model, subject, its, before, raised[subject], is_open, is_dealt_with)
        )
    return sorted(
        findings,
        key=lambda one: (
            -one.points,
            not one.is_critical,
            model.rank(one.subject.feature),
            -one.nights,
            one.subject,
        ),
    )


def _dealt_with(history: History, model: Model, period: Period, alert_ids: set[int]) -> set[int]:
    """A note alone decides nothing, nor does an acknowledgement that had run out."""
    in_time = Period(period.start, period.end + DAYS_TO_DECIDE * DAY)
    acknowledged = sightings.acknowledged_through(history, model.name, period.end, in_time.end)
    return acknowledged | {
        decision.alert_id
        for made in decisions.on_alerts(history, alert_ids).values()
        for decision in made
        if (decision.ticket or decision.diagnosis)
        and in_time.start <= decision.night <= in_time.end
    }
