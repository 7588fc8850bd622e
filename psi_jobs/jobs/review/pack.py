"""The monitoring pack for a month or any range, built from history alone."""

import io
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import chain
from pathlib import Path

from psi_jobs.channels import configured_channels
from psi_jobs.channels.base import Channel
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.domain.periods import DAY, Period, yesterday
from psi_jobs.domain.results import Result, Status
from psi_jobs.domain.signals import SignalLevel
from psi_jobs.errors import UsageError
from psi_jobs.history import (
    alerts,
    baselines,
    decisions,
    measurements,
    packs,
    problems,
    results,
)
from psi_jobs.history.database import History
from psi_jobs.history.opening import open_history
from psi_jobs.history.tables import now
from psi_jobs.jobs.dates import refuse_bad_range
from psi_jobs.jobs.notify.delivery import DeliveryResult, deliver, withdraw_unwanted
from psi_jobs.jobs.notify.folder import ReportsFolder, write_whole
from psi_jobs.jobs.ownership import open_own_history
from psi_jobs.jobs.review.issuing import issue_pack
from psi_jobs.jobs.review.models import is_removed, reviewable
from psi_jobs.jobs.review.outcomes import outcomes_by_month
from psi_jobs.jobs.review.pack_mail import queue_pack
from psi_jobs.jobs.review.ratings import OpenAlerts, assess, earlier_ratings, open_alerts_for_trend
from psi_jobs.jobs.review.sums import model_sums
from psi_jobs.report.model_pack import ModelPack
from psi_jobs.report.pack import Pack, render_pack
from psi_jobs.report.ratings import DAYS_TO_DECIDE

LEAST_TREND_PERIODS = 12


def write_pack(
    project: Project,
    names: Sequence[str],
    period: Period,
    output: Path | None,
    send: bool,
    *,
    issue: bool = False,
    actor: str = "psi-jobs",
) -> DeliveryResult:
    """Write the pack to `output`, or else to the reports folder. It is a draft, unless issued.

    With no `names` it has every model that was monitored then or is now, and to `send` is to
    `issue` too.
    """
    refuse_bad_range(period)
    if issue and names:
        raise UsageError("Only the pack of the whole project is issued, so leave out --model.")
    if send and not pack_channels(project):
        raise UsageError("The configuration has no `email`, so the pack cannot be sent.")
    if (send or issue) and period.end > yesterday(project.timezone):
        raise UsageError(f"{period} has not ended, so its pack cannot be issued or sent as final.")
    with (open_own_history if send or issue else open_history)(project, create=False) as history:
        models = [
            model
            for model in reviewable(project, history, names)
            if names
            or not is_removed(project, model)
            or measurements.headers(history, model.name, period)
        ]
        pack = _read_pack(project, models, history, period)
        if issue or (send and not names):
            with history.pack_lock():
                pack = issue_pack(history, pack, actor)
        file = packs.content(history, pack.issued.id) if pack.issued else render_pack(pack).encode()
        paths = [output] if output else _paths(project, history, pack)
        for path in paths:
            try:
                write_whole(path, io.BytesIO(file))
            except OSError as error:
                raise UsageError(f"{path} cannot be written: {error.strerror}.") from None
        outcome = DeliveryResult(paths[0]).then(DeliveryResult(problems=history.damage))
        if not send:
            return outcome
        with history.mail_lock():
            withdraw_unwanted(project, history)
            for channel in pack_channels(project):
                queue_pack(history, channel, pack, file)
            return outcome.then(deliver(project, history))


def _paths(project: Project, history: History, pack: Pack) -> list[Path]:
    """Once a period has an issued pack, the plain name is always its latest version."""
    plain = ReportsFolder(project).path / pack.file_name
    if pack.issued:
        return [plain, plain.with_stem(f"{plain.stem}-v{pack.issued.version}")]
    is_taken = packs.versions(history, pack.period)
    return [plain.with_stem(f"{plain.stem}-draft") if is_taken else plain]


def pack_channels(project: Project) -> list[Channel]:
    return [channel for channel in configured_channels(project) if channel.carries_files]


def has_results(project: Project, period: Period) -> bool:
    """Say whether any model had been measured by the period's end."""
    with suppress(UsageError), open_history(project, create=False) as history:
        began = (measurements.first_day(history, name) for name in baselines.models(history))
        return any(day and day <= period.end for day in began)
    return False


