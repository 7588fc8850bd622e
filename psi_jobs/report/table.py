"""Every result, problem and alert of a night, as a CSV that Excel opens as it is."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from psi_jobs.alerts.records import Alert
from psi_jobs.domain.problems import DRIFT, AlertKey
from psi_jobs.report.facts import ReportData

HEADER = (
    "model", "feature", "segment", "kind", "status", "psi", "period_start", "period_end",
    "baseline_rows", "current_rows", "noise_bound", "warning_threshold", "critical_threshold",
    "baseline_version", "likely_cause", "message", "alert", "alert_state", "alert_since",
)  # fmt: skip


def night_csv(facts: ReportData) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(HEADER)
    writer.writerows(_rows(facts))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles anything not ASCII


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return (
        f"'{cell}"
        if cell.lstrip()[:1] in ("=", "+", "-", "@") or cell[:1] in ("\t", "\r")
        else cell
    )


def _rows(facts: ReportData) -> Iterator[tuple[Any, ...]]:
    told = [event.alert for event in facts.events if event.alert]
    alerts = {(alert.model, alert.key): alert for alert in (*told, *facts.alerts)}

    def names(model: str, key: AlertKey) -> tuple[str, ...]:
        return as_text(model), as_text(key.feature), as_text(key.segment), key.kind

    def life(alert: Alert | None) -> tuple[Any, ...]:
        return (alert.id or None, alert.state, alert.since) if alert else (None,) * 3

    results = []
    for own in facts.models:
        if not own.measurement:
            continue
        model, period = own.model.name, own.measurement.period
        version = own.baseline and own.baseline.version
        for problem in own.measurement.certain_problems:
            alert = alerts.pop((model, problem.key), None)
            middle = ("problem", None, *period, *(None,) * 5, version, None)
            yield (*names(model, problem.key), *middle, as_text(problem.message), *life(alert))
        for feature, segment, rules, verdict, lead in own.measurement.results:
            key = AlertKey(DRIFT, feature, segment)
            cause, message = lead or (None, verdict.note or "")
            numbers = (
                verdict.baseline_rows,
                verdict.current_rows,
                verdict.bound,
                *rules[:2],
                version,
            )
            row = (*names(model, key), verdict.status, verdict.psi, *period, *numbers, cause)
            order = verdict.status.rank, -(verdict.psi or 0)
            results.append((order, (*row, as_text(message), *life(alerts.pop((model, key), None)))))
    # Alerts with no row tonight: from a day that was caught up, or about the project as a whole.
    for (model, key), alert in alerts.items():
        seen = (alert.severity, None, alert.since, alert.last_seen, *(None,) * 6, alert.cause)
        yield (*names(model, key), *seen, as_text(alert.message), *life(alert))
    yield from (row for _, row in sorted(results, key=lambda entry: entry[0]))
