"""What other thresholds would have raised and mailed over history. It changes nothing."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import date

from psi_jobs.alerts.audience import plan_mail, readers
from psi_jobs.alerts.book import AlertBook
from psi_jobs.alerts.records import Alert, Event
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.results import Result
from psi_jobs.errors import UsageError
from psi_jobs.history import measurements
from psi_jobs.history.database import Row, open_history
from psi_jobs.stats.judge import status_of

log = logging.getLogger(__name__)
PROGRESS_EVERY = 100


@dataclass
class Scenario:
    """Alerts and mail under one set of thresholds. Nobody acknowledges anything in it."""

    thresholds: dict[str, float]  # those that replace the stored ones
    events: list[Event] = field(default_factory=list)
    emails: list[tuple[date, str, int]] = field(default_factory=list)  # night, reason, recipients
    open: dict[str, list[Alert]] = field(default_factory=lambda: defaultdict(list))
    last_message: dict[str, date] = field(default_factory=dict)

    def observe(self, measurement: Measurement, night: date) -> list[Event]:
        book = AlertBook(measurement.model, night, self.open[measurement.model])
        if measurement.baseline_id and measurement.rows is not None:
            book.supersede_other_baselines(measurement.baseline_id, 0)
        judged = (
            list(map(self._judge, measurement.results)) if self.thresholds else measurement.results
        )
        book.observe(replace(measurement, results=judged))
        self.open[measurement.model] = list(book.open.values())
        return [event for event in book.events if event.kind.is_news]

    def _judge(self, result: Result) -> Result:
        verdict = result.verdict
        if verdict.psi is None:
            return result
        warning = self.thresholds.get("warning", result.rules.warning)
        critical = self.thresholds.get("critical", max(result.rules.critical, warning))
        rules = result.rules._replace(warning=min(warning, critical), critical=critical)
        status = status_of(verdict.psi, verdict.bound, verdict.note, rules)
        return (
            result
            if status is verdict.status
            else result._replace(verdict=verdict._replace(status=status))
        )


def replay(
    project: Project, models: list[Model], period: Period, thresholds: dict[str, float]
) -> tuple[int, Scenario, Scenario]:
    """The nights replayed, what the stored thresholds give, and what the others would."""
    if not thresholds or not all(0 < value < float("inf") for value in thresholds.values()):
        raise UsageError("Give --warning, --critical or both, as numbers above 0.")
    if thresholds.get("warning", 0) > thresholds.get("critical", float("inf")):
        raise UsageError("The warning threshold is above the critical one.")
    email = project.email
    audience = readers(email, models) if email else ({"": [model.name for model in models]}, {})
    scenarios = Scenario({}), Scenario(thresholds)
    with open_history(project, create=False) as history:
        by_night: dict[date, list[Row]] = defaultdict(list)
        for model in models:
            for day, header in measurements.headers(history, model.name, period).items():
                by_night[day + model.lag_days * DAY].append(header)
        for done, night in enumerate(sorted(by_night), 1):
            measured = []
            for header in by_night[night]:
                watched = {a.key.feature for own in scenarios for a in own.open[header.model]}
                measured.append(
                    measurements.notable(history, header, min(thresholds.values()), watched)
                )
            for scenario in scenarios:
                events = [event for own in measured for event in scenario.observe(own, night)]
                still_open = [alert for own in scenario.open.values() for alert in own]
                every_night = bool(email and email.every_night)
                plan = plan_mail(
                    audience, still_open, events, scenario.last_message, night, every_night
                )
                scenario.events += events
                scenario.last_message |= dict.fromkeys(plan, night)
                if plan:
                    scenario.emails.append((night, max(m.reason for m in plan.values()), len(plan)))
            if done % PROGRESS_EVERY == 0:
                log.info("%d of %d nights replayed", done, len(by_night))
    return len(by_night), *scenarios
