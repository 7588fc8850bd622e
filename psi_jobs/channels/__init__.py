"""The ways of reaching readers. docs/extending.md shows how to add one."""

from importlib import import_module

from psi_jobs.channels.base import Channel
from psi_jobs.config.project import RuntimeSettings

# The module and class of each channel.
CHANNEL_CLASSES = [
    "email.EmailChannel",
    "notification.NotificationChannel",
]


def configured_channels(settings: RuntimeSettings) -> list[Channel]:
    channels = (_channel_class(path).from_settings(settings) for path in CHANNEL_CLASSES)
    return [channel for channel in channels if channel]


def _channel_class(path: str) -> type[Channel]:
    module, name = path.split(".")
    found: type[Channel] = getattr(import_module(f"{__name__}.{module}"), name)
    return found
