"""Make a baseline from a bins file, checked against the configuration and the model's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from psi_jobs.config import limits
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE, FeatureCounts, SegmentCounts, rows_in
from psi_jobs.domain.method import Binning
from psi_jobs.domain.names import find_name
from psi_jobs.domain.privacy import Privacy
from psi_jobs.jobs.baseline.definition import definition_of
from psi_jobs.jobs.baseline.documented.levels import listed_bins
from psi_jobs.jobs.baseline.documented.notation import (
    looks_like_an_interval,
    looks_like_levels,
    number_parts,
)
from psi_jobs.jobs.baseline.documented.numbers import InexactCutoff, numeric_bins
from psi_jobs.jobs.baseline.documented.table import Entry, Table, read_table
from psi_jobs.jobs.baseline.plan import recent_period, refuse_mistyped_exclusions
from psi_jobs.jobs.baseline.screen import Screened, screen_levels
from psi_jobs.phrases import suggestion
from psi_jobs.screening.withholding import is_stand_in
from psi_jobs.warehouse.census import take_census
from psi_jobs.warehouse.layouts import for_any_day
from psi_jobs.warehouse.source import Source

# `baseline show` writes a fitted baseline's common values and the ranges between them.
MOST_NUMERIC_LINES = 3 * limits.BINS + limits.SPECIAL_VALUES


def documented_baseline(project: Project, model: Model, live: Source, day: date) -> Baseline:
    """The model's recent rows, up to `day`, show what its columns hold."""
    assert model.baseline.bins
    if model.segments:
        why = "a bins file has no segments to compare with. Remove them, or use a baseline of rows."
        raise project.mistake(model, ["segments"], why)
    table = read_table(project.path(model.baseline.bins), model.baseline)
    live, recent = for_any_day(live), recent_period(model, day)
    live.find(model.time_column, "time_column")
    # A long layout with no recent rows names no features, so the file is taken at its word.
    available = live.features(recent) or {
        of[0].line.feature: ColumnType.EMPTY for of in table.values()
    }
    in_file = _by_column(model, table, available)
    _check_names(project, model, available, in_file)
    monitored = model.monitored(in_file)
    as_held = {name: Feature(name, available[name], model.binning_of(name)) for name in monitored}
    census = take_census(live, recent, [], as_held.values())
    screened = screen_levels(model, census, as_held, [])
    if not census.total:  # nothing speaks against a file that has intervals for a column of text
        screened.numbers.update(dict.fromkeys(as_held, ColumnType.NUMERIC_TEXT))
    features, counts = {}, {}
    for name, entries in monitored.items():
        features[name], counts[name] = _feature(
            project, model, live, as_held[name], entries, screened
        )
    return Baseline(
        model=model.name,
        definition=definition_of(project, model),
        features=features,
        counts={WHOLE: SegmentCounts(max(map(rows_in, counts.values())), counts)},
        unselected=[name for name in in_file if name not in monitored],
        undocumented=[name for name in available if name not in in_file and model.monitors(name)],
        privacy=_privacy(model, features, screened),
    )


def _by_column(model: Model, table: Table, available: Mapping[str, ColumnType]) -> Table:
    """Key the file's features by the names of their columns, and put them in that order."""
    found = {}
    for entries in table.values():
        line = entries[0].line
        # An apostrophe keeps a spreadsheet from running a name such as "=total".
        name = find_name(line.feature, available) or find_name(
            line.feature.removeprefix("'"), available
        )
        if not name and model.monitors(line.feature):
            hint = suggestion(line.feature, available)
            raise line.mistake(f"the model has no feature {line.feature!r}. {hint}")
        name = name or line.feature
        if model.monitors(name) and not (
            available[name].can_be_feature or model.binning_of(name).kind
        ):
            raise line.mistake(f"{name!r} holds {available[name]}, which cannot be a feature.")
        found[name] = entries
    return {name: found[name] for name in [*available, *sorted(found)] if name in found}


def _check_names(
    project: Project, model: Model, available: Mapping[str, ColumnType], in_file: Table
) -> None:
    for key, name in model.named_features():
        is_needed = key[0] != "importance" and model.monitors(name)
        if not find_name(name, in_file if is_needed else available):
            why = f"{model.baseline.bins} has no feature {name!r}. {suggestion(name, in_file)}"
            raise project.mistake(model, key, why)
    if not 0 < (count := sum(map(model.monitors, in_file))) <= limits.FEATURES:
        message = f"{count:,} of its features would be monitored, but a model needs from 1"
        raise project.mistake(model, ["baseline", "bins"], f"{message} to {limits.FEATURES:,}.")
    refuse_mistyped_exclusions(project, model, in_file, available)


def _feature(
    project: Project,
    model: Model,
    live: Source,
    feature: Feature,
    entries: Sequence[Entry],
    screened: Screened,
) -> tuple[Feature, FeatureCounts]:
    name, holds, binning = feature.name, feature.type, feature.binning
    cutoffs_key = ["cutoffs", find_name(name, model.cutoffs) or name]
    if not _is_numeric(entries, holds, binning):
        if binning.cutoffs:
            why = f"{model.baseline.bins} lists levels of {name!r}, so it has no cut-offs."
            raise project.mistake(model, cutoffs_key, why)
        listed, counts = listed_bins(entries, holds)
        holds = ColumnType.TEXT if holds is ColumnType.EMPTY else holds
        return replace(feature, type=holds, listed=listed), counts
    first = entries[0].line
    if holds is ColumnType.TEXT:
        holds = ColumnType.NUMERIC_TEXT if binning.kind else screened.numbers.get(name, holds)
    if not (holds.is_number or holds is ColumnType.EMPTY):
        raise first.mistake(
            f"{name} has intervals here, but its column holds {holds}. Under `overrides`, set "
            "`kind: numeric` to read it as numbers, or `kind: categorical` if these are its levels."
        )
    if len(entries) > MOST_NUMERIC_LINES:
        raise first.mistake(f"{name} has over {MOST_NUMERIC_LINES} bins.")
    stored = live.precision_of(name)
    scales = (0 if holds is ColumnType.INTEGER else stored.decimals, binning.rounding)
    decimals = min((scale for scale in scales if scale is not None), default=None)
    try:
        bins, cells = numeric_bins(entries, binning, decimals, model.baseline.stated_decimal)
    except InexactCutoff as error:
        raise project.mistake(model, cutoffs_key, str(error)) from None
    return Feature(name, holds, binning, bins, stored.shared_with(stored)), cells


def _is_numeric(entries: Sequence[Entry], holds: ColumnType, binning: Binning) -> bool:
    """Intervals make it numeric. So do single numbers in a column of numbers, but not lists."""
    if binning.kind:
        return binning.kind == "numeric"
    texts = [entry.line.bin for entry in entries]
    if any(map(looks_like_an_interval, texts)):
        return True
    if holds is ColumnType.EMPTY:
        return not any(None in number_parts(text, ",") for text in texts)
    return holds.is_number and not any(map(looks_like_levels, texts))


def _privacy(
    model: Model, features: Mapping[str, Feature], screened: Screened
) -> dict[str, Privacy]:
    """Levels that the file lists are shown, as the user wrote them. This is about the others."""
    privacy = dict.fromkeys(filter(model.shows_values_of, features), Privacy.SHOWN)
    for name, feature in features.items():
        levels = [level for one in feature.listed or () for level in one.levels]
        was_withheld = bool(levels) and all(map(is_stand_in, levels))
        if not feature.bins and (name in screened.people or was_withheld):
            privacy.setdefault(name, Privacy.WITHHELD)
    return privacy
