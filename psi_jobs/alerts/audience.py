"""Who reads about which model, and whether tonight is worth a message to them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from types import MappingProxyType
from typing import NamedTuple

from psi_jobs.alerts.records import Alert, Event, Severity
from psi_jobs.domain.calendar import Calendar

REMINDER_DAYS = 7


@dataclass(frozen=True)
class Audience:
    """The recipients of one channel, each with the names of the models that they read about."""

    regular: Mapping[str, Sequence[str]]  # PROJECT among the names means the project's problems
    critical: Mapping[str, Sequence[str]] = field(default_factory=dict)  # only while critical
    every_night: bool = False

    @property
    def recipients(self) -> list[str]:
        return list({**self.regular, **self.critical})


class Mailing(NamedTuple):
    """The models that a recipient hears about tonight, and why they get a message."""

    models: tuple[str, ...]
    reason: str


def reason_to_mail(
    has_news: bool,
    last_message: date | None,
    night: date,
    every_night: bool,
    calendars: Collection[Calendar] = (),
) -> str | None:
    """Return why a recipient gets a message tonight, or None. `calendars` are their models'."""
    if has_news:
        return "something is new, worse, back, resolved or changed"
    if last_message is None:
        return "this is the first report"
    if calendars and not any(calendar.is_daily for calendar in calendars):
        for calendar in calendars:
            if calendar.day_of(night) > calendar.day_of(last_message):
                return f"another {calendar.noun} has ended"
    elif (night - last_message).days >= REMINDER_DAYS:
        return "it is a week since the last message"
    return "a message was asked for every night" if every_night and last_message < night else None


def plan_mail(
    audience: Audience,
    open_alerts: Iterable[Alert],
    unreported: Iterable[Event],
    last_message: Mapping[str, date],
    night: date,
    calendars: Mapping[str, Calendar] = MappingProxyType({}),
) -> dict[str, Mailing]:
    """Choose the recipients to write to tonight."""
    news = [event for event in unreported if event.is_news]
    with_news = {event.model for event in news}
    with_critical_news = {event.model for event in news if event.level is Severity.CRITICAL}
    in_trouble = with_critical_news | {
        alert.model
        for alert in open_alerts
        if alert.peak is Severity.CRITICAL and not alert.acknowledged_until
    }
    plan = {}
    for recipient in audience.recipients:
        usual = audience.regular.get(recipient, [])
        extra = [model for model in audience.critical.get(recipient, []) if model in in_trouble]
        has_news = bool(with_news.intersection(usual) or with_critical_news.intersection(extra))
        every_night = audience.every_night and bool(usual)
        theirs = [calendars[model] for model in (*usual, *extra) if model in calendars]
        reason = reason_to_mail(has_news, last_message.get(recipient), night, every_night, theirs)
        if reason and (usual or extra):
            plan[recipient] = Mailing(tuple(sorted({*usual, *extra})), reason)
    return plan
