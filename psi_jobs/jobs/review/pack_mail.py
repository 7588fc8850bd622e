"""Queue the pack for its readers. Each gets it once, and again if their part has changed."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from psi_jobs.channels.base import Channel
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.history import measurements, outbox, packs
from psi_jobs.history.database import History
from psi_jobs.history.outbox import Addressed
from psi_jobs.history.tables import now
from psi_jobs.report.pack import Pack, pack_notice, render_pack


def queue_pack(history: History, channel: Channel, pack: Pack, file: bytes) -> None:
    """A reader of every model gets the very `file`, and any other reader an extract."""
    models = [section.model for section in pack.models]
    included = {model.name for model in models}
    kind = f"pack {pack.slug}"
    if not pack.issued:
        kind += f" of {sorted(included)}"  # a part must not pass for the whole, and stop it
    served = outbox.last_queued(history, channel.name, kind, pack.period)
    readers_of: dict[tuple[frozenset[str], bool], list[str]] = defaultdict(list)
    for recipient, names in channel.audience(models).regular.items():
        is_outdated = recipient in served and _has_changed(history, pack, names, served[recipient])
        if included.intersection(names) and (recipient not in served or is_outdated):
            readers_of[frozenset(names), is_outdated].append(recipient)
    with history.transaction():
        for (their_models, is_corrected), recipients in readers_of.items():
            is_whole = included <= their_models
            theirs = pack if is_whole else pack.about(their_models)
            theirs = replace(theirs, is_corrected=is_corrected)
            notice = pack_notice(theirs, file if is_whole else render_pack(theirs).encode())
            addressed = Addressed(channel.name, recipients, channel.compose(notice, recipients))
            outbox.queue(history, kind, pack.period.end, now(), addressed)


def _has_changed(history: History, pack: Pack, names: Collection[str], since: datetime) -> bool:
    stored_at = measurements.last_stored_at(history, set(names) - {PROJECT}, pack.period)
    if stored_at and stored_at > since:
        return True
    if not pack.issued:
        return False
    later = [one for one in packs.versions(history, pack.period) if one.issued_at > since]
    if all(section.model.name in names for section in pack.models):
        return bool(later)
    return any(change.model in names for one in later for change in packs.restated(history, one.id))
