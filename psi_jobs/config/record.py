"""The settings as flat, plain values without secrets, so that history can keep them.

Everything is included unless it is named here, so a new setting is covered by default. A value that
is the default is left out.
"""

import os
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

from psi_jobs.config.model import CutoffTolerance, Model
from psi_jobs.config.project import Project
from psi_jobs.config.secrets import options_that_choose_rows, place_of, stored_form

Record = dict[str, Any]  # its keys are dotted, as in "baseline.start"

# These are recorded in another form, as each feature's rules or as the readers.
_RULES = {"thresholds", "empty_bins", "epsilon", "significance", "alert_on"}
_OF_THE_MODEL = _RULES | {"exclude", "features", "holidays", "volume_tolerance", "email", "notify"}


def model_record(model: Model) -> Record:
    values = model.model_dump(mode="json", exclude_defaults=True, exclude=_OF_THE_MODEL)
    values["overrides"] = {
        name.casefold(): override.model_dump(mode="json", exclude_unset=True, exclude=_RULES)
        for name, override in model.overrides.items()
    }
    return dict(_flattened(values))


def project_record(project: Project) -> Record:
    email = {"to": True, "critical_to": True, "smtp": {"username", "password", "oauth2"}}
    left_out: dict[str, Any] = {"models": True, "warehouse": True, "email": email, "notify": True}
    values = project.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude=left_out)
    if project.templates:
        values["template_files"] = {
            file.name: sha256(file.read_bytes()).hexdigest()[:12]
            for file in sorted(project.path(project.templates).glob("*.j2"))
            if file.is_file() and os.access(file, os.R_OK)
        }
    return dict(_flattened(values))


def section_of(record: Record, name: str) -> dict[str, Any]:
    """Return the recorded keys under one name, such as `cutoff_tolerance`."""
    prefix = f"{name}."
    return {k.removeprefix(prefix): value for k, value in record.items() if k.startswith(prefix)}


def default_of(key: str) -> Any:
    tolerances = {f"cutoff_tolerance.{k}": one for k, one in CutoffTolerance.model_fields.items()}
    field = (Model.model_fields | Project.model_fields | tolerances).get(key)
    return None if field is None or field.is_required() or field.default_factory else field.default


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        key = f"{prefix}{name}"
        if name == "connect_args":
            value = options_that_choose_rows(value)
        if isinstance(value, dict):
            yield from _flattened(value, f"{key}.")
        elif isinstance(value, list) and all(isinstance(item, str) for item in value):
            yield key, sorted(value)
        elif not isinstance(value, str):
            yield key, value
        elif name == "query":
            yield key, stored_form(value)
        else:
            yield key, place_of(value) if "://" in value else value
