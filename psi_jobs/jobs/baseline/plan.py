"""Choose a baseline's features, and check them against the configuration and the warehouse."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date

from psi_jobs.config import limits
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.method import Binning
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import Period, yesterday
from psi_jobs.domain.privacy import Privacy
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.jobs.baseline.screen import screen_levels
from psi_jobs.jobs.sources import baseline_source
from psi_jobs.phrases import closest, suggestion
from psi_jobs.warehouse.census import Census, take_census
from psi_jobs.warehouse.counting import counts_by_day
from psi_jobs.warehouse.layouts import for_any_day
from psi_jobs.warehouse.proof import prove
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.wanted import Counting


@dataclass
class BaselinePlan:
    """A baseline that has passed every check that needs no reading of numbers."""

    census: Census
    features: dict[str, Feature]  # by their names in the model; each has its name in the census
    segments: list[str]
    unselected: list[str]
    unmonitored: dict[str, ColumnType]
    privacy: dict[str, Privacy] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.census.total


@contextmanager
def plan_baseline(
    project: Project, model: Model, live: Source, day: date
) -> Iterator[BaselinePlan]:
    """Choose what to fit. The plan's source is open until the block ends.

    If the baseline is a separate sample, a long layout's features are those logged up to `day`.
    """
    period = model.baseline.period
    if period and period.end > yesterday(project.timezone):
        raise PsiError(Failure.BASELINE, f"The baseline runs to {period.end}, which has not ended.")
    live = for_any_day(live)
    live.find(model.time_column, "time_column")
    available = live.features(recent_period(model, day) if model.baseline.is_separate else period)
    segments = list(dict.fromkeys(live.find(name, "segments") for name in model.segments))
    with baseline_source(project, model, live, available) as source:
        if model.baseline.warehouse:
            prove(source, model.baseline.warehouse)
        in_baseline = available if source is live else source.features(period)
        available = available or in_baseline
        if not in_baseline:  # a long layout's rows name its features
            raise _no_rows(period)
        _check_names(project, model, available, in_baseline)
        features: dict[str, Feature] = {}
        unselected, unmonitored = [], {}
        for name, holds in available.items():
            binning = model.binning_of(name)
            match = find_name(name, in_baseline)
            if not model.monitors(name):
                unselected.append(name)
            elif not (holds.can_be_feature or binning.kind):
                unmonitored[name] = holds
            elif match:
                common = _common_type(model, name, holds, in_baseline[match])
                features[name] = feature = Feature(match, common, binning)
                if feature.is_numeric:
                    precision = live.precision_of(name).shared_with(source.precision_of(match))
                    features[name] = replace(feature, precision=precision)
        if not 0 < len(features) <= limits.FEATURES:
            message = f"{len(features):,} columns would be monitored, but a model needs from 1"
            raise project.mistake(model, ["features"], f"{message} to {limits.FEATURES:,}.")
        census = take_census(source, period, segments, features.values())
        if not census.total:
            raise _no_rows(period)
        counts_by_day(Counting({}, segments), census.whole)  # refuses too many segments
        plan = BaselinePlan(census, features, segments, unselected, unmonitored)
        _screen(model, plan)
        yield plan


def recent_period(model: Model, day: date) -> Period:
    """Return the days whose rows show what the model has now."""
    return model.calendar.last_steps(day, 7 if model.calendar.is_daily else 2)


def _no_rows(period: Period | None) -> PsiError:
    return PsiError(
        Failure.BASELINE, f"The baseline has no rows{f' for {period}' if period else ''}."
    )


def _screen(model: Model, plan: BaselinePlan) -> None:
    """Read amounts in text as numbers, and withhold the values of columns that hold people."""
    found = screen_levels(model, plan.census, plan.features, plan.segments)
    for name, holds in found.numbers.items():
        plan.features[name] = replace(plan.features[name], type=holds)
        if holds is ColumnType.FORMATTED_TEXT:
            plan.unmonitored[name] = plan.features.pop(name).type
    shown = filter(model.shows_values_of, [*plan.features, *plan.segments])
    plan.privacy = dict.fromkeys(shown, Privacy.SHOWN)
    plan.privacy |= dict.fromkeys(found.people, Privacy.WITHHELD)


def _common_type(model: Model, name: str, live: ColumnType, baseline: ColumnType) -> ColumnType:
    kind = model.binning_of(name).kind
    as_codes = not live.is_number or kind == "categorical"
    has_fractions = baseline.is_number and baseline is not ColumnType.INTEGER
    if (kind == "numeric" and ColumnType.TEXT in (live, baseline)) or (
        kind is None and live is ColumnType.TEXT and has_fractions
    ):
        return ColumnType.NUMERIC_TEXT
    if live.compares_with(baseline):
        return live if baseline is ColumnType.EMPTY else baseline
    if as_codes and {live, baseline} == {ColumnType.TEXT, ColumnType.INTEGER}:
        return live
    raise PsiError(
        Failure.BASELINE,
        f"{name!r} holds {live} in the model's rows but {baseline} in the baseline. Cast it in the "
        "baseline's query. Give a CSV as the baseline's `file`, which reads it with the model's "
        "types and has a setting for decimal commas.",
    )


def _check_names(
    project: Project,
    model: Model,
    available: dict[str, ColumnType],
    in_baseline: dict[str, ColumnType],
) -> None:
    for key, name in model.named_features():
        binning = model.binning_of(name)
        match = find_name(name, available)
        if not match:
            why = f"there is no feature {name!r}. {suggestion(name, available)}"
        elif not model.monitors(match) or key[0] == "importance":
            continue
        elif not find_name(match, in_baseline):
            why = f"the baseline has no feature {name!r}. {suggestion(name, in_baseline)}"
        elif not (available[match].can_be_feature or binning.kind == "categorical"):
            why = f"{name!r} holds {available[match]}, which cannot be a feature."
        elif _needs_numbers(model, name) and not _is_numeric(available[match], binning):
            why = (
                f"{name!r} is categorical, so it has no edges, special values, rounding or "
                "cut-offs. For numbers that are stored as text, set `kind: numeric`."
            )
        else:
            continue
        raise project.mistake(model, key, why)
    refuse_mistyped_exclusions(project, model, available)


def refuse_mistyped_exclusions(
    project: Project, model: Model, available: Collection[str], once_there: Collection[str] = ()
) -> None:
    """A column that is gone may stay excluded, but a typo would leave an identifier monitored."""
    monitored = [name for name in available if model.monitors(name)]
    for position, name in enumerate(model.exclude):
        if find_name(name, {*available, *once_there}):
            continue
        near = closest(name, monitored, 0.85)
        if near and not near[-1].isdigit():  # f12 is no typo for f13
            why = f"there is no column {name!r}. Did you mean {near!r}?"
            raise project.mistake(model, ["exclude", position], why)


def _is_numeric(holds: ColumnType, binning: Binning) -> bool:
    is_read_from_text = holds is ColumnType.TEXT and binning.kind == "numeric"
    return is_read_from_text or Feature("", holds, binning).is_numeric


def _needs_numbers(model: Model, name: str) -> bool:
    override = model.overrides.get(find_name(name, model.overrides) or "")
    asks_for_it = override and (
        override.kind == "numeric"
        or override.edges
        or override.special_values
        or override.round is not None
    )
    return bool(asks_for_it or model.binning_of(name).cutoffs)
