"""Settings of the statistics: how a feature is binned, and how its PSI is judged."""

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from psi_jobs.config import limits
from psi_jobs.config.fields import Many, Mistake, Name, Section
from psi_jobs.domain.method import (
    MIN_LEVEL_SHARE,
    AlertOn,
    Binning,
    Closed,
    EmptyBins,
    Rules,
    Strategy,
)
from psi_jobs.domain.names import find_name
from psi_jobs.domain.precision import DOUBLE_DIGITS, Precision

Probability = Annotated[float, Field(gt=0, lt=1)]
DEFAULT_EPSILON = {"floor": 1e-4, "additive": 1e-6}


class Thresholds(Section):
    """The PSI at which a feature is in breach."""

    warning: float = Field(0.10, gt=0, description="PSI at which a feature is a warning.")
    critical: float = Field(0.25, gt=0, description="PSI at which a feature is critical.")


class Method(Section):
    """Keys that a model sets for all its features, and an override for one."""

    binning: Strategy = Field("equal_frequency", description="How numeric edges are chosen.")
    bins: int = Field(10, ge=2, le=limits.BINS, description="K, the number of bins.")
    quantiles: Many[Probability] = Field(
        [], max_length=limits.BINS, description="Probabilities, for `binning: quantile`."
    )
    edges: Many[float] = Field(
        [], max_length=limits.BINS, description="Edges, for `binning: custom`."
    )
    special_values: Many[float] = Field(
        [], max_length=limits.SPECIAL_VALUES, description="Codes that each get their own bin."
    )
    closed: Closed = Field("left", description="Which of its two edges a bin includes.")
    round: int | None = Field(
        None, ge=-DOUBLE_DIGITS, le=DOUBLE_DIGITS, description="Decimals to compare values at."
    )
    min_level_share: float = Field(
        MIN_LEVEL_SHARE, ge=0, lt=0.5, description="The share of rows that gives a level a bin."
    )
    empty_bins: EmptyBins = Field("half_count", description="The rule for a bin empty on one side.")
    epsilon: Probability | None = Field(None, description="For `floor` and `additive`.")
    significance: Annotated[float, Field(ge=1e-12, le=0.5)] | None = Field(
        0.001, description="α of the noise bound; null turns the bound off."
    )
    thresholds: Thresholds = Field(default_factory=Thresholds)
    alert_on: AlertOn = Field(
        "unusual", description="`breach` alerts on every breach, even one that is usual."
    )

    @field_validator("edges", "quantiles")
    @classmethod
    def _rising(cls, values: list[float]) -> list[float]:
        if any(low >= high for low, high in pairwise(values)):
            raise ValueError("each value must be above the one before. Write 1000, not 1,000.")
        return values

    @model_validator(mode="after")
    def _infer_strategy(self) -> Self:
        owners: dict[str, Strategy] = {"edges": "custom", "quantiles": "quantile"}
        for key, strategy in owners.items():
            if getattr(self, key):
                if "binning" in self.model_fields_set and self.binning != strategy:
                    raise Mistake(f"works only with `binning: {strategy}`.", key)
                self.binning = strategy
        return self


class Override(Method):
    """Settings for one feature, in place of its model's."""

    kind: Literal["numeric", "categorical"] | None = Field(
        None, description="`categorical` treats numbers as codes, and `numeric` text as numbers."
    )

    @model_validator(mode="after")
    def _levels_have_no_edges(self) -> Self:
        for key in ("edges", "quantiles", "special_values", "round"):
            if self.kind == "categorical" and getattr(self, key) not in (None, []):
                raise Mistake("does not apply to a categorical feature. Remove it.", key)
        return self


class Monitoring(Method):
    """Which columns are features, and the method for each."""

    features: Many[Name] = Field(
        [], max_length=limits.FEATURES, description="Monitor only these columns."
    )
    exclude: Many[Name] = Field([], description="Columns that are not features.")
    overrides: dict[Name, Override] = Field({}, description="Settings for single features.")

    @model_validator(mode="after")
    def _check_each_feature(self) -> Self:
        for name in (None, *self.overrides):
            where = () if name is None else ("overrides", name)
            rules, binning = self.rules(name), self.binning_of(name)
            if rules.warning > rules.critical:
                message = f"warning ({rules.warning}) is above critical ({rules.critical})."
                raise Mistake(f"{message} Set both.", *where, "thresholds")
            if binning.strategy == "custom" and not binning.edges:
                raise Mistake("`custom` needs `edges`, such as [20, 40, 60].", *where, "binning")
            for code in binning.special_values:
                if (rounded := Precision(rounding=binning.rounding).written(code)) != code:
                    message = f"would turn the special value {code:g} into {rounded:g}."
                    raise Mistake(f"{message} Keep more decimals.", *where, "round")
        return self

    @cached_property
    def _resolved(self) -> dict[str | None, tuple[Binning, Rules]]:
        def given(section: Section) -> dict[str, Any]:
            return {key: getattr(section, key) for key in section.model_fields_set}

        resolved = {}
        for name, override in [(None, None), *self.overrides.items()]:
            method = self.model_copy(update=given(override)) if override else self
            limit = self.thresholds.model_copy(update=given(method.thresholds))
            binning = Binning(
                method.binning,
                method.bins,
                tuple(method.quantiles) or Binning().quantiles,
                tuple(method.edges),
                tuple(sorted(set(method.special_values))),
                override.kind if override else None,
                closed=method.closed,
                rounding=method.round,
                min_level_share=method.min_level_share,
            )
            usual = DEFAULT_EPSILON.get(method.empty_bins)
            epsilon = usual and (method.epsilon or usual)
            rules = Rules(
                limit.warning, limit.critical, method.empty_bins, epsilon, method.significance
            )
            resolved[name] = (binning, rules)
        return resolved

    def _settings(self, feature: str | None) -> tuple[Binning, Rules]:
        return self._resolved[None if feature is None else find_name(feature, self.overrides)]

    def binning_of(self, feature: str | None) -> Binning:
        return self._settings(feature)[0]

    def rules(self, feature: str | None = None) -> Rules:
        """Return a feature's rules or, with no feature, those that the model gives by default."""
        return self._settings(feature)[1]

    def alerts_on_breach(self, feature: str | None = None) -> bool:
        override = self.overrides.get(find_name(feature or "", self.overrides) or "")
        method = override if override and "alert_on" in override.model_fields_set else self
        return method.alert_on == "breach"

    @cached_property
    def _selection(self) -> tuple[set[str], set[str]]:
        return {n.casefold() for n in self.features}, {n.casefold() for n in self.exclude}

    def monitors(self, column: str) -> bool:
        """Say whether `features` and `exclude` let this column be a feature."""
        listed, excluded = self._selection
        folded = column.casefold()
        return folded not in excluded and (not listed or folded in listed)

    def monitored[T](self, by_column: Mapping[str, T]) -> dict[str, T]:
        """Keep only the entries of the columns that are monitored."""
        return {name: entry for name, entry in by_column.items() if self.monitors(name)}
