"""Decide whether a stored baseline still serves a model's configuration."""

from itertools import chain
from typing import Any

import numpy as np

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.config.secrets import stored_form, without_login
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.names import find_name
from psi_jobs.domain.privacy import Privacy
from psi_jobs.errors import PsiError

CONTENTS = "contents of the bins file"


def definition_of(project: Project, model: Model) -> dict[str, Any]:
    """Return the settings that pick the baseline's rows.

    Logins and the main warehouse's address are not among them, and so may change freely.
    """
    baseline = model.baseline
    rows = baseline if baseline.table or baseline.query or baseline.file or baseline.bins else model
    layout = baseline.long or model.long
    source = {
        "warehouse": baseline.warehouse and without_login(baseline.warehouse),
        "table": rows.table,
        "query": rows.query and stored_form(rows.query),
        "file": baseline.file,
        "bins": baseline.bins,
        "rows": baseline.rows,
        CONTENTS: _contents_of_bins_file(project, model),
        "decimal": baseline.stated_decimal if baseline.bins else baseline.file and baseline.decimal,
        "period": baseline.period and str(baseline.period),
        "time_column": (baseline.time_column or model.time_column).casefold(),
        "time_column_zone": baseline.time_column_zone or model.time_column_zone,
        "weight": model.weight and model.weight.casefold(),
        "timezone": project.timezone,
        "long": layout and layout.model_dump(exclude_none=True),
    }
    return {
        "source": {key: value for key, value in source.items() if value},
        "segments": sorted({name.casefold() for name in model.segments}),
    }


def _contents_of_bins_file(project: Project, model: Model) -> str | None:
    """Return None if there is no such file. Whoever makes a baseline of it reports its faults."""
    if not (model.baseline.bins and (path := project.path(model.baseline.bins)).exists()):
        return None
    from psi_jobs.jobs.baseline.documented.table import digest_of, read_table

    try:
        return digest_of(read_table(path, model.baseline))
    except PsiError:
        return "unreadable"


def reasons_to_refit(project: Project, model: Model, baseline: Baseline) -> list[str]:
    """List the settings that the baseline no longer fits. Monitoring fewer features is fine."""
    wanted, stored = definition_of(project, model), baseline.definition
    keys = sorted(wanted["source"].keys() | stored["source"].keys())
    if CONTENTS not in wanted["source"]:  # the baseline is frozen, so its file may go
        keys = [key for key in keys if key != CONTENTS]
    changed = [key for key in keys if wanted["source"].get(key) != stored["source"].get(key)]
    if wanted["segments"] != stored["segments"]:
        changed.append("segments")
    kept = model.monitored(baseline.features)
    changed += [f"bins of {n}" for n, f in kept.items() if model.binning_of(n) != f.binning]
    shown = baseline.columns_with(Privacy.SHOWN)
    columns = [*kept, *baseline.segments]
    changed += [f"values of {n}" for n in columns if model.shows_values_of(n) != (n in shown)]
    changed += [f"precision of {n}" for n, f in kept.items() if _misplaces_stated_values(f)]
    # A refit would leave out text that cannot be read again, unless `kind` says what it is.
    unreadable = [
        name
        for name, holds in baseline.unmonitored.items()
        if holds is ColumnType.FORMATTED_TEXT and not model.binning_of(name).kind
    ]
    identifiers = [n for n, holds in baseline.unmonitored.items() if holds is ColumnType.IDENTIFIER]
    named = [*model.required_features, *filter(model.shows_values_of, identifiers)]
    accounted_for = {*kept, *unreadable}
    asked_for = [
        name for name in named if model.monitors(name) and not find_name(name, accounted_for)
    ]
    changed += [
        f"{name} added" for name in [*filter(model.monitors, baseline.unselected), *asked_for]
    ]
    return list(dict.fromkeys(changed)) or ([] if kept else ["features"])


def _misplaces_stated_values(feature: Feature) -> bool:
    """Release 1.0 counted a REAL 0.7 as under an edge or a cut-off of 0.7."""
    if feature.type is not ColumnType.REAL or feature.precision.is_single or not feature.bins:
        return False
    stated = [*feature.binning.edges, *filter(None, chain(*feature.binning.cutoffs))]
    return any(float(np.float32(value)) < value for value in stated)
