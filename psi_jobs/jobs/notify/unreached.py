"""Tell of a channel or URL that stays dead, through the others. Its silence looks like calm."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from psi_jobs.alerts.records import Change, Event
from psi_jobs.channels import configured_channels
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.history import alerts, nights, outbox
from psi_jobs.history.database import History
from psi_jobs.history.outbox import DeliveryState, FailedDelivery
from psi_jobs.phrases import listing


def record_unreached(settings: RuntimeSettings, history: History, night: date) -> None:
    """Make news, once, of each failure that began before the previous night and outlasted it."""
    channels = configured_channels(settings)
    if len(channels) < 2 and all(channel.has_one_server for channel in channels):
        return
    previous = nights.latest_night(history, before=night) or date.min
    readers = [
        (channel, recipient, outbox.failures_since_last_sent(history, channel.name, recipient))
        for channel in channels
        for recipient in channel.audience(settings.all_models()).recipients
    ]
    working = {channel.name for channel, _, failed in readers if not failed}
    alike: dict[tuple[date, str], list[str]] = defaultdict(list)
    for channel, recipient, failed in readers:
        has_witness = working - {channel.name} if channel.has_one_server else working
        if has_witness and _has_lasted(failed, previous):
            alike[failed[0].night, failed[0].last_error.removesuffix(".")].append(recipient)
    events = []
    for (since, error), recipients in alike.items():
        if untold := sorted(set(recipients) - _already_told(history, since)):
            reason = (
                f"No message reached {listing(untold, 3)} from {since} to {previous}, so silence "
                f"there does not mean stable. Ask the data engineer. The cause: {error}."
            )
            details = {"unreached": untold, "since": str(since)}
            events.append(Event(PROJECT, night, Change.READER_GONE, reason, details=details))
    with history.transaction():
        alerts.save(history, [], events)


def _has_lasted(failed: Sequence[FailedDelivery], night: date) -> bool:
    is_current = any(one.night == night or one.state == DeliveryState.WAITING for one in failed)
    return is_current and failed[0].night < night


def _already_told(history: History, since: date) -> set[str]:
    return {
        recipient
        for event in alerts.reported_since(history, since)
        if event.details.get("since") == str(since)
        for recipient in event.details.get("unreached", ())
    }
