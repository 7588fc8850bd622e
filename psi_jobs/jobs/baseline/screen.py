"""Look at a baseline's text before it is fitted: some of it is numbers, and some is people."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import Period
from psi_jobs.screening.numeric_text import what_text_holds
from psi_jobs.screening.people import holds_people
from psi_jobs.warehouse.layouts import with_settings
from psi_jobs.warehouse.profile import LevelProfile, profile_levels
from psi_jobs.warehouse.source import Source


class Screened(NamedTuple):
    """What the categorical features and the segment columns turned out to hold."""

    numbers: dict[str, ColumnType]  # NUMERIC_TEXT or FORMATTED_TEXT
    people: list[str]


def screen_levels(
    model: Model,
    source: Source,
    features: Mapping[str, Feature],
    segments: Sequence[str],
    period: Period | None,
) -> Screened:
    """The keys of `features` are their names in the model. Each has its name in `source`."""
    categorical = {
        name: feature
        for name, feature in features.items()
        if not feature.is_numeric and feature.type is not ColumnType.BOOLEAN
    }
    found = Screened({}, [])

    def screen(name: str, profile: LevelProfile, may_be_numbers: bool) -> None:
        holds = what_text_holds(name, *profile) if may_be_numbers else ColumnType.TEXT
        if holds is ColumnType.NUMERIC_TEXT and not source.sql.reads(holds):
            holds = ColumnType.FORMATTED_TEXT
        if holds is not ColumnType.TEXT:
            found.numbers[name] = holds
        elif not model.shows_values_of(name) and holds_people(name, profile.levels, profile.rows):
            found.people.append(name)

    names = {feature.name: name for name, feature in categorical.items()}
    types = {feature.name: feature.type for feature in categorical.values()}
    for column, profile in profile_levels(source, types, period):
        is_open_to_it = types[column] is ColumnType.TEXT and not model.binning_of(column).kind
        screen(names[column], profile, is_open_to_it and names[column] not in segments)

    # In the long layout too, a segment column is a column of its own.
    wide = with_settings(source, source.settings._replace(long=None))
    names = {wide.find(name, "segments"): name for name in segments if name not in categorical}
    for column, profile in profile_levels(wide, {c: wide.columns[c] for c in names}, period):
        screen(names[column], profile, may_be_numbers=False)
    return found
