"""The settings of the statistics for one feature, once defaults and overrides are applied."""

from typing import Literal, NamedTuple

Strategy = Literal["equal_frequency", "quantile", "equal_width", "custom"]
AlertOn = Literal["unusual", "breach"]
EmptyBins = Literal["half_count", "floor", "additive", "merge"]
Closed = Literal["left", "right"]

MIN_LEVEL_SHARE = 0.005


class Binning(NamedTuple):
    """The settings that shape a feature's bins. A change to any of them needs a new baseline."""

    strategy: Strategy = "equal_frequency"
    bins: int = 10
    quantiles: tuple[float, ...] = (0.5, 0.9, 0.99, 0.999)
    edges: tuple[float, ...] = ()
    special_values: tuple[float, ...] = ()
    kind: str | None = None
    cutoffs: tuple[tuple[float, float | None], ...] = ()
    closed: Closed = "left"
    rounding: int | None = None  # decimals
    min_level_share: float = MIN_LEVEL_SHARE


class Rules(NamedTuple):
    """The settings that turn counts into a status. Every stored result carries those it used."""

    warning: float = 0.10
    critical: float = 0.25
    empty_bins: EmptyBins = "half_count"
    epsilon: float | None = None
    significance: float | None = 0.001

    @property
    def thresholds(self) -> tuple[float, float]:
        return self.warning, self.critical
