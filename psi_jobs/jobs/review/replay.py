"""Work out what other thresholds would have raised and mailed over history. Nothing is changed."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from psi_jobs.alerts.audience import Audience, plan_mail
from psi_jobs.alerts.book import AlertBook
from psi_jobs.alerts.records import Alert, Event
from psi_jobs.channels import configured_channels
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.results import Result, Status
from psi_jobs.errors import UsageError
from psi_jobs.history import measurements, results
from psi_jobs.history.measurements import MeasurementHeader
from psi_jobs.history.opening import open_history
from psi_jobs.stats.judge import status_of

log = logging.getLogger(__name__)
PROGRESS_EVERY = 100


class MailedNight(NamedTuple):
    """A night on which a scenario sends something."""

    night: date
    reason: str
    recipients: int


class Scenario:
    """Alerts and mail under one set of thresholds. Nobody acknowledges anything in it."""

    def __init__(self, thresholds: Mapping[str, float], audiences: Sequence[Audience]) -> None:
        """The `thresholds`, by the names warning and critical, replace the stored ones."""
        self.events: list[Event] = []
        self.emails: list[MailedNight] = []
        self.open_alerts: dict[str, list[Alert]] = defaultdict(list)
        self._thresholds = thresholds
        self._last_messages: list[tuple[Audience, dict[str, date]]] = [(a, {}) for a in audiences]

    def live_through(self, night: date, measured: Sequence[Measurement]) -> None:
        news = [event for measurement in measured for event in self._observe(measurement, night)]
        self.events += news
        still_open = [alert for of_model in self.open_alerts.values() for alert in of_model]
        reasons = []
        for audience, last_message in self._last_messages:
            plan = plan_mail(audience, still_open, news, last_message, night)
            last_message.update(dict.fromkeys(plan, night))
            reasons += [mailing.reason for mailing in plan.values()]
        if reasons:
            self.emails.append(MailedNight(night, max(reasons), len(reasons)))

    def _observe(self, measurement: Measurement, night: date) -> list[Event]:
        book = AlertBook(measurement.model, night, self.open_alerts[measurement.model])
        if measurement.baseline_id and measurement.rows is not None:
            book.supersede_other_baselines(measurement.baseline_id, version=0)
        if self._thresholds:
            measurement = replace(measurement, results=list(map(self._judge, measurement.results)))
        book.observe(measurement)
        self.open_alerts[measurement.model] = list(book.open.values())
        return [event for event in book.events if event.kind.is_news]

    def _judge(self, result: Result) -> Result:
        verdict = result.verdict
        if verdict.psi is None:
            return result
        warning = self._thresholds.get("warning", result.rules.warning)
        critical = self._thresholds.get("critical", max(result.rules.critical, warning))
        rules = result.rules._replace(warning=min(warning, critical), critical=critical)
        status = status_of(verdict.psi, verdict.bound, verdict.note, rules)
        return result._replace(verdict=verdict._replace(status=status))


class Replay(NamedTuple):
    """The same nights under the stored thresholds, and under those that were tried."""

    nights: int
    as_stored: Scenario
    as_tried: Scenario


def replay(
    project: Project, models: list[Model], period: Period, thresholds: dict[str, float]
) -> Replay:
    if not thresholds or not all(0 < value < math.inf for value in thresholds.values()):
        raise UsageError("Give --warning, --critical or both, as numbers above 0.")
    if thresholds.get("warning", 0) > thresholds.get("critical", math.inf):
        raise UsageError("The warning threshold is above the critical one.")
    audiences = [channel.audience(models) for channel in configured_channels(project)]
    audiences = audiences or [Audience({"a reader": [model.name for model in models]})]
    scenarios = Scenario({}, audiences), Scenario(thresholds, audiences)
    with open_history(project, create=False) as history:

        def read(header: MeasurementHeader) -> Measurement:
            """Skip the results that are stable either way, unless they could resolve an alert."""
            watched = {a.key.feature for s in scenarios for a in s.open_alerts[header.model]}
            notable = ~results.with_status(Status.STABLE) | results.of_features(watched)
            notable |= results.with_psi_from(min(thresholds.values()))
            return measurements.load(history, header, notable, with_bins=False)

        by_night: dict[date, list[MeasurementHeader]] = defaultdict(list)
        for model in models:
            for day, header in measurements.headers(history, model.name, period).items():
                by_night[day + model.lag_days * DAY].append(header)
        for done, night in enumerate(sorted(by_night), 1):
            measured = list(map(read, by_night[night]))
            for scenario in scenarios:
                scenario.live_through(night, measured)
            if done % PROGRESS_EVERY == 0:
                log.info("%d of %d nights replayed", done, len(by_night))
    return Replay(len(by_night), *scenarios)
