"""Reach the URLs that the configuration no longer gives.

History has only their names. That is enough for one that is a variable, while it is still set.
"""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date

from psi_jobs.alerts.audience import Audience
from psi_jobs.alerts.records import Event
from psi_jobs.channels.notification import NotificationChannel
from psi_jobs.config.notify import NotifyUrl, url_once_called
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.errors import ConfigError
from psi_jobs.history.database import History
from psi_jobs.jobs.notify.departures import farewell_notices, former_readers, recent_readers

log = logging.getLogger(__name__)


def with_recent_urls(settings: RuntimeSettings, history: History, night: date) -> RuntimeSettings:
    """For a broken configuration, whose models, or whose `notify`, cannot be read."""
    recent = _urls_called(recent_readers(history, NotificationChannel.name, night))
    return settings.model_copy(update={"notify": [*settings.notify, *recent]})


def tell_removed_urls(settings: RuntimeSettings, events: Sequence[Event], night: date) -> None:
    """Try once, and fail nothing: a URL is often removed because it is dead."""
    names = {name for event in events for name in former_readers(event, NotificationChannel.name)}
    if not names:
        return
    in_use = {_address(url) for url in NotificationChannel(settings).urls.values()}
    removed = [url for url in _urls_called(sorted(names)) if _address(url) not in in_use]
    channel = NotificationChannel(RuntimeSettings(notify=removed))
    for notice, readers in farewell_notices(channel, Audience({}), events, night):
        for name, refusal in channel.send_now(notice, readers).items():
            log.warning("%s could not be told that it was removed: %s.", name, refusal.reason)


def _urls_called(names: Iterable[str]) -> list[NotifyUrl]:
    return [url for url in map(url_once_called, names) if url]


def _address(url: NotifyUrl) -> str | None:
    with suppress(ConfigError):
        return url.filled_in()
    return None
