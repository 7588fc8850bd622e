"""Which events a channel's next messages must tell of, because none of its readers has had them."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from psi_jobs.alerts.records import LoggedEvent
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.domain.periods import DAY
from psi_jobs.history import outbox, owed
from psi_jobs.history.database import History
from psi_jobs.history.outbox import DeliveryState

OWED_NIGHTS = 28  # after that, only what concerns an open alert is worth telling
_GIVEN_UP = [s for s in DeliveryState if s not in (DeliveryState.WAITING, DeliveryState.SENT)]


class Untold(NamedTuple):
    """Owed events that are in no waiting message of one channel."""

    events: list[LoggedEvent]  # any message that goes includes these
    due: list[LoggedEvent]  # if one of these is news, a message goes


def owed_tonight(history: History, night: date) -> list[LoggedEvent]:
    """Return the events that no reader on any channel has had, and let go of those too old."""
    everything = owed.still_owed(history)
    lapsed = {event.id for event in everything if _has_lapsed(event, night)}
    owed.settle(history, lapsed)
    return [event for event in everything if event.id not in lapsed]


def find_untold(
    settings: RuntimeSettings,
    history: History,
    night: date,
    channel: str,
    owed_to_all: Sequence[LoggedEvent],
) -> Untold:
    everything = {e.id: e for e in [*_told_only_elsewhere(history, night, channel), *owed_to_all]}
    spoken_for = outbox.events_in(history, channel, [DeliveryState.WAITING])
    # While the models cannot be read, their events wait for a night on which they can.
    events = [
        event
        for event in everything.values()
        if event.id not in spoken_for and (settings.knows_models or event.model == PROJECT)
    ]
    # What may have arrived causes no message of its own, or a slow server would get one nightly.
    first = min((event.reported_on or night for event in events), default=night)
    perhaps_told = outbox.events_in(history, channel, [DeliveryState.UNCONFIRMED], first)
    return Untold(events, [event for event in events if event.id not in perhaps_told])


def _told_only_elsewhere(history: History, night: date, channel: str) -> list[LoggedEvent]:
    """Return what this channel gave up on. A line in a chat does not make up for a lost email."""
    since = night - OWED_NIGHTS * DAY
    missed = outbox.events_in(history, channel, _GIVEN_UP, since)
    if not missed:
        return []
    missed &= outbox.events_in(history, None, [DeliveryState.SENT], since)
    missed -= outbox.events_in(history, channel, [DeliveryState.SENT], since)
    return [
        event
        for event in outbox.events_with_ids(history, missed)
        if not _has_lapsed(event, night) and not (event.alert and event.alert.acknowledged_until)
    ]


def _has_lapsed(event: LoggedEvent, night: date) -> bool:
    is_live = event.alert is not None and not event.alert.closed_on and event.asks_for_action
    return (night - (event.reported_on or night)).days > OWED_NIGHTS and not is_live
