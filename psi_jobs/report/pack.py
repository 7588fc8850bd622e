"""The monitoring pack: one HTML file for a month or any range."""

import io
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import jinja2

from psi_jobs.alerts.decisions import Decision
from psi_jobs.alerts.records import Alert, Change, Event, LoggedEvent
from psi_jobs.checks import KINDS
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.causes import Cause
from psi_jobs.domain.messages import Attachment, Notice
from psi_jobs.domain.method import Rules
from psi_jobs.domain.packs import PackHeader, Restated
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.domain.ratings import Rating
from psi_jobs.errors import ConfigError, summarise
from psi_jobs.phrases import listing
from psi_jobs.report import ratings
from psi_jobs.report.environment import project_environment
from psi_jobs.report.links import links_for_readers
from psi_jobs.report.model_pack import ModelPack

HEAT_COLUMNS = 62


@dataclass
class Pack:
    """What the pack's templates show."""

    site: RuntimeSettings  # the name by which templates know the settings
    period: Period
    models: list[ModelPack]
    events: Sequence[LoggedEvent]
    open_alerts: list[Alert]  # at the period's end
    made_at: datetime
    is_corrected: bool = False  # its readers have had an earlier one for the period
    decisions: Sequence[tuple[Alert, Decision]] = ()
    issued: PackHeader | None = None  # a draft has none
    restated: Sequence[Restated] = ()  # since the version before
    is_extract: bool = False

    @property
    def tally(self) -> Counter[Rating]:
        """How many models have each rating, the worst first."""
        return Counter(section.rating for section in self.models)

    @property
    def link(self) -> str | None:
        """Its page on the review site."""
        links = links_for_readers(self.site)
        return links.pack(self.issued.id) if links and self.issued else None

    def decisions_on(self, alert: Alert) -> list[Decision]:
        return [decision for _, decision in self.decisions if decision.alert_id == alert.id]

    @property
    def is_month(self) -> bool:
        return self.period.is_month

    @property
    def title(self) -> str:
        return self.period.title

    @property
    def slug(self) -> str:
        return self.period.slug

    @property
    def file_name(self) -> str:
        return f"psi-pack-{self.slug}{'-extract' * self.is_extract}.html"

    @cached_property
    def columns(self) -> list[Period]:
        """The heat map's columns: days, or runs of days where those would not fit on a page."""
        return consecutive(self.period.days(), math.ceil(self.period.length / HEAT_COLUMNS))

    @cached_property
    def open_by_model(self) -> Counter[str]:
        return Counter(alert.model for alert in self.open_alerts)

    @property
    def changes(self) -> list[Event]:
        return [e for e in self.events if not e.alert and e.kind is not Change.RESTATED]

    @property
    def restatements(self) -> list[Event]:
        """Those in which a breach came or went."""
        return [e for e in self.events if e.kind is Change.RESTATED and not e.is_routine]

    @property
    def routine_restatements(self) -> dict[str, list[str]]:
        """For each model, the runs of days that were restated with no such effect."""
        days = defaultdict(set)
        for event in self.events:
            if event.is_routine and event.day:
                days[event.model].add(event.day)
        return {name: list(map(str, consecutive(of, len(of)))) for name, of in days.items()}

    @property
    def rules_used(self) -> dict[Rules, list[str]]:
        """For each set of rules, the models that used it, or else their features that did."""
        users = defaultdict(list)
        for section in self.models:
            for at, (rules, features) in enumerate(section.rules_used):
                users[rules].append(section.model.name + f" ({listing(features, 10)})" * bool(at))
        return users

    def about(self, names: Collection[str]) -> Pack:
        return replace(
            self,
            models=[part for part in self.models if part.model.name in names],
            events=[event for event in self.events if event.model in names],
            open_alerts=[alert for alert in self.open_alerts if alert.model in names],
            decisions=[(alert, made) for alert, made in self.decisions if alert.model in names],
            restated=[change for change in self.restated if change.model in names],
            is_extract=True,
        )


def _render(pack: Pack, name: str) -> str:
    kinds = {kind: kind.policy for kind in KINDS.values()}
    causes = {cause: (cause.wording, cause.advice) for cause in Cause}
    context = {"pack": pack, "kinds": kinds, "causes": causes, "rule": ratings}
    try:
        return project_environment(pack.site).get_template(name).render(context)
    except jinja2.TemplateError as error:
        raise ConfigError(f"The template {name} failed: {summarise(error)}") from None


def render_pack(pack: Pack) -> str:
    return _render(pack, "pack.html.j2")


def pack_notice(pack: Pack, file: bytes) -> Notice:
    """Return a covering note, with the pack attached."""
    attachment = Attachment(pack.file_name, "text/html", io.BytesIO(file))
    subject = f"[PSI] Monitoring pack: {pack.title}{' (corrected)' * pack.is_corrected}"
    return Notice(subject, _render(pack, "pack.txt.j2"), attachment=attachment)
