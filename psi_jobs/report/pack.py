"""The monitoring pack: one HTML file for a month or any range."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple

import jinja2

from psi_jobs.alerts.records import Alert, Event
from psi_jobs.checks import KINDS
from psi_jobs.config.model import Model
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.causes import Cause
from psi_jobs.domain.method import Rules
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.domain.results import BREACHES, Result, Status, worst
from psi_jobs.errors import ConfigError, summarise
from psi_jobs.report.environment import site_environment

HEAT_COLUMNS = 62
STABLE_ROWS = 60  # beyond these, features that were stable every day are only named
NOT_MEASURED = "not measured"


class Summed(NamedTuple):
    """Results from the summed counts of the days measured against one baseline."""

    baseline: Baseline
    period: Period
    rows: int
    results: list[Result]

    @property
    def whole(self) -> dict[str, Result]:
        return {result.feature: result for result in self.results if not result.segment}

    @property
    def status(self) -> Status:
        return worst(result.verdict.status for result in self.whole.values()) or Status.NO_DATA


class Breach(NamedTuple):
    result: Result
    period: Period


@dataclass
class ModelPack:
    model: Model
    due: list[date]
    done: list[date]
    parts: list[Summed]
    alerts: list[Alert]  # those seen on some day of the period
    previous: "ModelPack | None" = None
    daily: dict[str, dict[date, tuple[Status, float | None]]] = field(default_factory=dict)
    worst_nights: dict[str, tuple[date, Result]] = field(default_factory=dict)

    @property
    def summed_status(self) -> str:
        return worst(part.status for part in self.parts) or NOT_MEASURED

    @property
    def status(self) -> str:
        """A short breach, a blind spot or a missed night can all vanish in the summed counts."""
        seen = {*self.worst_daily.values(), *(part.status for part in self.parts)}
        levels = {*seen, *(alert.peak for alert in self.alerts)}
        for level in BREACHES:
            if level in levels:
                return level
        if not self.parts:
            return NOT_MEASURED
        if self.missed:
            return "incomplete"
        return Status.WARNING if self.alerts else worst(filter(None, seen)) or NOT_MEASURED

    @cached_property
    def results(self) -> dict[str, Result]:
        return self.parts[-1].whole if self.parts else {}

    @cached_property
    def previous_results(self) -> dict[str, Result]:
        return self.previous.results if self.previous else {}

    @cached_property
    def worst_daily(self) -> dict[str, Status | None]:
        return {name: worst(s for s, _ in days.values()) for name, days in self.daily.items()}

    @property
    def missed(self) -> list[str]:
        return list(map(str, consecutive(set(self.due) - set(self.done), len(self.due))))

    @property
    def score(self) -> str | None:
        return next(filter(self.model.is_score, self.daily), None)

    @cached_property
    def features(self) -> list[str]:
        """The score, then the worst first."""

        def order(name: str) -> tuple[bool, int, float, float]:
            is_feature, importance = self.model.rank(name)
            psi = self.results[name].verdict.psi if name in self.results else None
            breached = (
                self.worst_nights[name][1].verdict.status.rank if name in self.worst_nights else 9
            )
            return is_feature, breached, importance, -(psi or 0)

        return sorted(self.daily, key=order)

    @cached_property
    def shown(self) -> list[str]:
        calm = [name for name in self.features if self.worst_daily[name] is Status.STABLE]
        hidden = set(calm[STABLE_ROWS:]) - {breach.result.feature for breach in self.breaches}
        return [name for name in self.features if name not in hidden]

    @property
    def only_named(self) -> list[str]:
        return sorted(set(self.features) - set(self.shown))

    @property
    def rules_used(self) -> list[tuple[Rules, list[str]]]:
        """The commonest first."""
        features = defaultdict(list)
        for name, result in self.results.items():
            features[result.rules].append(name)
        return sorted(features.items(), key=lambda item: -len(item[1]))

    @cached_property
    def breaches(self) -> list[Breach]:
        """The whole range where that is in breach; otherwise the feature's worst night."""
        found = []
        for name in self.features:
            if name in self.results and self.results[name].verdict.status in BREACHES:
                found.append(Breach(self.results[name], self.parts[-1].period))
            elif name in self.worst_nights:
                day, result = self.worst_nights[name]
                found.append(Breach(result, self.model.period(day)))
        return found

    @property
    def segment_breaches(self) -> list[Result]:
        results = self.parts[-1].results if self.parts else []
        return [r for r in results if r.segment and r.verdict.status in BREACHES]

    def heat(self, feature: str, columns: Sequence[Period]) -> list[str]:
        days, due = self.daily[feature], self._due
        cells = []
        for column in columns:
            own = column.days()
            status = worst(days[day][0] for day in own if day in days)
            is_missed = any(day in due and day not in days for day in own)
            is_calm = status in (None, Status.STABLE)
            cells.append("missed" if is_missed and is_calm else status or "idle")
        return cells

    @cached_property
    def _due(self) -> set[date]:
        return set(self.due)


@dataclass
class Pack:
    site: RuntimeSettings
    period: Period
    models: list[ModelPack]
    events: Sequence[Event]
    open_alerts: list[Alert]  # at the period's end
    made_at: datetime

    @property
    def is_month(self) -> bool:
        return self.period == Period.month_of(self.period.start)

    @property
    def title(self) -> str:
        return f"{self.period.start:%B %Y}" if self.is_month else str(self.period)

    @property
    def slug(self) -> str:
        return f"{self.period.start:%Y-%m}" if self.is_month else "-to-".join(map(str, self.period))

    @cached_property
    def columns(self) -> list[Period]:
        """Of the heat map: days, or runs of days where those would not fit on a page."""
        return consecutive(self.period.days(), math.ceil(self.period.length / HEAT_COLUMNS))

    @cached_property
    def open_by_model(self) -> Counter[str]:
        return Counter(alert.model for alert in self.open_alerts)

    def about(self, names: Collection[str]) -> "Pack":
        return replace(
            self,
            models=[own for own in self.models if own.model.name in names],
            events=[event for event in self.events if event.model in names],
            open_alerts=[alert for alert in self.open_alerts if alert.model in names],
        )


def _render(pack: Pack, name: str) -> str:
    kinds = {kind: kind.policy for kind in KINDS.values()}
    causes = {cause: (cause.wording, cause.advice) for cause in Cause}
    context = {"pack": pack, "kinds": kinds, "causes": causes}
    try:
        return site_environment(pack.site).get_template(name).render(context)
    except jinja2.TemplateError as error:
        raise ConfigError(f"The template {name} failed: {summarise(error)}") from None


def render_pack(pack: Pack) -> str:
    return _render(pack, "pack.html.j2")


def render_cover(pack: Pack) -> tuple[str, str]:
    """The subject and the text of the email that carries the pack."""
    return f"[PSI] Monitoring pack: {pack.title}", _render(pack, "pack.txt.j2")
