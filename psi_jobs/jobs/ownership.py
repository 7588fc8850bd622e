"""A history belongs to one project. A second would close its alerts and withdraw its mail."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from psi_jobs.channels import configured_channels
from psi_jobs.config.document import UNSET
from psi_jobs.config.project import Project, RuntimeSettings
from psi_jobs.config.secrets import place_of
from psi_jobs.errors import ConfigError
from psi_jobs.history import project as stored_project
from psi_jobs.history.database import History
from psi_jobs.history.opening import open_history
from psi_jobs.history.project import StoredProject
from psi_jobs.phrases import listing


@contextmanager
def open_own_history(settings: RuntimeSettings, create: bool = True) -> Iterator[History]:
    with open_history(settings, create) as history:
        refuse_if_not_own(settings, history)
        yield history


def refuse_if_not_own(settings: RuntimeSettings, history: History, is_draft: bool = False) -> None:
    """A draft may be an edited copy of the project's file, which is being tried."""
    owner = stored_project.load(history)
    if owner.file and _is_another(owner, settings, is_draft):
        raise ConfigError(
            f"This history belongs to another project: {owner.file}, with {listing(owner.models)}. "
            "Give this one a `history` of its own. If it is the same project, remove the old file, "
            "and run a night before you rename its models."
        )


def identity_of(project: Project) -> StoredProject:
    audiences = (channel.audience(project.models) for channel in configured_channels(project))
    readers = {reader.lower() for one in audiences for reader in one.recipients}
    # Two projects may each call their URL TEAMS_URL, so addresses tell them apart better.
    readers = {reader for reader in readers if "@" in reader} or readers
    places = {place_of(project.warehouse_of(model).url) for model in project.models}
    server = {"host", "port", "security", "ca_file", "timeout_seconds", "connection"}
    without_login: dict[str, Any] = {"sender": True, "smtp": server}
    email = None
    if project.email:
        email = project.email.model_dump(by_alias=True, include=without_login, exclude_unset=True)
    return StoredProject(
        file=str(project.file),
        models=sorted(model.name for model in project.models),
        readers=sorted(readers),
        warehouses=sorted(places),
        email=email,
    )


def _is_another(owner: StoredProject, settings: RuntimeSettings, is_draft: bool) -> bool:
    """One project may be edited or moved. Two in containers may have one path."""
    is_elsewhere = owner.file != str(settings.file)
    both_exist = is_elsewhere and not is_draft and _is_other_file(Path(owner.file), settings.file)
    if not isinstance(settings, Project):
        return both_exist
    ours = identity_of(settings)
    other_models = _are_apart(owner.models, ours.models)
    other_readers = _are_apart(owner.readers, ours.readers)
    # A command that reads only history may not have the variables that name the warehouse.
    other_warehouses = _are_apart(owner.warehouses, [w for w in ours.warehouses if UNSET not in w])
    if both_exist:
        return not set(owner.models) <= set(ours.models) or other_readers or other_warehouses
    return other_models and (is_elsewhere or (other_readers and other_warehouses))


def _is_other_file(theirs: Path, ours: Path) -> bool:
    try:
        return not theirs.samefile(ours)
    except OSError as error:
        return isinstance(error, PermissionError)


def _are_apart(theirs: Collection[str], ours: Collection[str]) -> bool:
    return bool(theirs and ours) and set(theirs).isdisjoint(ours)
