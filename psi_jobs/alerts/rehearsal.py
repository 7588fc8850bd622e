"""Live through nights in memory, to see which alerts and emails they would bring.

Nobody acknowledges anything in a rehearsal.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from psi_jobs.alerts.audience import Audience, plan_mail
from psi_jobs.alerts.book import AlertBook
from psi_jobs.alerts.records import Alert, Event, Severity
from psi_jobs.domain.calendar import DAILY, Calendar
from psi_jobs.domain.measurement import Measurement


class MailedNight(NamedTuple):
    """A night on which something would be sent."""

    night: date
    reason: str
    recipients: int


class Rehearsal:
    """Show it each model's measurements in order. The models may take turns, or come one by one."""

    def __init__(self) -> None:
        self._alerts: dict[str, list[Alert]] = defaultdict(list)
        self._events: dict[date, list[Event]] = defaultdict(list)
        self._critical: dict[date, list[Alert]] = defaultdict(list)  # as they were on each night
        self._calendars: dict[str, Calendar] = {}

    def observe(self, measurement: Measurement, night: date, calendar: Calendar = DAILY) -> None:
        self._calendars[measurement.model] = calendar
        book = AlertBook(
            measurement.model, night, self._alerts[measurement.model], calendar=calendar
        )
        if measurement.baseline_id and measurement.rows is not None:
            book.supersede_other_baselines(measurement.baseline_id, version=0)
        book.observe(measurement)
        self._alerts[measurement.model] = [*book.resolved.values(), *book.open.values()]
        self._events[night] += book.events
        critical = [alert for alert in book.open.values() if alert.peak is Severity.CRITICAL]
        self._critical[night] += map(replace, critical[:1])

    def open_features(self, model: str) -> set[str]:
        return {alert.key.feature for alert in self._alerts[model] if not alert.closed_on}

    @property
    def events(self) -> list[Event]:
        return [event for night in sorted(self._events) for event in self._events[night]]

    @property
    def nights(self) -> int:
        return len(self._events)

    @property
    def nights_with_news(self) -> set[date]:
        return {event.night for event in self.events if event.is_news}

    def emails(self, audiences: Sequence[Audience]) -> Iterator[MailedNight]:
        last_messages: list[dict[str, date]] = [{} for _ in audiences]
        for night in sorted(self._events):
            reasons = []
            for audience, last in zip(audiences, last_messages, strict=True):
                critical, events = self._critical[night], self._events[night]
                plan = plan_mail(audience, critical, events, last, night, self._calendars)
                last.update(dict.fromkeys(plan, night))
                reasons += [mailing.reason for mailing in plan.values()]
            if reasons:
                yield MailedNight(night, max(reasons), len(reasons))
