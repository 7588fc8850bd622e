"""One monitored model: where its rows are, its baseline, and what to watch."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated, Self

from pydantic import Field, model_validator

from psi_jobs.config import limits
from psi_jobs.config.fields import (
    WEEKDAYS,
    Addresses,
    IdleDay,
    Many,
    Mistake,
    Name,
    Section,
)
from psi_jobs.config.holidays import Holiday, is_among
from psi_jobs.config.method import Monitoring
from psi_jobs.config.notify import NotifyUrls
from psi_jobs.config.rows import BaselineRows, Rows
from psi_jobs.domain.calendar import Calendar
from psi_jobs.domain.method import Binning
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import Cadence, Period

Cutoffs = Annotated[Many[float | tuple[float, float]], Field(max_length=limits.CUTOFFS)]


class Recipients(Section):
    """The readers of one model."""

    to: Addresses = Field([], description="Readers of this model, instead of the project's.")
    critical_to: Addresses = Field([], description="Extra readers, for critical alerts only.")


class CutoffTolerance(Section):
    """The factors by which the share of rows beyond a cut-off may not grow or shrink."""

    warning: float = Field(1.5, gt=1, description="A change by this factor is a problem.")
    critical: float = Field(4, gt=1, description="For the score's cut-offs, this one is critical.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.warning > self.critical:
            raise ValueError(
                f"warning ({self.warning:g}) is above critical ({self.critical:g}). Set both."
            )
        return self


class Outcome(Section):
    """What became of each case, once it was investigated."""

    column: Name = Field(description="Holds yes or no, or NULL for a case not investigated.")
    matures_days: int = Field(
        ge=0, le=limits.MATURING_DAYS, description="Days until a day's outcomes are all known."
    )


class Model(Rows, Monitoring):
    """One monitored model."""

    name: Name = Field(max_length=200, description="Identifies the model in history and mail.")
    owner: Name | None = Field(None, description="The team or person who answers for it.")
    tier: int | None = Field(None, ge=0, le=99, description="Its tier in your model inventory.")
    time_column: Name = Field(description="Says which day a row belongs to.")
    baseline: BaselineRows
    score: Name | None = Field(None, description="The model's output, reported first.")
    outcome: Outcome | None = Field(None, description="Shows whether the score still works.")
    weight: Name | None = Field(None, description="Says how many rows each row stands for.")
    cadence: Cadence = Field("daily", description="How often the model scores.")
    window_days: int = Field(1, ge=1, le=limits.WINDOW_DAYS, description="Days in a period.")
    lag_days: int = Field(
        0, ge=0, le=limits.LOOK_BACK_DAYS, description="Days by which the load runs behind."
    )
    idle_days: Many[IdleDay] = Field([], description="Weekdays and dates with no scoring.")
    holidays: Many[Holiday] = Field(
        [], description="A country, such as GB, or dates. One holiday alone raises no alert."
    )
    volume_tolerance: float | None = Field(
        None, gt=1, description="The factor by which a day's rows may differ; default, learnt."
    )
    segments: Many[Name] = Field(
        [], max_length=limits.SEGMENT_COLUMNS, description="Columns to split the rows by."
    )
    show_values: Many[Name] = Field(
        [], description="Columns whose values may be stored and mailed, though they look personal."
    )
    cutoffs: dict[Name, Cutoffs] = Field(
        {}, description="For a feature: values, and [low, high] bands, whose share is watched."
    )
    cutoff_tolerance: CutoffTolerance = Field(default_factory=CutoffTolerance)
    importance: dict[Name, float] = Field({}, description="Ranks findings, by √PSI × importance.")
    email: Recipients = Field(default_factory=Recipients)
    notify: NotifyUrls = Field([], description="Apprise URLs, instead of the project's.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.table) == bool(self.query):
            raise ValueError("give either `table` or `query`.")
        if self.score and self.features and not find_name(self.score, self.features):
            self.features = [self.score, *self.features]
        if self.cadence != "daily" and self.window_days > 1:
            raise Mistake(f"a {self.cadence} model has no window. Remove it.", "window_days")
        if self.outcome and not self.score:
            raise Mistake("needs `score`, as outcomes are counted in its bands.", "outcome")
        in_use = [*self.segments, self.time_column, *(name for _, name in self.named_features())]
        for setting, column in self.side_columns.items():
            if find_name(column, in_use):
                raise Mistake(
                    f"{column!r} cannot also be a feature, a segment or the time.", setting
                )
            in_use.append(column)
        for key, name in self.named_features():
            if key[0] in ("score", "cutoffs") and not self.monitors(name):
                raise Mistake(f"{name!r} is left out by `exclude` or `features`.", *key)
        for name in self.cutoffs:
            if any(high is not None and high <= low for low, high in self.binning_of(name).cutoffs):
                raise Mistake("a band is [low, high], with low under high.", "cutoffs", name)
        return self

    def named_features(self) -> Iterator[tuple[tuple[str | int, ...], str]]:
        """Yield each feature that the configuration names, with the key that names it."""
        if self.score:
            yield ("score",), self.score
        for position, name in enumerate(self.features):
            yield ("features", position), name
        for key in ("cutoffs", "overrides", "importance"):
            for name in getattr(self, key):
                yield (key, name), name

    @property
    def required_features(self) -> list[str]:
        """The named features that a baseline must have. An importance requires nothing."""
        return [name for key, name in self.named_features() if key[0] != "importance"]

    @property
    def side_columns(self) -> dict[str, str]:
        """The columns that say something about a case and are never features, by their keys."""
        named = {"weight": self.weight, "outcome": self.outcome and self.outcome.column}
        return {key: column for key, column in named.items() if column}

    def monitors(self, column: str) -> bool:
        return super().monitors(column) and not find_name(column, self.side_columns.values())

    def binning_of(self, feature: str | None) -> Binning:
        binning = super().binning_of(feature)
        name = feature and find_name(feature, self.cutoffs)
        if not name:
            return binning
        bands = (band if isinstance(band, tuple) else (band, None) for band in self.cutoffs[name])
        return binning._replace(cutoffs=tuple(dict.fromkeys(bands)))

    def shows_values_of(self, column: str) -> bool:
        return find_name(column, self.show_values) is not None

    def asks_for(self, column: str) -> bool:
        """Say whether the configuration requires it as a feature, or shows its values."""
        return self.shows_values_of(column) or find_name(column, self.required_features) is not None

    def is_score(self, feature: str) -> bool:
        return self.score is not None and self.score.casefold() == feature.casefold()

    def rank(self, feature: str) -> tuple[bool, float]:
        """Return a sort key that puts the score first, and then the most important features."""
        return not self.is_score(feature), -self.importance_of(feature)

    def importance_of(self, feature: str) -> float:
        name = find_name(feature, self.importance)
        return abs(self.importance[name]) if name else 0.0

    def is_idle(self, day: date) -> bool:
        """A model that rests on some weekday rests on holidays too.

        A week or a month is idle only if one of its dates is listed.
        """
        if self.cadence != "daily":
            return any(str(one) in self.idle_days for one in self.period(day).days())
        if WEEKDAYS[day.weekday()] in self.idle_days or str(day) in self.idle_days:
            return True
        return any(idle in WEEKDAYS for idle in self.idle_days) and self.is_holiday(day)

    def is_holiday(self, day: date) -> bool:
        return is_among(day, self.holidays)

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.cadence, self.window_days, self.lag_days)

    def day_of(self, night: date) -> date:
        return self.calendar.day_of(night)

    def period(self, day: date) -> Period:
        return self.calendar.period(day)
