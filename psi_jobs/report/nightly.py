"""Render a night: in full for the reports folder, and cut to size for a message."""

from typing import Any, NamedTuple

from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.messages import Attachment, Notice
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import summarise
from psi_jobs.report.brief import brief_notice
from psi_jobs.report.data import ReportData
from psi_jobs.report.environment import project_environment, render_builtin
from psi_jobs.report.nightly_view import NightlyView

# Gmail clips near 102 kB. This leaves room for transfer encoding and a gateway's banner.
EMAIL_BYTES = 68_000


class EmailLimits(NamedTuple):
    """How much a template may show. Templates know it as `room`."""

    charts: int
    lines: int  # in each section
    companions: int  # in each incident
    models: int
    is_complete: bool = False  # it is the full report, which also has what an email leaves out


FULL_REPORT_LIMITS = EmailLimits(
    charts=200, lines=100_000, companions=100_000, models=100_000, is_complete=True
)
# An email uses the first of these under which it is small enough. Charts go before findings do.
EMAIL_LIMITS = (
    EmailLimits(charts=5, lines=30, companions=4, models=100),
    EmailLimits(charts=3, lines=30, companions=4, models=100),
    EmailLimits(charts=1, lines=30, companions=3, models=60),
    EmailLimits(charts=3, lines=12, companions=3, models=40),
    EmailLimits(charts=1, lines=12, companions=3, models=40),
    EmailLimits(charts=1, lines=6, companions=2, models=40),
    EmailLimits(charts=0, lines=2, companions=1, models=30),
    EmailLimits(charts=0, lines=1, companions=0, models=10),
)


class Renderer:
    """Fills in the nightly templates, and notes in `problems` each of a team's own that failed."""

    def __init__(self, settings: RuntimeSettings) -> None:
        self.settings = settings
        self.problems: list[Problem] = []

    def full_report(self, data: ReportData, csv: Attachment) -> Notice:
        context = {"digest": NightlyView(data), "room": FULL_REPORT_LIMITS, "reason": None}
        return self._notice(context, self._render("report.html.j2", context), csv)

    def message(self, data: ReportData, reason: str, csv: Attachment) -> Notice:
        view = NightlyView(data)
        for room in EMAIL_LIMITS:
            context = {"digest": view, "room": room, "reason": reason}
            html = self._render("email.html.j2", context)
            if len(html.encode()) <= EMAIL_BYTES:
                break
        return self._notice(context, html, csv)

    def brief(self, data: ReportData, reason: str) -> Notice:
        view = NightlyView(data)
        subject = self._subject({"digest": view, "room": EMAIL_LIMITS[-1], "reason": reason})
        return brief_notice(subject, view, data.events)

    def _notice(self, context: dict[str, Any], html: str, csv: Attachment) -> Notice:
        return Notice(self._subject(context), self._render("email.txt.j2", context), html, csv)

    def _subject(self, context: dict[str, Any]) -> str:
        return self._render("subject.txt.j2", context).strip()

    def _render(self, name: str, context: dict[str, Any]) -> str:
        """A mistake in a team's template must not cost them the alert."""
        try:
            return project_environment(self.settings).get_template(name).render(context)
        except Exception as error:
            if not self.settings.templates:
                raise
            message = f"Your {name} failed, so the built-in one was used: {summarise(error)}"
            self.problems.append(Problem(AlertKey(Failure.REPORT), message))
            return render_builtin(name, **context)
