"""The end of a night: write the report, queue what is worth sending, and send what is queued."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from psi_jobs.alerts.audience import Audience, Mailing, plan_mail
from psi_jobs.alerts.records import LoggedEvent
from psi_jobs.channels import configured_channels
from psi_jobs.channels.base import Channel
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.domain.messages import Message
from psi_jobs.history import alerts, nights, outbox
from psi_jobs.history.database import History
from psi_jobs.history.outbox import Addressed, LastMessage
from psi_jobs.history.tables import now
from psi_jobs.jobs.notify.delivery import DeliveryResult, deliver, withdraw_unwanted
from psi_jobs.jobs.notify.departures import farewells, recent_readers, with_removed_models
from psi_jobs.jobs.notify.folder import Edition, ReportsFolder
from psi_jobs.jobs.notify.former_urls import tell_removed_urls, with_recent_urls
from psi_jobs.jobs.notify.report_data import csv_of, current_report_data
from psi_jobs.jobs.notify.rerun_data import past_report_data
from psi_jobs.jobs.notify.unreached import record_unreached
from psi_jobs.jobs.notify.untold import Untold, find_untold, owed_tonight
from psi_jobs.report.data import ReportData
from psi_jobs.report.nightly import Renderer


class _Readership(NamedTuple):
    channel: Channel
    audience: Audience
    last_messages: dict[str, LastMessage]
    untold: Untold


class _Alike(NamedTuple):
    """Recipients who agree in this can share one message."""

    mailing: Mailing
    unseen_since: datetime | None  # their last message, if changes were recorded after it


def notify(settings: RuntimeSettings, history: History, night: date) -> DeliveryResult:
    """Report on the latest night, and send its messages. The caller holds the mail lock."""
    read_at = now()
    if not settings.knows_models:
        settings = with_recent_urls(settings, history, night)
    withdraw_unwanted(settings, history)
    record_unreached(settings, history, night)
    owed_to_all = owed_tonight(history, night)
    readerships = [
        _readership(settings, history, channel, night, owed_to_all)
        for channel in configured_channels(settings)
    ]
    last_nights = [last.night for found in readerships for last in found.last_messages.values()]
    recent = alerts.reported_since(history, min([night, *last_nights]))
    untold = [event for found in readerships for event in found.untold.events]
    logged = sorted({e.id: e for e in [*recent, *untold]}.values(), key=lambda e: e.id)
    unreported = [
        event
        for event in logged
        if event.reported_on is None and (settings.knows_models or event.model == PROJECT)
    ]
    everything = current_report_data(settings, history, night, logged)
    data = replace(everything, events=_events_to_tell(logged, night, None))
    renderer = Renderer(settings)
    addressed: list[tuple[str, Addressed]] = []

    def compose(channel: Channel, theirs: ReportData, reason: str, to: list[str]) -> Message:
        if channel.is_brief:
            return channel.compose(renderer.brief(theirs, reason), to)
        with nullcontext(csv) if theirs == data else csv_of(history, theirs) as their_csv:
            return channel.compose(renderer.message(theirs, reason, their_csv), to)

    with csv_of(history, data) as csv:
        edition = Edition.NIGHTLY if settings.knows_models else Edition.OUTAGE
        outcome = ReportsFolder(settings).write(night, edition, renderer.full_report(data, csv))
        for readership in readerships:
            channel, owed = readership.channel, {event.id for event in readership.untold.events}
            for alike, recipients in _group_recipients(readership, data, logged).items():
                events = _events_to_tell(logged, night, alike.unseen_since, owed)
                theirs = replace(data, events=events).about(alike.mailing.models)
                if channel.is_brief and not (theirs.models or theirs.alerts or theirs.events):
                    continue  # it hears only of the job's own problems, and there are none
                message = compose(channel, theirs, alike.mailing.reason, recipients)
                told = [e.id for e in events if e.id in owed and e.model in alike.mailing.models]
                addressed.append(
                    (outbox.NIGHTLY, Addressed(channel.name, recipients, message, told))
                )
            last_words = farewells(history, channel, readership.audience, unreported, night)
            addressed += [(outbox.FAREWELL, one) for one in last_words]
    with history.transaction():
        moment = now()
        while addressed:  # each message is let go once it is stored, as it can be large
            kind, one = addressed.pop(0)
            outbox.queue(history, kind, night, moment, one)
        alerts.mark_reported(history, unreported, night, moment)
        if settings.knows_models:
            nights.mark_reported(history, night, read_at)
    delivered = deliver(settings, history)
    tell_removed_urls(settings, unreported, night)
    return outcome.then(DeliveryResult(problems=renderer.problems)).then(delivered)


def report_past(settings: RuntimeSettings, history: History, night: date) -> DeliveryResult:
    """Write the report of an old date. Nothing is sent."""
    renderer, data = Renderer(settings), past_report_data(settings, history, night)
    with csv_of(history, data) as csv:
        outcome = ReportsFolder(settings).write(
            night, Edition.RERUN, renderer.full_report(data, csv)
        )
    return replace(outcome, is_past=True).then(DeliveryResult(problems=renderer.problems))


def _readership(
    settings: RuntimeSettings,
    history: History,
    channel: Channel,
    night: date,
    owed_to_all: Sequence[LoggedEvent],
) -> _Readership:
    untold = find_untold(settings, history, night, channel.name, owed_to_all)
    audience = channel.audience(settings.all_models())
    audience = with_removed_models(settings, channel, audience, untold.events)
    if not settings.knows_models:
        recent = filter(channel.can_reach, recent_readers(history, channel.name, night))
        audience = replace(
            audience, regular={**audience.regular, **{to: [PROJECT] for to in recent}}
        )
    found = {to: outbox.last_message(history, channel.name, to) for to in audience.recipients}
    return _Readership(channel, audience, {to: last for to, last in found.items() if last}, untold)


def _group_recipients(
    readership: _Readership, data: ReportData, logged: Sequence[LoggedEvent]
) -> dict[_Alike, list[str]]:
    """Return those who get a message tonight, grouped by what it will say."""
    last_messages, untold = readership.last_messages, readership.untold
    last_nights = {recipient: last.night for recipient, last in last_messages.items()}
    calendars = {one.model.name: one.model.calendar for one in data.models}
    plan = plan_mail(
        readership.audience, data.alerts, untold.due, last_nights, data.night, calendars
    )
    groups: dict[_Alike, list[str]] = defaultdict(list)
    for recipient, mailing in plan.items():
        since = last_messages[recipient].queued_at if recipient in last_messages else None
        any_reported = any(e.reported_at for e in _events_to_tell(logged, data.night, since))
        groups[_Alike(mailing, since if any_reported else None)].append(recipient)
    return groups


def _events_to_tell(
    logged: Sequence[LoggedEvent], night: date, since: datetime | None, owed: Collection[int] = ()
) -> list[LoggedEvent]:
    """Pick tonight's events, the owed ones, and those that caused no message since one's last."""

    def is_unseen_change(event: LoggedEvent) -> bool:
        if since is None or event.reported_at is None:
            return False
        return event.reported_at > since and not event.is_news

    return [
        e for e in logged if e.reported_on in (None, night) or e.id in owed or is_unseen_change(e)
    ]
