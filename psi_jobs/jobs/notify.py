"""The end of a night: write the report, queue what is worth mailing, and send what is queued."""

from collections import defaultdict
from dataclasses import replace
from datetime import date, datetime

from psi_jobs.alerts.audience import REMINDER_DAYS, Mailing, plan_mail, readers
from psi_jobs.alerts.book import AlertBook
from psi_jobs.alerts.records import LoggedEvent
from psi_jobs.config.project import Project, RuntimeSettings
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.domain.periods import Period
from psi_jobs.history import alerts, outbox
from psi_jobs.history.database import History
from psi_jobs.history.tables import now
from psi_jobs.jobs.delivery import DeliveryResult, deliver, letter_for, write_report
from psi_jobs.jobs.facts import night_facts, past_facts
from psi_jobs.report.nightly import Renderer


def notify(site: RuntimeSettings, history: History, night: date) -> DeliveryResult:
    """The caller holds the mail lock."""
    is_whole = isinstance(site, Project)
    audience = readers(site.email, site.all_models()) if site.email else ({}, {})
    if isinstance(site, Project):
        _close_removed_models(site, history, night)
    else:
        # The models cannot be read, so their readers are those who were written to lately.
        lately = Period.ending(night, REMINDER_DAYS + 1)
        audience[0].update(
            {a: [PROJECT] for a in outbox.recipients_of(history, outbox.NIGHTLY, lately)}
        )
    last = {a: row for a in audience[0] | audience[1] if (row := outbox.last_message(history, a))}
    logged = alerts.reported_since(history, min([night, *(row.night for row in last.values())]))
    waiting = [e for e in logged if e.reported_on is None and (is_whole or e.model == PROJECT)]
    facts = night_facts(site, history, night, _to_tell(logged, night, None))
    renderer = Renderer(site)
    outcome = write_report(
        site, renderer.report(facts), f"psi-{night}{'' if is_whole else '-outage'}"
    )

    letters = []
    if site.email:
        sent_on = {address: row.night for address, row in last.items()}
        plan = plan_mail(audience, facts.alerts, waiting, sent_on, night, site.email.every_night)
        alike: dict[tuple[Mailing, datetime | None], list[str]] = defaultdict(list)
        for address, mailing in plan.items():
            since = last[address].queued_at if address in last else None
            unseen = [e.reported_at for e in _to_tell(logged, night, since) if e.reported_at]
            alike[mailing, since if any(unseen) else None].append(address)
        for (mailing, since), addresses in alike.items():
            own = replace(facts, events=_to_tell(logged, night, since)).about(mailing.models)
            letters.append(
                (letter_for(site.email, renderer.email(own, mailing.reason), addresses), addresses)
            )
    with history.transaction():
        moment = now()
        for letter, addresses in letters:
            outbox.queue(history, outbox.NIGHTLY, night, moment, letter, addresses)
        alerts.mark_reported(history, waiting, night, moment)
    outcome.problems += renderer.problems
    deliver(site, history, outcome)
    return outcome


def report_past(site: RuntimeSettings, history: History, night: date) -> DeliveryResult:
    """Under its own name, so that the report that people read on that night stays as it was."""
    renderer = Renderer(site)
    report = renderer.report(past_facts(site, history, night))
    outcome = write_report(site, report, f"psi-{night}-rerun")
    outcome.is_past = True
    outcome.problems += renderer.problems
    return outcome


def _to_tell(logged: list[LoggedEvent], night: date, since: datetime | None) -> list[LoggedEvent]:
    """Tonight's events, and the changes that caused no mail after this reader's last message."""

    def is_unseen_change(event: LoggedEvent) -> bool:
        return bool(
            since and event.reported_at and event.reported_at > since and not event.kind.is_news
        )

    return [e for e in logged if e.reported_on in (None, night) or is_unseen_change(e)]


def _close_removed_models(project: Project, history: History, night: date) -> None:
    known = {PROJECT, *(model.name for model in project.models)}
    for name in {alert.model for alert in alerts.open_alerts(history)} - known:
        with history.transaction():
            book = AlertBook(name, night, alerts.open_alerts(history, name))
            book.supersede(f"{name} is no longer in the configuration.", lambda _: True)
            alerts.save(history, book.alerts, book.events)
