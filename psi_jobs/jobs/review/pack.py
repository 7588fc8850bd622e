"""The monitoring pack for a month or any range, built from history alone."""

import io
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from psi_jobs.channels import configured_channels
from psi_jobs.channels.base import Channel
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.domain.periods import Period, yesterday
from psi_jobs.domain.results import Result, Status
from psi_jobs.domain.signals import SignalLevel
from psi_jobs.errors import UsageError
from psi_jobs.history import alerts, baselines, measurements, outbox, problems, results
from psi_jobs.history.database import History
from psi_jobs.history.opening import open_history
from psi_jobs.history.outbox import Addressed
from psi_jobs.history.tables import now
from psi_jobs.jobs.dates import refuse_bad_range
from psi_jobs.jobs.notify.delivery import DeliveryResult, deliver, withdraw_unwanted
from psi_jobs.jobs.notify.folder import ReportsFolder, write_whole
from psi_jobs.jobs.ownership import open_own_history
from psi_jobs.jobs.review.models import is_removed, reviewable
from psi_jobs.jobs.review.outcomes import outcomes_by_month
from psi_jobs.jobs.review.sums import model_sums
from psi_jobs.report.model_pack import ModelPack
from psi_jobs.report.pack import Pack, pack_notice, render_pack

LEAST_TREND_PERIODS = 12


def write_pack(
    project: Project, names: Sequence[str], period: Period, output: Path | None, send: bool
) -> DeliveryResult:
    """Write the pack to `output`, or else to the reports folder.

    With no `names` it has every model that was monitored then or is now. With `send`, each reader
    gets the pack for their own models: once, and again if the period's results have changed since.
    """
    refuse_bad_range(period)
    if send and not pack_channels(project):
        raise UsageError("The configuration has no `email`, so the pack cannot be sent.")
    if send and period.end > yesterday(project.timezone):
        raise UsageError(f"{period} has not ended, so its pack cannot be sent as final.")
    with (open_own_history if send else open_history)(project, create=False) as history:
        models = [
            model
            for model in reviewable(project, history, names)
            if names
            or not is_removed(project, model)
            or measurements.headers(history, model.name, period)
        ]
        pack = _read_pack(project, models, history, period)
        path = output or ReportsFolder(project).path / pack.file_name
        try:
            outcome = DeliveryResult(write_whole(path, io.BytesIO(render_pack(pack).encode())))
        except OSError as error:
            raise UsageError(f"{path} cannot be written: {error.strerror}.") from None
        outcome = outcome.then(DeliveryResult(problems=history.damage))
        if not send:
            return outcome
        with history.mail_lock():
            withdraw_unwanted(project, history)
            for channel in pack_channels(project):
                _queue(project, models, history, channel, pack)
            return outcome.then(deliver(project, history))


def pack_channels(project: Project) -> list[Channel]:
    return [channel for channel in configured_channels(project) if channel.carries_files]


def has_results(project: Project, period: Period) -> bool:
    """Say whether any model had been measured by the period's end."""
    with suppress(UsageError), open_history(project, create=False) as history:
        began = (measurements.first_day(history, name) for name in baselines.models(history))
        return any(day and day <= period.end for day in began)
    return False


def _queue(
    project: Project, models: Sequence[Model], history: History, channel: Channel, pack: Pack
) -> None:
    kind = f"pack {pack.slug}"
    included = sorted(model.name for model in models)
    if any(model.name not in included for model in project.models):
        kind += f" of {included}"  # a part must not pass for the whole, and stop it
    served = outbox.last_queued(history, channel.name, kind, pack.period)
    readers_of: dict[tuple[frozenset[str], bool], list[str]] = defaultdict(list)
    for recipient, names in channel.audience(models).regular.items():
        theirs = set(names) - {PROJECT}
        stored_at = measurements.last_stored_at(history, theirs, pack.period)
        is_outdated = recipient in served and bool(stored_at and stored_at > served[recipient])
        if theirs and (recipient not in served or is_outdated):
            readers_of[frozenset(names), is_outdated].append(recipient)
    with history.transaction():
        for (their_models, is_corrected), recipients in readers_of.items():
            notice = pack_notice(replace(pack.about(their_models), is_corrected=is_corrected))
            message = channel.compose(notice, recipients)
            addressed = Addressed(channel.name, recipients, message)
            outbox.queue(history, kind, pack.period.end, now(), addressed)


def _read_pack(project: Project, models: Sequence[Model], history: History, period: Period) -> Pack:
    names = {PROJECT, *(model.name for model in models)}
    return Pack(
        site=project,
        period=period,
        models=[_model_pack(project, model, history, period) for model in models],
        events=[event for event in alerts.during(history, period) if event.model in names],
        open_alerts=[a for a in alerts.open_at(history, period.end) if a.model in names],
        made_at=now(),
    )


def _model_pack(project: Project, model: Model, history: History, period: Period) -> ModelPack:
    """A damaged row leaves its model, or its model's period before, as not measured."""
    previous = overview = ModelPack(
        model, due=model.calendar.ends(period), done=[], parts=[], alerts=[]
    )
    with history.skipping_damage(f"A row of {model.name}"):
        found = _with_sums(project, model, history, period)
        overview = replace(found, worst_nights=_worst_nights(history, found))
        overview = replace(overview, outcomes=outcomes_by_month(history, model.name, period))
        previous = _with_sums(project, model, history, period.previous())
    return replace(overview, previous=previous)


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
