"""The models that can be reviewed. One that has left the configuration keeps its history."""

from collections.abc import Iterator, Sequence

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.config.record import section_of
from psi_jobs.domain.baseline import Baseline
from psi_jobs.errors import UsageError
from psi_jobs.history import baselines, nights
from psi_jobs.history.database import History
from psi_jobs.history.opening import open_history
from psi_jobs.jobs.ownership import identity_of
from psi_jobs.phrases import suggestion

# What a pack needs to know of a model, besides its results.
_FOR_THE_PACK = ("owner", "tier", "score", "cadence", "window_days", "lag_days", "idle_days")


def reviewable(project: Project, history: History, names: Sequence[str] | None) -> list[Model]:
    """Return the models with these names, or all that there have been if none is named."""
    configured = {model.name: model for model in project.models}
    known = list(dict.fromkeys([*configured, *baselines.models(history)]))
    for name in names or ():
        if name not in known:
            raise UsageError(f"There is no model {name!r}. {suggestion(name, known)}")
    chosen = dict.fromkeys(names or known)
    return [configured.get(name) or _as_last_recorded(project, history, name) for name in chosen]


def is_removed(project: Project, model: Model) -> bool:
    return all(model.name != known.name for known in project.models)


def every_version(project: Project, names: Sequence[str] | None) -> Iterator[Baseline]:
    """Yield each model's baselines, oldest first."""
    with open_history(project, create=False) as history:
        for model in reviewable(project, history, names):
            for baseline_id in reversed(baselines.ids_newest_first(history, model.name)):
                yield baselines.by_id(history, baseline_id)


def _as_last_recorded(project: Project, history: History, name: str) -> Model:
    """It names no real table, so it serves only commands that read history alone."""
    last = nights.latest(history, name)
    settings = last.settings if last else {}
    recorded = settings.get("model", {})
    current = identity_of(project).readers
    had = settings.get("readers", {}).get("email", {}).get("to", ())
    readers = [reader for reader in had if reader.lower() in current]
    return Model.model_validate(
        {"name": name, "table": name, "time_column": name, "baseline": {"table": name}}
        | {key: recorded[key] for key in _FOR_THE_PACK if key in recorded}
        | {"importance": section_of(recorded, "importance")}
        | {"holidays": settings.get("holidays", []), "email": {"to": readers}}
    )
