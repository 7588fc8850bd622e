"""Messages, stored whole so that every attempt sends the same bytes, and who still awaits each."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from psi_jobs.alerts.records import LoggedEvent
from psi_jobs.domain.messages import Message, Refusal, Refused
from psi_jobs.domain.periods import Period
from psi_jobs.history import alerts, owed
from psi_jobs.history.database import History, select_record
from psi_jobs.history.tables import deliveries, events, messages, now

NIGHTLY = "nightly"  # the subject matter of a night's message. A pack's names its period.
FAREWELL = "farewell"  # the last message to someone who no longer reads about a model
MOST_COPIES = 3  # of a message that the server takes whole, and never confirms


class DeliveryState(StrEnum):
    """What has become of a message for one recipient."""

    WAITING = "waiting"
    SENT = "sent"
    WITHDRAWN = "withdrawn"  # the recipient was removed from the configuration first
    REFUSED = "refused"  # the server says that there is no such recipient
    REJECTED = "rejected"  # the server will not take this content
    UNCONFIRMED = "unconfirmed"  # it may have arrived, and is not sent again


class Addressed(NamedTuple):
    """A message, and where it is to go."""

    channel: str
    recipients: Sequence[str]
    message: Message
    event_ids: Sequence[int] = ()  # the owed events that it tells of


class LastMessage(NamedTuple):
    """When a recipient was last written to about a night."""

    night: date
    queued_at: datetime


class WaitingDelivery(NamedTuple):
    """A message that has not yet reached one of its recipients."""

    message: int  # its id in psi_messages
    channel: str
    kind: str
    night: date
    recipient: str
    attempts: int
    copies: int
    last_error: str | None


class FailedDelivery(NamedTuple):
    """A night's message that was tried, and is not known to have arrived."""

    night: date
    state: str
    last_error: str


_WAITING = deliveries.c.state == str(DeliveryState.WAITING)
_MAY_ARRIVE = deliveries.c.state.in_(
    [str(DeliveryState.WAITING), str(DeliveryState.SENT), str(DeliveryState.UNCONFIRMED)]
)
_DELIVERIES = deliveries.join(messages)


def queue(history: History, kind: str, night: date, moment: datetime, addressed: Addressed) -> int:
    values = {"channel": addressed.channel, "kind": kind, "night": night, "queued_at": moment}
    content = addressed.message._asdict() | {"event_ids": list(addressed.event_ids)}
    message = history.insert(messages, values | content)
    waiting = {"message": message, "state": str(DeliveryState.WAITING), "attempts": 0}
    each = [waiting | {"recipient": recipient} for recipient in addressed.recipients]
    history.run_for_each(deliveries.insert(), each)
    return message


def last_message(history: History, channel: str, recipient: str) -> LastMessage | None:
    query = select_record(LastMessage, messages).select_from(_DELIVERIES)
    query = query.where(deliveries.c.recipient == recipient, _is_about(channel, NIGHTLY))
    return history.first(LastMessage, query.order_by(deliveries.c.message.desc()))


def last_queued(history: History, channel: str, kind: str, nights: Period) -> dict[str, datetime]:
    """Return when each recipient's latest such message was queued, unless it cannot arrive."""
    query = sa.select(deliveries.c.recipient, messages.c.queued_at).select_from(_DELIVERIES)
    query = query.where(_is_about(channel, kind), messages.c.night.between(*nights), _MAY_ARRIVE)
    return {row.recipient: row.queued_at for row in history.rows(query.order_by(messages.c.id))}


def is_gone(history: History, recipient: str) -> bool:
    """Say whether the server's last word on a recipient was that there is no such one."""
    answered = deliveries.c.state.in_([str(DeliveryState.SENT), str(DeliveryState.REFUSED)])
    query = sa.select(deliveries.c.state).where(deliveries.c.recipient == recipient, answered)
    last = history.scalar(query.order_by(deliveries.c.message.desc()).limit(1))
    return bool(last == DeliveryState.REFUSED)


