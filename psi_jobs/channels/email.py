"""Email, by SMTP."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from email.utils import parseaddr
from functools import cached_property, partial
from typing import ClassVar, Self

from psi_jobs.alerts.audience import Audience
from psi_jobs.channels.base import Channel, Send
from psi_jobs.channels.mime import mime_message, without_attachment
from psi_jobs.channels.smtp import smtp_session
from psi_jobs.channels.smtp_connection import smtp_settings
from psi_jobs.config.mail import Email
from psi_jobs.config.model import Model
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.domain.messages import Message, Notice


@dataclass(frozen=True)
class EmailChannel(Channel):
    """Sends the whole report as text and HTML, with its CSV or the pack attached."""

    name: ClassVar[str] = "email"
    server: ClassVar[str] = "mail server"
    carries_files: ClassVar[bool] = True

    email: Email
    settings: RuntimeSettings

    @classmethod
    def from_settings(cls, settings: RuntimeSettings) -> Self | None:
        return cls(settings.email, settings) if settings.email else None

    @property
    def sender(self) -> str:
        return _mailbox(self.email.sender)

    def audience(self, models: Sequence[Model]) -> Audience:
        regular: dict[str, list[str]] = {}
        critical: dict[str, list[str]] = {}
        first_spelling: dict[str, str] = {}  # addresses that differ only in case are one reader

        def add(readers: dict[str, list[str]], addresses: Iterable[str], *names: str) -> None:
            for address in map(_mailbox, addresses):
                reader = first_spelling.setdefault(address.lower(), address)
                readers.setdefault(reader, []).extend(names)

        add(regular, self.email.to, PROJECT)
        for model in models:
            add(regular, model.email.to or self.email.to, PROJECT, model.name)
            add(critical, [*self.email.critical_to, *model.email.critical_to], model.name)
        return Audience(regular, critical, self.email.every_night)

    def compose(self, notice: Notice, recipients: Sequence[str]) -> Message:
        return mime_message(self.email.sender, recipients, notice)

    def lighten(self, content: bytes) -> bytes | None:
        return without_attachment(content)

    def session(self) -> AbstractContextManager[Send]:
        return self._connect()

    @cached_property
    def _connect(self) -> Callable[[], AbstractContextManager[Send]]:
        """One token serves all of a run's messages."""
        smtp = smtp_settings(self.email.smtp)
        ca_file = self.settings.path(smtp.ca_file) if smtp.ca_file else None
        token = None
        if smtp.oauth2:
            from psi_jobs.channels.oauth import access_token  # few nights need an HTTP client

            token = access_token(smtp.oauth2, ca_file, smtp.timeout_seconds)
        return partial(smtp_session, smtp, self.sender, ca_file, token)


def _mailbox(address: str) -> str:
    return parseaddr(address)[1]
