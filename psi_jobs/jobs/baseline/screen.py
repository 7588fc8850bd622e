"""Look at a baseline's text before it is fitted: some of it is numbers, and some is people."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.screening.numeric_text import what_text_holds
from psi_jobs.screening.people import holds_people
from psi_jobs.warehouse.census import Census
from psi_jobs.warehouse.profile import LevelProfile, profile_of


class Screened(NamedTuple):
    """What the categorical features and the segment columns turned out to hold."""

    numbers: dict[str, ColumnType]  # NUMERIC_TEXT or FORMATTED_TEXT
    people: list[str]


def screen_levels(
    model: Model, census: Census, features: Mapping[str, Feature], segments: Sequence[str]
) -> Screened:
    """The keys of `features` are their names in the model. Each has its name in the census."""
    source, period = census.source, census.period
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

    for name, feature in categorical.items():
        seen = census.feature_levels(feature.name)
        profile = profile_of(source, feature.name, feature.type, seen, period)
        is_open_to_it = feature.type is ColumnType.TEXT and not model.binning_of(name).kind
        screen(name, profile, is_open_to_it and name not in segments)
    for name, column in zip(segments, census.segments, strict=True):
        if name not in categorical:
            seen = census.segment_levels(column)
            profile = profile_of(source, column, source.columns[column], seen, period)
            screen(name, profile, may_be_numbers=False)
    return found
