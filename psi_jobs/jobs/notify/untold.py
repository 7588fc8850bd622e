"""Which events the next messages must tell of, because no reader has had them."""

from datetime import date
from typing import NamedTuple

from psi_jobs.alerts.records import LoggedEvent
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.history import outbox, owed
from psi_jobs.history.database import History
from psi_jobs.history.outbox import DeliveryState

OWED_NIGHTS = 28  # after that, only what concerns an open alert is worth telling


class Untold(NamedTuple):
    """Owed events that are in no waiting message."""

    events: list[LoggedEvent]  # any message that goes includes these
    due: list[LoggedEvent]  # if one of these is news, a message goes


def find_untold(settings: RuntimeSettings, history: History, night: date) -> Untold:
    everything = owed.still_owed(history)
    lapsed = {event.id for event in everything if _has_lapsed(event, night)}
    owed.settle(history, lapsed)
    spoken_for = lapsed | outbox.events_in(history, DeliveryState.WAITING)
    # While the models cannot be read, their events wait for a night on which they can.
    events = [
        event
        for event in everything
        if event.id not in spoken_for and (settings.knows_models or event.model == PROJECT)
    ]
    # What may have arrived causes no message of its own, or a slow server would get one nightly.
    first = min((event.reported_on or night for event in events), default=night)
    perhaps_told = outbox.events_in(history, DeliveryState.UNCONFIRMED, first)
    return Untold(events, [event for event in events if event.id not in perhaps_told])


def _has_lapsed(event: LoggedEvent, night: date) -> bool:
    is_live = event.alert is not None and not event.alert.closed_on and event.asks_for_action
    return (night - (event.reported_on or night)).days > OWED_NIGHTS and not is_live
