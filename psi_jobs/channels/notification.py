"""Chat, tickets and webhooks: the URLs under `notify`."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self
from uuid import uuid4

from psi_jobs.alerts.audience import Audience
from psi_jobs.channels.base import Channel, Send
from psi_jobs.channels.chat_text import without_markup
from psi_jobs.config.model import Model
from psi_jobs.config.notify import NotifyUrl
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.domain.messages import Message, Notice, Refusal
from psi_jobs.errors import ConfigError
from psi_jobs.phrases import listing, one_line


@dataclass(frozen=True)
class NotificationChannel(Channel):
    """Sends the news in short. Each recipient is the name of a URL.

    Apprise is slow to import, so that waits until there is something to send.
    """

    name: ClassVar[str] = "notification"
    server: ClassVar[str] = "service"
    is_brief: ClassVar[bool] = True
    has_one_server: ClassVar[bool] = False

    settings: RuntimeSettings
    _silent: dict[str, Refusal] = field(default_factory=dict)  # those that gave this run no answer

    @classmethod
    def from_settings(cls, settings: RuntimeSettings) -> Self | None:
        is_used = settings.notify or any(model.notify for model in settings.all_models())
        return cls(settings) if is_used else None

    @cached_property
    def urls(self) -> Mapping[str, NotifyUrl]:
        of_models = (url for model in self.settings.all_models() for url in model.notify)
        return {url.name: url for url in (*self.settings.notify, *of_models)}

    def audience(self, models: Sequence[Model]) -> Audience:
        regular: dict[str, list[str]] = {}

        def add(urls: Iterable[NotifyUrl], *names: str) -> None:
            for url in urls:
                regular.setdefault(url.name, []).extend(names)

        add(self.settings.notify, PROJECT)
        for model in models:
            add(model.notify or self.settings.notify, PROJECT, model.name)
        return Audience(regular)

    def can_reach(self, recipient: str) -> bool:
        return recipient in self.urls

    def compose(self, notice: Notice, recipients: Sequence[str]) -> Message:
        body = "\n\n".join(filter(None, [without_markup(notice.text.strip()), notice.link]))
        title = without_markup(one_line(notice.subject))
        post = {"title": title, "body": body, "urgency": notice.urgency}
        return Message(str(uuid4()), notice.subject, json.dumps(post).encode())

    def session(self) -> AbstractContextManager[Send]:
        return nullcontext(self._send)

    def probe(self, recipients: Sequence[str]) -> str:
        from psi_jobs.channels.apprise_service import load_service

        services, mistakes = [], []
        for name in recipients:
            try:
                services.append(f"{name} is {load_service(self._url(name)).service_name}")
            except ConfigError as error:
                mistakes.append(f"{name}: {error}.")
        if mistakes:
            raise ConfigError("\n".join(mistakes))
        return f"{listing(services, 20)}. Only --send-test shows whether a message arrives."

    def describe(self, recipient: str, refusal: Refusal) -> str:
        return f"The notification to {recipient} failed: {refusal.reason}."

    def _send(self, recipients: Sequence[str], content: bytes) -> dict[str, Refusal]:
        refusals = {name: self._send_to(name, content) for name in recipients}
        return {name: refusal for name, refusal in refusals.items() if refusal}

    def _send_to(self, name: str, content: bytes) -> Refusal | None:
        from psi_jobs.channels.apprise_service import Post, load_service, send_post

        if name in self._silent:
            return self._silent[name]
        try:
            failed = send_post(load_service(self._url(name)), Post(**json.loads(content)))
        except ConfigError as error:
            return Refusal(str(error))
        if failed and failed.is_silent:
            self._silent[name] = Refusal(failed.refusal.reason)  # the rest were not sent at all
        return failed.refusal if failed else None

    def _url(self, name: str) -> str:
        if name not in self.urls:
            raise ConfigError("its URL cannot be read from the configuration")
        return self.urls[name].filled_in()
