"""Record tonight's settings, and turn each difference from the last night's into an event."""

from contextlib import suppress
from datetime import date
from typing import Any

from psi_jobs.alerts.book import AlertBook
from psi_jobs.alerts.records import Event, Severity
from psi_jobs.alerts.settings import Edit, Settings, edit_event, find_edits, recorded_settings
from psi_jobs.channels import configured_channels
from psi_jobs.config.connections import parse_url
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.config.provenance import provenance
from psi_jobs.config.record import project_record
from psi_jobs.config.secrets import place_of
from psi_jobs.errors import ConfigError
from psi_jobs.history import nights, owed
from psi_jobs.history.damage import UNREADABLE
from psi_jobs.history.database import History

_NOT_COMPARED = "The last night's settings cannot be read from history, so any may have changed."


def take_in_edits(
    project: Project, model: Model, history: History, book: AlertBook, night: date
) -> tuple[dict[str, Any], list[Event]]:
    """Return the settings to store and their events. Tell the book which alerts they bear on."""
    settings = _settings_of(project, model)
    last = nights.latest(history, model.name)
    if last is None:
        return settings, []
    try:
        # While an Airflow connection cannot be read, it is taken to point where it did.
        if "warehouse" in last.settings.get("model", {}):
            settings["model"].setdefault("warehouse", last.settings["model"]["warehouse"])
        edits = list(find_edits(last.settings, settings))
        has_new_readers = _has_only_new_readers(last.settings, settings)
    except UNREADABLE:
        edits, has_new_readers = [Edit(_NOT_COMPARED, {})], False
    for edit in edits:
        if edit.may_silence:
            book.note_edit(edit.feature)
    if has_new_readers:
        critical = (alert for alert in book.open.values() if alert.peak is Severity.CRITICAL)
        owed.owe_again(history, [alert.id for alert in critical if not alert.acknowledged_until])
    file = provenance(project.file) if edits else {}
    return settings, [edit_event(edit, model.name, night, file) for edit in edits]


def _settings_of(project: Project, model: Model) -> dict[str, Any]:
    readers = {}
    for channel in configured_channels(project):
        audience = channel.audience([model])
        regular = [reader for reader, models in audience.regular.items() if model.name in models]
        readers[channel.name] = {"to": regular, "critical_to": list(audience.critical)}
    settings = recorded_settings(model) | {"project": project_record(project), "readers": readers}
    settings["model"].pop("warehouse", None)
    with suppress(ConfigError):
        url = parse_url(project.warehouse_of(model).url)
        settings["model"]["warehouse"] = place_of(url.render_as_string())
    return settings


def _has_only_new_readers(before: Settings, after: Settings) -> bool:
    old, new = (
        {reader.lower() for of in side.get("readers", {}).values() for reader in of["to"]}
        for side in (before, after)
    )
    return bool(old and new) and old.isdisjoint(new)
