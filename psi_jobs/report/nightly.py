"""Render a night: in full for the reports folder, and cut to size for the email."""

from datetime import date
from typing import Any, NamedTuple

from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import summarise
from psi_jobs.report.digest import NightlyView
from psi_jobs.report.environment import render_builtin, site_environment
from psi_jobs.report.facts import ReportData
from psi_jobs.report.table import night_csv

# Gmail clips near 102 kB. This leaves room for transfer encoding and a gateway's banner.
EMAIL_BYTES = 68_000


class EmailLimits(NamedTuple):
    charts: int
    lines: int  # in each section
    companions: int  # in each incident


FULL = EmailLimits(200, 100_000, 100_000)
EMAIL_ROOMS = (
    EmailLimits(5, 10, 4),
    EmailLimits(4, 6, 3),
    EmailLimits(3, 4, 2),
    EmailLimits(1, 2, 1),
    EmailLimits(0, 1, 0),
)


class Report(NamedTuple):
    night: date
    subject: str
    html: str
    text: str
    csv: bytes


class Renderer:
    def __init__(self, site: RuntimeSettings) -> None:
        self.site = site
        self.problems: list[Problem] = []

    def report(self, facts: ReportData) -> Report:
        context = {"digest": NightlyView(facts), "room": FULL, "reason": None}
        return self._finish(facts, context, self._render("report.html.j2", context))

    def email(self, facts: ReportData, reason: str) -> Report:
        digest = NightlyView(facts)
        for room in EMAIL_ROOMS:
            context = {"digest": digest, "room": room, "reason": reason}
            html = self._render("email.html.j2", context)
            if len(html.encode()) <= EMAIL_BYTES:
                break
        return self._finish(facts, context, html)

    def _finish(self, facts: ReportData, context: dict[str, Any], html: str) -> Report:
        subject, text = (self._render(f"{name}.txt.j2", context) for name in ("subject", "email"))
        return Report(facts.night, subject.strip(), html, text, night_csv(facts))

    def _render(self, name: str, context: dict[str, Any]) -> str:
        """A mistake in a team's template must not cost them the alert."""
        try:
            return site_environment(self.site).get_template(name).render(context)
        except Exception as error:
            if not self.site.templates:
                raise
            message = f"Your {name} failed, so the built-in one was used: {summarise(error)}"
            if (problem := Problem(AlertKey(Failure.REPORT), message)) not in self.problems:
                self.problems.append(problem)
            return render_builtin(name, **context)
