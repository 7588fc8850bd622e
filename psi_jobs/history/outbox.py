"""Messages, stored whole so that every attempt sends the same bytes, and who still awaits each."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.messages import Message
from psi_jobs.domain.periods import Period
from psi_jobs.history.database import History, select_record
from psi_jobs.history.tables import deliveries, messages, now

NIGHTLY = "nightly"  # the subject matter of a night's message. A pack's names its period.


class DeliveryState(StrEnum):
    """What has become of a message for one recipient."""

    WAITING = "waiting"
    SENT = "sent"
    WITHDRAWN = "withdrawn"  # the recipient was removed from the configuration first


class Addressed(NamedTuple):
    """A message, and where it is to go."""

    channel: str
    recipients: Sequence[str]
    message: Message


class LastMessage(NamedTuple):
    """When a recipient was last written to about a night."""

    night: date
    queued_at: datetime


class WaitingDelivery(NamedTuple):
    """A message that has not yet reached one of its recipients."""

    message: int  # its id in psi_messages
    channel: str
    night: date
    recipient: str
    attempts: int
    last_error: str | None


_WAITING = deliveries.c.state == str(DeliveryState.WAITING)
_DELIVERIES = deliveries.join(messages)


def queue(history: History, kind: str, night: date, moment: datetime, addressed: Addressed) -> None:
    values = {"channel": addressed.channel, "kind": kind, "night": night, "queued_at": moment}
    message = history.insert(messages, values | addressed.message._asdict())
    waiting = {"message": message, "state": str(DeliveryState.WAITING), "attempts": 0}
    each = [waiting | {"recipient": recipient} for recipient in addressed.recipients]
    history.run_for_each(deliveries.insert(), each)


def last_message(history: History, channel: str, recipient: str) -> LastMessage | None:
    query = select_record(LastMessage, messages).select_from(_DELIVERIES)
    query = query.where(deliveries.c.recipient == recipient, _is_about(channel, NIGHTLY))
    return history.first(LastMessage, query.order_by(deliveries.c.message.desc()))


def recipients_of(history: History, channel: str, kind: str, nights: Period) -> list[str]:
    query = sa.select(deliveries.c.recipient).select_from(_DELIVERIES)
    rows = history.rows(query.where(_is_about(channel, kind), messages.c.night.between(*nights)))
    return sorted({row.recipient for row in rows})


def waiting(history: History) -> list[WaitingDelivery]:
    """Return what is waiting on every channel, oldest message first."""
    query = select_record(WaitingDelivery, deliveries, messages).select_from(_DELIVERIES)
    oldest_first = query.where(_WAITING).order_by(deliveries.c.message, deliveries.c.recipient)
    return history.records(WaitingDelivery, oldest_first)


def content(history: History, message: int) -> bytes:
    return bytes(history.scalar(sa.select(messages.c.content).where(messages.c.id == message)))


def record_attempt(history: History, message: int, errors: Mapping[str, str | None]) -> None:
    """`errors` has None for each recipient that the server accepted."""
    with history.transaction():
        for recipient, error in errors.items():
            sent = {"state": str(DeliveryState.SENT), "sent_at": now()}
            outcome = {"last_error": error} if error else sent
            _update(history, message, recipient, attempts=deliveries.c.attempts + 1, **outcome)


def withdraw(history: History, delivery: WaitingDelivery) -> None:
    _update(history, delivery.message, delivery.recipient, state=str(DeliveryState.WITHDRAWN))


def _update(history: History, message: int, recipient: str, **values: Any) -> None:
    delivery = (deliveries.c.message == message) & (deliveries.c.recipient == recipient)
    history.run(deliveries.update().where(delivery).values(values))


def _is_about(channel: str, kind: str) -> sa.ColumnElement[bool]:
    return (messages.c.channel == channel) & (messages.c.kind == kind)
