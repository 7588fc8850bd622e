"""Models, readers and mail servers that have left the configuration. Their readers are told."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from psi_jobs.alerts.audience import REMINDER_DAYS, Audience
from psi_jobs.alerts.book import AlertBook
from psi_jobs.alerts.records import Change, Event, State
from psi_jobs.alerts.settings import edit_event, removal_of
from psi_jobs.channels.base import Channel
from psi_jobs.channels.email import EmailChannel
from psi_jobs.config.mail import Email
from psi_jobs.config.project import Project, RuntimeSettings
from psi_jobs.config.provenance import provenance
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.domain.messages import Notice
from psi_jobs.domain.periods import Period
from psi_jobs.errors import PsiError
from psi_jobs.history import alerts, nights, outbox
from psi_jobs.history import project as stored_project
from psi_jobs.history.database import History
from psi_jobs.history.outbox import Addressed
from psi_jobs.history.project import StoredProject
from psi_jobs.jobs.ownership import identity_of
from psi_jobs.phrases import listing
from psi_jobs.report.environment import render_builtin

log = logging.getLogger(__name__)


def take_stock(project: Project, history: History, night: date, last_report: date) -> None:
    """Compare the project with what it was at its last report, and store what it is now."""
    before, now = stored_project.load(history), identity_of(project)
    with history.skipping_damage("The row of psi_project"):
        if before.email and _server_of(before) != _server_of(now):
            _tell_through_the_old_server(project, history, before, night)
    with history.transaction():
        with_alerts = {alert.model for alert in alerts.open_alerts(history)}
        for name in sorted({*before.models, *with_alerts} - {PROJECT, *now.models}):
            _close_model(project, history, name, night)
        stored_project.save(history, now._replace(last_report=last_report))


def with_former_email(settings: RuntimeSettings, history: History) -> RuntimeSettings:
    """Return the settings with the last report's mail server. History has no login for it."""
    with history.skipping_damage("The row of psi_project"):
        if email := stored_project.load(history).email:
            return settings.model_copy(update={"email": Email.model_validate(email)})
    return settings


def with_removed_models(
    settings: RuntimeSettings, channel: Channel, audience: Audience, events: Sequence[Event]
) -> Audience:
    """Give a removed model's last events to its readers or, if none of them is left, to all."""
    known = {PROJECT, *(model.name for model in settings.all_models())}
    regular = {reader: list(models) for reader, models in audience.regular.items()}
    for name in {event.model for event in events} - known:
        of_model = (event for event in events if event.model == name)
        former = {to.lower() for event in of_model for to in former_readers(event, channel.name)}
        for reader in [to for to in regular if to.lower() in former] or regular:
            regular[reader].append(name)
    return replace(audience, regular=regular)


def farewells(
    history: History, channel: Channel, audience: Audience, events: Sequence[Event], night: date
) -> Iterator[Addressed]:
    for notice, readers in farewell_notices(channel, audience, events, night):
        if there := [reader for reader in readers if not outbox.is_gone(history, reader)]:
            yield Addressed(channel.name, there, channel.compose(notice, there))


def farewell_notices(
    channel: Channel, audience: Audience, events: Sequence[Event], night: date
) -> Iterator[tuple[Notice, list[str]]]:
    """Yield a last notice for those who no longer read about a model, with tonight's changes."""
    reads = {reader.lower(): models for reader, models in audience.regular.items()}
    lost: dict[str, set[str]] = defaultdict(set)
    for event in events:
        for reader in former_readers(event, channel.name):
            if event.model not in reads.get(reader.lower(), ()):
                lost[reader].add(event.model)
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for reader, names in lost.items():
        if channel.can_reach(reader):
            alike[tuple(sorted(names))].append(reader)
    edits = [e for e in events if e.kind in (Change.SETTINGS, Change.BASELINE, State.SUPERSEDED)]
    for models, readers in alike.items():
        theirs = [event for event in edits if event.model in models and not channel.is_brief]
        text = render_builtin("farewell.txt.j2", models=models, events=theirs)
        subject = f"[PSI] Monitoring changed: you no longer get {listing(models, 3)} ({night})"
        yield Notice(subject, text), readers


def former_readers(event: Event, channel: str) -> list[str]:
    return list(event.details.get("former_readers", {}).get(channel, ()))


def recent_readers(history: History, channel: str, night: date) -> list[str]:
    """Return those who were written to lately, for when the models' own cannot be looked up."""
    lately = Period.ending(night, REMINDER_DAYS + 1)
    return list(outbox.last_queued(history, channel, outbox.NIGHTLY, lately))


def _close_model(project: Project, history: History, name: str, night: date) -> None:
    last = nights.latest(history, name)
    edit = removal_of(name, last.settings if last else {})
    book = AlertBook(name, night, alerts.open_alerts(history, name))
    book.supersede(edit.sentence, lambda _: True)
    removed = edit_event(edit, name, night, provenance(project.file))
    alerts.save(history, book.alerts, [removed, *book.events])


def _server_of(project: StoredProject) -> list[object]:
    smtp = project.email["smtp"] if project.email else {}
    return [smtp.get(key) for key in ("host", "port", "connection")]


def _tell_through_the_old_server(
    project: Project, history: History, before: StoredProject, night: date
) -> None:
    """The new one, if there is one, may deliver nothing. The old may be gone, which is no fault."""
    change = "has another mail server" if project.email else "no longer has `email`"
    notice = Notice(
        f"[PSI] Monitoring changed: the configuration {change} ({night})",
        f"The configuration of psi-jobs {change}. This is the last message through the old server."
        "\n\nIf no other message about this night reaches you, you are no longer being told of "
        "alerts. Ask the data engineer why.\n",
    )
    try:
        if channel := EmailChannel.from_settings(with_former_email(project, history)):
            channel.send_now(notice, [reader for reader in before.readers if "@" in reader])
    except PsiError as error:
        log.warning("The old mail server could not tell readers of the change. %s", error)