def failures_since_last_sent(
    history: History, channel: str, recipient: str
) -> list[FailedDelivery]:
    """Return them oldest first. `is_gone` covers a recipient who does not exist."""
    theirs = (deliveries.c.recipient == recipient) & _is_about(channel, NIGHTLY)
    sent = sa.select(sa.func.max(deliveries.c.message)).select_from(_DELIVERIES)
    last_sent = history.scalar(sent.where(theirs, deliveries.c.state == str(DeliveryState.SENT)))
    query = select_record(FailedDelivery, deliveries, messages).select_from(_DELIVERIES)
    query = query.where(
        theirs,
        deliveries.c.message > (last_sent or 0),
        deliveries.c.last_error.is_not(None),
        deliveries.c.state.not_in([str(DeliveryState.REFUSED), str(DeliveryState.WITHDRAWN)]),
    )
    return history.records(FailedDelivery, query.order_by(deliveries.c.message))


def events_in(
    history: History, channel: str | None, states: Sequence[DeliveryState], since: date = date.min
) -> set[int]:
    """Return the ids of the events in messages that are in such a state for some recipient."""
    query = sa.select(messages.c.event_ids).select_from(_DELIVERIES)
    query = query.where(deliveries.c.state.in_(list(map(str, states))), messages.c.night >= since)
    found: set[int] = set()
    for row in history.rows(query.where(messages.c.channel == channel) if channel else query):
        with history.skipping_damage("A row of psi_messages"):
            found.update(row.event_ids)
    return found


def events_with_ids(history: History, ids: Collection[int]) -> list[LoggedEvent]:
    return alerts.logged(history, history.is_among(events.c.id, list(ids))) if ids else []


def waiting(history: History) -> list[WaitingDelivery]:
    """Return what is waiting on every channel, oldest message first."""
    query = select_record(WaitingDelivery, deliveries, messages).select_from(_DELIVERIES)
    oldest_first = query.where(_WAITING).order_by(deliveries.c.message, deliveries.c.recipient)
    return history.records(WaitingDelivery, oldest_first)


def content(history: History, message: int) -> bytes:
    return bytes(history.scalar(sa.select(messages.c.content).where(messages.c.id == message)))


def record_attempt(
    history: History, tried: Sequence[WaitingDelivery], refused: Mapping[str, Refusal]
) -> None:
    """Record what became of one message. A recipient who is not in `refused` has it."""
    message = tried[0].message
    with history.transaction():
        for delivery in tried:
            outcome = _outcome(delivery, refused.get(delivery.recipient))
            _update(history, message, delivery.recipient, attempts=delivery.attempts + 1, **outcome)
        if len(refused) < len(tried):
            with history.skipping_damage(f"Row {message} of psi_messages"):
                told = sa.select(messages.c.event_ids).where(messages.c.id == message)
                owed.settle(history, history.scalar(told))


def state_after(delivery: WaitingDelivery, refusal: Refusal) -> DeliveryState:
    if refusal.kind is Refused.UNCONFIRMED and delivery.copies + 1 >= MOST_COPIES:
        return DeliveryState.UNCONFIRMED
    final = {Refused.RECIPIENT: DeliveryState.REFUSED, Refused.CONTENT: DeliveryState.REJECTED}
    return final.get(refusal.kind, DeliveryState.WAITING)


def _outcome(delivery: WaitingDelivery, refusal: Refusal | None) -> dict[str, Any]:
    if refusal is None:
        return {"state": str(DeliveryState.SENT), "sent_at": now()}
    return {
        "state": str(state_after(delivery, refusal)),
        "last_error": refusal.reason,
        "copies": delivery.copies + (refusal.kind is Refused.UNCONFIRMED),
    }


def queue_in_place_of(
    history: History, rejected: Sequence[WaitingDelivery], content: bytes
) -> list[WaitingDelivery]:
    """Queue another form of a message for the recipients to whom it could not go."""
    (row,) = history.rows(messages.select().where(messages.c.id == rejected[0].message))
    recipients = [delivery.recipient for delivery in rejected]
    message = Message(row.message_id, row.subject, content)
    with history.transaction():
        addressed = Addressed(row.channel, recipients, message, row.event_ids)
        number = queue(history, row.kind, row.night, row.queued_at, addressed)
    return [delivery._replace(message=number, attempts=0, copies=0) for delivery in rejected]


def withdraw(history: History, delivery: WaitingDelivery) -> None:
    _update(history, delivery.message, delivery.recipient, state=str(DeliveryState.WITHDRAWN))


def _update(history: History, message: int, recipient: str, **values: Any) -> None:
    delivery = (deliveries.c.message == message) & (deliveries.c.recipient == recipient)
    history.run(deliveries.update().where(delivery).values(values))


def _is_about(channel: str, kind: str) -> sa.ColumnElement[bool]:
    return (messages.c.channel == channel) & (messages.c.kind == kind)
