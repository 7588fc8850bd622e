"""A frozen baseline: each feature's bins, and the counts that every period is compared with."""

from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Any

from psi_jobs.domain.bins import NumericBins
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE, Counts, counts_of
from psi_jobs.domain.level_bins import LevelBins, ListedBin
from psi_jobs.domain.method import Binning
from psi_jobs.domain.periods import Period
from psi_jobs.domain.precision import EXACT, Precision
from psi_jobs.domain.privacy import Privacy
from psi_jobs.domain.problems import AlertKey
from psi_jobs.domain.usual import Usual


@dataclass(frozen=True)
class Feature:
    """One monitored input or score of a model, and how its values are put in bins."""

    name: str
    type: ColumnType
    binning: Binning
    bins: NumericBins | None = None  # None for a categorical feature, and before fitting
    precision: Precision = EXACT  # its columns', to which the binning's rounding is added
    listed: tuple[ListedBin, ...] | None = None  # only for a categorical feature of a bins file

    def __post_init__(self) -> None:
        object.__setattr__(self, "precision", self.precision.with_rounding(self.binning.rounding))

    @cached_property
    def levels(self) -> LevelBins:
        """Which levels have bins, if it is categorical."""
        return LevelBins(self.binning.min_level_share, listed=self.listed or ())

    @property
    def bins_or_levels(self) -> NumericBins | LevelBins:
        """What `judge` needs to compare its counts."""
        return self.bins or self.levels

    @cached_property
    def thresholds(self) -> list[float]:
        """What its values are compared with, to count them in its cells."""
        return self.precision.thresholds(self.bins) if self.bins else []

    @property
    def is_numeric(self) -> bool:
        countable = self.type.is_number or self.type is ColumnType.EMPTY
        return countable and self.binning.kind != "categorical" and self.listed is None


@dataclass(kw_only=True)
class BaselineSummary:
    """Where a baseline came from and who fitted it, without its bins and counts."""

    model: str
    definition: dict[str, Any]  # the settings that picked its rows
    period: Period | None = None
    segments: list[str] = field(default_factory=list)  # the columns that split its rows
    unselected: list[str] = field(default_factory=list)  # columns left out by the configuration
    unmonitored: dict[str, ColumnType] = field(default_factory=dict)  # these cannot be features
    undocumented: list[str] = field(default_factory=list)  # columns that its bins file lacks
    privacy: dict[str, Privacy] = field(default_factory=dict)  # of features and segment columns
    is_screened: bool = True  # release 1.0 did not look for people, or for numbers in text
    daily_rows: dict[date, int] = field(default_factory=dict)  # empty for a separate sample
    # History fills in the rest when it stores the baseline.
    id: int = 0
    version: int = 0
    reason: str = ""
    fitted_by: str = ""
    fitted_at: datetime | None = None

    @property
    def is_documented(self) -> bool:
        """Whether it came from a bins file, and so has no rows, days or segments."""
        return "bins" in self.definition.get("source", ())

    def columns_with(self, privacy: Privacy) -> list[str]:
        return [name for name, its_own in self.privacy.items() if its_own is privacy]

    def __str__(self) -> str:
        source = self.definition["source"]
        where = source.get("bins") or source.get("file") or source.get("table") or "a query"
        return f"version {self.version}: {where}{f', {self.period}' if self.period else ''}"


@dataclass(kw_only=True)
class Baseline(BaselineSummary):
    """The population that a model's periods are compared with."""

    features: dict[str, Feature]
    counts: Counts
    usual: Usual = field(default_factory=Usual)  # history keeps it apart, as it is learnt later
    # Fitting counts the days that it is learnt from. One that comes from history has None.
    fitted_days: dict[date, Counts] | None = field(default=None, compare=False, repr=False)

    @property
    def columns(self) -> set[str]:
        """All that could have been features when it was fitted."""
        return {*self.features, *self.unselected, *self.unmonitored, *self.undocumented}

    @property
    def rows(self) -> int:
        return self.counts[WHOLE].rows

    def is_same_for(self, other: Baseline, key: AlertKey) -> bool:
        """Say whether an alert with this key would compare with the same thing under either."""
        if self.rows != other.rows or not key.feature:
            return self.rows == other.rows and self.period == other.period
        ours, theirs = (one._binned(key.feature, key.segment) for one in (self, other))
        return ours is not None and ours == theirs

    def _binned(self, name: str, segment: str) -> object:
        """A cut-off adds cells, but leaves the bins and their counts as they were."""
        counts = counts_of(self.counts, name, segment)
        bins = self.features[name].bins if name in self.features else None
        if bins and isinstance(counts, list):
            return bins.edges, bins.specials, bins.rounding, bins.joined, bins.total_by_bin(counts)
        return counts and (counts, self.features[name].levels)
