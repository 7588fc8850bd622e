"""What is sent to readers, whichever channel carries it."""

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
