"""Who reads about which model, and whether tonight is worth an email to them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from email.utils import parseaddr
from typing import NamedTuple

from psi_jobs.alerts.records import Alert, Event, Severity
from psi_jobs.config.model import Model
from psi_jobs.config.project import Email
from psi_jobs.domain.measurement import PROJECT

REMINDER_DAYS = 7


class Mailing(NamedTuple):
    models: tuple[str, ...]
    reason: str


def mailbox(address: str) -> str:
    return parseaddr(address)[1]


def readers(
    email: Email, models: Sequence[Model]
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """For each address: the models it always reads about, and those it reads about if critical."""
    regular: dict[str, list[str]] = {}
    critical: dict[str, list[str]] = {}
    spelling: dict[str, str] = {}

    def add(table: dict[str, list[str]], addresses: Iterable[str], model: str) -> None:
        for address in map(mailbox, addresses):
            table.setdefault(spelling.setdefault(address.lower(), address), []).append(model)

    add(regular, email.to, PROJECT)
    for model in models:
        add(regular, model.email.to or email.to, PROJECT)
        add(regular, model.email.to or email.to, model.name)
        add(critical, [*email.critical_to, *model.email.critical_to], model.name)
    return regular, critical


def reason_to_mail(
    has_news: bool, last_message: date | None, night: date, every_night: bool
) -> str | None:
    if has_news:
        return "something is new, escalated or resolved"
    if last_message is None:
        return "this is the first report"
    if (night - last_message).days >= REMINDER_DAYS:
        return "it is a week since the last message"
    return "a message was asked for every night" if every_night and last_message < night else None


def plan_mail(
    audience: tuple[Mapping[str, list[str]], Mapping[str, list[str]]],
    alerts: Iterable[Alert],
    events: Iterable[Event],
    last_message: Mapping[str, date],
    night: date,
    every_night: bool,
) -> dict[str, Mailing]:
    """The addresses to write to tonight, given the open alerts and the events not yet reported."""
    regular, critical = audience
    news = [event for event in events if event.kind.is_news]
    with_news = {event.model for event in news}
    with_critical_news = {event.model for event in news if event.level is Severity.CRITICAL}
    in_trouble = with_critical_news | {
        alert.model
        for alert in alerts
        if alert.peak is Severity.CRITICAL and not alert.acknowledged_until
    }
    plan = {}
    for address in {**regular, **critical}:
        own = regular.get(address, [])
        extra = [model for model in critical.get(address, []) if model in in_trouble]
        has_news = not (with_news.isdisjoint(own) and with_critical_news.isdisjoint(extra))
        reason = reason_to_mail(
            has_news, last_message.get(address), night, every_night and bool(own)
        )
        if reason and (own or extra):
            plan[address] = Mailing(tuple(sorted({*own, *extra})), reason)
    return plan
