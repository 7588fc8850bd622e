"""What is sent to readers, whichever channel carries it."""

from enum import Enum, StrEnum, auto
from typing import IO, NamedTuple


class Attachment(NamedTuple):
    """A file to send. It can be large, so it is read from `content` only when it is needed."""

    name: str
    media_type: str
    content: IO[bytes]


class Urgency(StrEnum):
    """How much a notice matters. A service may colour it, or open a ticket, by this."""

    CALM = "calm"  # everything was checked, and nothing is open
    ROUTINE = "routine"
    ATTENTION = "attention"
    CRITICAL = "critical"


class Notice(NamedTuple):
    """Something to tell readers. A channel uses as much of it as it can carry."""

    subject: str
    text: str
    html: str | None = None
    attachment: Attachment | None = None
    urgency: Urgency = Urgency.ATTENTION
    link: str | None = None  # a last line with an address of ours, which chat may make a link


class Message(NamedTuple):
    """A notice as the bytes that a channel sends. Every attempt sends the same ones."""

    message_id: str
    subject: str
    content: bytes


class Refused(Enum):
    """Why a message did not reach a recipient, which decides whether it is sent again."""

    FOR_NOW = auto()  # the same message may go next time
    RECIPIENT = auto()  # there is no such reader
    CONTENT = auto()  # these bytes will never be taken
    UNCONFIRMED = auto()  # all of it was sent, and no answer came


class Refusal(NamedTuple):
    """What the other end said, and what that means."""

    reason: str
    kind: Refused = Refused.FOR_NOW
