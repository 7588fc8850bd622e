"""Alerts as the site's tables list them."""

from collections.abc import Sequence
from typing import NamedTuple

from psi_jobs.alerts.decisions import Standing
from psi_jobs.alerts.records import Alert
from psi_jobs.config.project import Project
from psi_jobs.history import decisions
from psi_jobs.history.database import History
from psi_jobs.report.data import ReportData
from psi_jobs.report.findings import Finding
from psi_jobs.site.withheld import Withheld


class ListedAlert(NamedTuple):
    """An alert in the email's words, and what has been decided about it."""

    finding: Finding
    standing: Standing


def listed(project: Project, history: History, alerts: Sequence[Alert]) -> list[ListedAlert]:
    decided = decisions.on_alerts(history, [alert.id for alert in alerts])
    withheld = Withheld(project, history)
    rows = []
    for alert in alerts:
        data = ReportData(project, alert.last_seen, [], [], [])
        with history.skipping_damage(f"Alert {alert.id}"):
            finding = Finding(data, withheld.as_shown(alert), None)
            rows.append(ListedAlert(finding, Standing.of(decided[alert.id])))
    return rows


def most_pressing_first(alert: Alert) -> tuple[bool, bool, int, int]:
    is_closed, is_acknowledged = bool(alert.closed_on), bool(alert.acknowledged_until)
    return is_closed, is_acknowledged, 0 if is_closed else -alert.severity.rank, -alert.id
