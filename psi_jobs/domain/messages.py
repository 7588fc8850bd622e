"""What is sent to readers, whichever channel carries it."""

from enum import Enum, auto
from typing import IO, NamedTuple


class Attachment(NamedTuple):
    """A file to send. It can be large, so it is read from `content` only when it is needed."""

    name: str
    media_type: str
    content: IO[bytes]


class Notice(NamedTuple):
    """Something to tell readers. A channel uses as much of it as it can carry."""

    subject: str
    text: str
    html: str | None = None
    attachment: Attachment | None = None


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
