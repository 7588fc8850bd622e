"""The interface of a channel."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar, Self

from psi_jobs.alerts.audience import Audience
from psi_jobs.config.model import Model
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.messages import Message, Notice, Refusal, Refused
from psi_jobs.phrases import listing

# Sends one message's content, and returns the recipients that were refused, each with the reason.
Send = Callable[[Sequence[str], bytes], dict[str, Refusal]]


class Channel(ABC):
    """One way of reaching readers. The outbox, retries and the choice of news are done for it."""

    name: ClassVar[str]  # stored with each message, so it must never change
    server: ClassVar[str]  # what error messages call the other end
    carries_files: ClassVar[bool] = False  # only such a channel is sent the monthly pack
    is_brief: ClassVar[bool] = False  # it gets a few lines with no values, and not the report
    has_one_server: ClassVar[bool] = True  # if so, only another channel can tell of its failure

    @classmethod
    @abstractmethod
    def from_settings(cls, settings: RuntimeSettings) -> Self | None:
        """Return the channel, or None if the project does not use it."""

    @abstractmethod
    def audience(self, models: Sequence[Model]) -> Audience:
        """Say who reads about these models. Recipients are stored and shown, so none is secret."""

    @abstractmethod
    def compose(self, notice: Notice, recipients: Sequence[str]) -> Message: ...

    @abstractmethod
    def session(self) -> AbstractContextManager[Send]:
        """Connect, to send one message. If that fails, raise PsiError with Failure.MAIL."""

    def lighten(self, content: bytes) -> bytes | None:
        """Return a smaller form of a message whose content was refused, if it has one."""
        return None

    @property
    def sender(self) -> str:
        """Who the messages come from, as `check` says it."""
        return "psi-jobs"

    def can_reach(self, recipient: str) -> bool:
        """Say whether a recipient can be written to, even if the configuration lacks them."""
        return True

    def probe(self, recipients: Sequence[str]) -> str:
        """Try what can be tried without sending, for `check`. If that fails, raise PsiError."""
        with self.session():
            return f"The server answers. {self.sender} will write to {listing(recipients)}."

    def describe(self, recipient: str, refusal: Refusal) -> str:
        did = "did not confirm the message to" if refusal.kind is Refused.UNCONFIRMED else "refused"
        return f"The {self.server} {did} {recipient}: {refusal.reason}."

    def send_now(self, notice: Notice, recipients: Sequence[str]) -> dict[str, Refusal]:
        """Send without the outbox, and so with no second try. Return those that were refused."""
        with self.session() as send:
            return send(recipients, self.compose(notice, recipients).content)
