"""The changes to the monitoring that a report lists."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from psi_jobs.alerts.records import Event, LoggedEvent
from psi_jobs.phrases import listing


class ListedChange(NamedTuple):
    """One change, which may have been recorded for several models."""

    model: str  # their names
    reason: str
    actor: str | None
    recorded_at: datetime | None
    origin: str


def listed_changes(events: Iterable[Event]) -> list[ListedChange]:
    """Those that are news come first."""
    alike: dict[tuple[str, str | None, str], list[Event]] = defaultdict(list)
    for event in sorted(events, key=lambda event: not event.is_news):
        if not (event.alert or event.is_routine):
            alike[event.reason, event.actor, event.origin].append(event)
    listed = []
    for (reason, actor, origin), same in alike.items():
        names = list(dict.fromkeys(event.model or "All models" for event in same))
        recorded_at = same[0].recorded_at if isinstance(same[0], LoggedEvent) else None
        listed.append(ListedChange(listing(names, 3), reason, actor, recorded_at, origin))
    return listed
