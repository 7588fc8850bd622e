"""The project that this history belongs to, as it was at its latest report."""

from datetime import date
from typing import Any, NamedTuple

from psi_jobs.history.database import History, select_record
from psi_jobs.history.tables import project

_ONLY_ROW = 1


class StoredProject(NamedTuple):
    """Enough to tell the project from another, and to notice what has left its configuration."""

    file: str  # empty until this release has reported a night
    models: list[str]
    readers: list[str]
    warehouses: list[str]
    email: dict[str, Any] | None = None  # its sender and server, without the login
    last_report: date | None = None


def load(history: History) -> StoredProject:
    query = select_record(StoredProject, project).where(project.c.id == _ONLY_ROW)
    with history.skipping_damage("The row of psi_project"):
        if found := history.first(StoredProject, query):
            return found._replace(
                models=sorted(found.models),
                readers=sorted(found.readers),
                warehouses=sorted(found.warehouses),
            )
    return StoredProject("", [], [], [])


def save(history: History, stored: StoredProject) -> None:
    """Call this inside a transaction."""
    history.run(project.delete().where(project.c.id == _ONLY_ROW))
    history.run(project.insert().values(stored._asdict() | {"id": _ONLY_ROW}))