def _read_pack(project: Project, models: Sequence[Model], history: History, period: Period) -> Pack:
    names = {PROJECT, *(model.name for model in models)}
    open_alerts = open_alerts_for_trend(history, period)
    sections = [_model_pack(project, model, history, period, open_alerts) for model in models]
    events = [event for event in alerts.during(history, period) if event.model in names]
    still_open = [alert for alert in open_alerts[period] if alert.model in names]
    mentioned = chain(still_open, (e.alert for e in events), *(part.alerts for part in sections))
    by_id = {alert.id: alert for alert in mentioned if alert}
    return Pack(
        site=project,
        period=period,
        models=sorted(sections, key=lambda section: section.rank),
        events=events,
        open_alerts=still_open,
        made_at=now(),
        decisions=[
            (by_id[alert_id], decision)
            for alert_id, made in decisions.on_alerts(history, sorted(by_id)).items()
            for decision in made
            if decision.night <= period.end + DAYS_TO_DECIDE * DAY
        ],
    )


def _model_pack(
    project: Project, model: Model, history: History, period: Period, open_alerts: OpenAlerts
) -> ModelPack:
    """A damaged row leaves its model, or its model's period before, as not measured."""
    previous = section = ModelPack(
        model, due=model.calendar.ends(period), done=[], parts=[], alerts=[], is_damaged=True
    )
    with history.skipping_damage(f"A row of {model.name}"):
        found = _with_sums(project, model, history, period)
        section = replace(
            found,
            worst_nights=_worst_nights(history, found),
            assessment=assess(history, model, period, open_alerts[period]),
        )
        section.outcomes = outcomes_by_month(history, model.name, period)
        section.earlier_ratings = earlier_ratings(history, model, period, open_alerts)
        previous = _with_sums(project, model, history, period.previous())
    return replace(section, previous=previous)


def _with_sums(project: Project, model: Model, history: History, period: Period) -> ModelPack:
    overview = model_overview(project, model, history, period)
    return replace(overview, parts=model_sums(history, model, period))


def model_overview(project: Project, model: Model, history: History, period: Period) -> ModelPack:
    """Read what needs no sum of counts. A week or a month belongs where it ends."""
    headers = measurements.headers(history, model.name, period)
    # Nights are due from the first one measured, or from the start if there is none at all.
    began = measurements.first_day(history, model.name) or period.start
    latest = model.day_of(yesterday(project.timezone))
    if is_removed(project, model):
        last = measurements.latest_with_rows(history, model.name)
        latest = last.period_end if last else began
    due = [
        day
        for day in model.calendar.ends(period)
        if began <= day <= latest and (day in headers or not model.is_idle(day))
    ]
    daily: dict[str, dict[date, tuple[Status, float | None]]] = {}
    for point in measurements.trend(history, model.name, period, results.of_whole_population()):
        daily.setdefault(point.feature, {})[point.day] = (point.status, point.psi)
    return ModelPack(
        model=model,
        due=due,
        done=[day for day in due if day in headers and headers[day].is_complete],
        parts=[],
        alerts=alerts.seen_during(history, model.name, period),
        daily=daily,
        measurement_ids={day: header.id for day, header in headers.items()},
        not_yet_due=[
            end
            for end in model.calendar.ends(period)
            if end > latest and not is_removed(project, model)
        ],
        signals=_signals(history, [header.id for header in headers.values()]),
        recent_volumes=measurements.alert_volumes(history, model.name, _trend_ends(model, period)),
    )


def _signals(history: History, ids: Sequence[int]) -> list[Status]:
    levels = (SignalLevel.CRITICAL, SignalLevel.WARNING)
    found = [
        Status(one) for one in levels if results.having(history, ids, results.with_signal(one))
    ]
    return [Status.CRITICAL, *found] if problems.any_critical(history, ids) else found


def _trend_ends(model: Model, period: Period) -> list[date]:
    """A month has too few weeks or months to show a trend, so earlier ones are added."""
    calendar = model.calendar
    recent = calendar.last_steps(calendar.last_end(period.end), LEAST_TREND_PERIODS)
    return calendar.ends(Period(min(period.start, recent.start), period.end))


def _worst_nights(history: History, overview: ModelPack) -> dict[str, tuple[date, Result]]:
    """Return, for each feature that was ever in breach, the night of its largest such PSI."""
    features_by_day = defaultdict(list)
    for feature, daily in overview.daily.items():
        breaches = [(psi or 0, day) for day, (status, psi) in daily.items() if status.is_breach]
        if breaches:
            _, day = max(breaches)
            features_by_day[day].append(feature)
    worst_nights: dict[str, tuple[date, Result]] = {}
    for day, features in features_by_day.items():
        wanted = results.of_features(features) & results.of_whole_population()
        if measured := measurements.load_day(history, overview.model.name, day, wanted):
            worst_nights |= {result.feature: (day, result) for result in measured.results}
    return worst_nights
