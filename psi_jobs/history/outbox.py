"""Messages, stored whole so that every attempt sends the same bytes, and who still awaits each."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.periods import Period
from psi_jobs.history.database import History, Row
from psi_jobs.history.tables import deliveries, messages, now

NIGHTLY = "nightly"
_WAITING = deliveries.c.state == "waiting"


class Letter(NamedTuple):
    message_id: str
    subject: str
    content: bytes


def queue(
    history: History, kind: str, night: date, moment: datetime, letter: Letter, to: Iterable[str]
) -> None:
    values = {"kind": kind, "night": night, "queued_at": moment, **letter._asdict()}
    message = history.insert(messages, values)
    history.insert_many(
        deliveries, [(message, address, "waiting", 0, None, None) for address in to]
    )


def last_message(history: History, recipient: str) -> Row | None:
    query = (
        sa.select(messages.c.night, messages.c.queued_at)
        .join(deliveries)
        .where(deliveries.c.recipient == recipient, messages.c.kind == NIGHTLY)
        .order_by(deliveries.c.message.desc())
    )
    found = history.rows(query.limit(1))
    return found[0] if found else None


def recipients_of(history: History, kind: str, nights: Period) -> set[str]:
    query = sa.select(deliveries.c.recipient).join(messages)
    found = history.rows(query.where(messages.c.kind == kind, messages.c.night.between(*nights)))
    return {row.recipient for row in found}


def waiting(history: History) -> Sequence[Row]:
    """Oldest message first."""
    query = sa.select(deliveries, messages.c.night, messages.c.subject).join(messages)
    return history.rows(
        query.where(_WAITING).order_by(deliveries.c.message, deliveries.c.recipient)
    )


def content(history: History, message: int) -> bytes:
    return bytes(history.scalar(sa.select(messages.c.content).where(messages.c.id == message)))


def record_attempt(history: History, message: int, errors: Mapping[str, str | None]) -> None:
    """`errors` has None for each recipient that the server accepted."""
    with history.transaction():
        for recipient, error in errors.items():
            outcome = {"last_error": error} if error else {"state": "sent", "sent_at": now()}
            own = (deliveries.c.message == message) & (deliveries.c.recipient == recipient)
            counted = {"attempts": deliveries.c.attempts + 1, **outcome}
            history.run(deliveries.update().where(own).values(counted))


def withdraw(history: History, recipients: Iterable[str]) -> None:
    gone = _WAITING & deliveries.c.recipient.in_(list(recipients))
    history.run(deliveries.update().where(gone).values(state="withdrawn"))
