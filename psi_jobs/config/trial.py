"""Settings that are typed on the command line, to be tried in place of a model's own."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from psi_jobs.config.document import Document
from psi_jobs.config.load import mistakes_in
from psi_jobs.config.model import Model
from psi_jobs.domain.names import find_name
from psi_jobs.errors import UsageError

# A model has these for each feature by name, and not under `overrides`.
_BY_FEATURE = ("cutoffs", "importance")


class TriedSettings(NamedTuple):
    """What to change. With a `feature`, it changes for that feature alone."""

    assignments: Sequence[str] = ()  # each is KEY=VALUE, with the value as psi.yml would have it
    warning: float | None = None
    critical: float | None = None
    feature: str | None = None

    def check(self) -> None:
        thresholds = [value for value in (self.warning, self.critical) if value is not None]
        if not (thresholds or self.assignments):
            raise UsageError("Give a setting to try, with --set, --warning or --critical.")
        if not all(0 < value < math.inf for value in thresholds):
            raise UsageError("Give --warning and --critical as numbers above 0.")
        if thresholds != sorted(thresholds):
            raise UsageError("The warning threshold is above the critical one.")


def with_settings(model: Model, tried: TriedSettings) -> Model:
    values = model.model_dump(exclude_unset=True)
    overrides = values.setdefault("overrides", {})
    feature = tried.feature and (find_name(tried.feature, overrides) or tried.feature)
    document = Document(Path("--set"))
    for assignment in tried.assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise UsageError(f"{assignment!r} is not KEY=VALUE, such as alert_on=breach.")
        path = key.split(".")
        if feature and key in _BY_FEATURE:
            path = [key, find_name(feature, values.get(key, {})) or feature]
        elif feature:
            path = ["overrides", feature, *path]
        _assign(values, path, document.parse(f"value: {text}")["value"])
    if tried.warning or tried.critical:
        # Unlike an edit, these two replace the thresholds of every feature that has its own.
        for name in [feature] if feature else [None, *overrides]:
            rules = model.rules(name)
            warning = tried.warning or rules.warning
            critical = tried.critical or max(rules.critical, warning)
            thresholds = {"warning": min(warning, critical), "critical": critical}
            _assign(
                values, ["overrides", name, "thresholds"] if name else ["thresholds"], thresholds
            )
    try:
        return Model.model_validate(values | {"name": model.name})
    except ValidationError as error:
        place, message = next(iter(mistakes_in(error, lambda place: True).items()))
        raise UsageError(f"--set {'.'.join(map(str, place))}: {message}") from None


def _assign(values: dict[str, Any], path: Sequence[str], value: Any) -> None:
    *sections, key = path
    for section in sections:
        if not isinstance(values.get(section), dict):
            values[section] = {}
        values = values[section]
    values[key] = value
