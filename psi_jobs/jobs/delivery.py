"""Get a report to its readers: into the reports folder, and out of the outbox."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from psi_jobs.alerts.audience import readers
from psi_jobs.config.project import Email, Project, RuntimeSettings
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import PsiError
from psi_jobs.history import outbox
from psi_jobs.history.database import History
from psi_jobs.mail.compose import Attachment, compose
from psi_jobs.mail.smtp import smtp_session
from psi_jobs.report.nightly import Report


@dataclass
class DeliveryResult:
    report: Path | None = None
    sent: int = 0
    is_past: bool = False  # an old date, which moves no alert
    problems: list[Problem] = field(default_factory=list)  # with the report or the mail


def write_report(site: RuntimeSettings, report: Report, stem: str) -> DeliveryResult:
    files = {".html": report.html.encode(), ".txt": report.text.encode(), ".csv": report.csv}
    try:
        paths = [write_file(site.path(site.reports) / f"{stem}{end}", files[end]) for end in files]
    except OSError as error:
        message = f"The report cannot be written to {site.reports}: {error.strerror}."
        return DeliveryResult(problems=[Problem(AlertKey(Failure.REPORT), message)])
    return DeliveryResult(paths[0])


def write_file(path: Path, content: bytes) -> Path:
    """Whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    return partial.replace(path)


def letter_for(email: Email, report: Report, addresses: Sequence[str]) -> outbox.Letter:
    attachment = Attachment(f"psi-{report.night}.csv", "text/csv", report.csv)
    message_id, content = compose(
        email.sender, addresses, report.subject, report.text, report.html, attachment
    )
    return outbox.Letter(message_id, report.subject, content)


def deliver(site: RuntimeSettings, history: History, outcome: DeliveryResult) -> None:
    """Each message is marked as soon as the server takes it, so a crash repeats one at most."""
    if not site.email:
        return
    waiting = outbox.waiting(history)
    if isinstance(site, Project):
        regular, critical = readers(site.email, site.models)
        if gone := {row.recipient for row in waiting} - regular.keys() - critical.keys():
            outbox.withdraw(history, gone)
            waiting = outbox.waiting(history)
    queue: dict[int, list[str]] = defaultdict(list)
    for row in waiting:
        queue[row.message].append(row.recipient)
    if not queue:
        return
    try:
        with smtp_session(site, site.email) as send:
            for message, recipients in list(queue.items()):
                refused = send(recipients, outbox.content(history, message))
                outbox.record_attempt(history, message, {a: refused.get(a) for a in recipients})
                del queue[message]
                outcome.sent += len(refused) < len(recipients)
                outcome.problems += _refusals(refused.items(), outcome.problems)
    except PsiError as error:
        for message, recipients in queue.items():
            outbox.record_attempt(history, message, dict.fromkeys(recipients, str(error)))
        outcome.problems.append(
            Problem(AlertKey(Failure.MAIL), f"{error} The next run will try again.")
        )


def _refusals(refused: Collection[tuple[str, str]], known: list[Problem]) -> list[Problem]:
    texts = (
        f"The mail server refused {to}: {why}. The next run will try again." for to, why in refused
    )
    return [
        problem for text in texts if (problem := Problem(AlertKey(Failure.MAIL), text)) not in known
    ]
