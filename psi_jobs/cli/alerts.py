"""`status` and `acknowledge`."""

from dataclasses import asdict
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from psi_jobs.alerts.decisions import Decision, Diagnosis, Proposal, Standing
from psi_jobs.alerts.records import Alert
from psi_jobs.cli import options
from psi_jobs.cli.options import Actor, Config, Json, day_option, project_from
from psi_jobs.cli.output import Figures, ascii_json, print_table, say, warn
from psi_jobs.phrases import listing, plural

if TYPE_CHECKING:
    from psi_jobs.jobs.review.status import JobHealth

SUBJECT_HEADERS = ("Model", "Feature", "Segment", "Kind")


def status(config: Config = None, as_json: Json = False) -> None:
    """Show the last run and the open alerts. Exits 1 if a night is overdue or news is untold.

    Call it from a monitor outside Airflow, which cannot report a run that never started.
    """
    from psi_jobs.jobs.review.status import job_health

    health = job_health(project_from(config, offline=True), datetime.now(UTC))
    if as_json:
        print(ascii_json(_health_json(health)))
    else:
        _print_health(health)
    for mail in health.undelivered:
        error = mail.last_error or ""
        warn(f"The {mail.channel} of {mail.night} has not reached {mail.recipient}. {error}")
    if health.overdue:
        warn(f"Overdue: the night of {health.due} has not run for {listing(health.overdue)}.")
    if health.unreported:
        warn(f"Measured, but not reported: {listing(health.unreported)}. Run the night again.")
    if health.untold:
        numbers = listing([str(alert.id) for alert in health.untold], 20)
        warn(f"No reader is known to have heard of these critical alerts: {numbers}.")
    for problem in health.damage:
        warn(problem.message)
    raise typer.Exit(0 if health.is_healthy else 1)


def _print_health(health: JobHealth) -> None:
    runs = [
        (model, night, outcome, finished_at and f"{finished_at:%Y-%m-%d %H:%M} UTC")
        for model, night, outcome, finished_at in health.runs
    ]
    print_table(("Model", "Last night", "Outcome", "Finished"), runs)
    say()
    say(f"{plural(len(health.alerts), 'open alert')}.")
    rows = [
        (str(a.id), *subject_cells(a), a.severity, a.state, a.since, a.acknowledged_until)
        for a in health.alerts
    ]
    if rows:
        print_table((Figures("Alert"), *SUBJECT_HEADERS, "Level", "State", "Since", "Until"), rows)
    decided = [
        (str(d.alert_id), d.recorded_at.date(), d.sentence)
        for of_alert in health.decisions.values()
        for d in of_alert
    ]
    if decided:
        say()
        print_table((Figures("Alert"), "Decided", "Decision"), decided)


def subject_cells(alert: Alert) -> tuple[str, ...]:
    return alert.model, alert.key.feature, alert.key.segment, alert.key.kind


def _health_json(health: JobHealth) -> dict[str, Any]:
    return {
        "due": health.due,
        "overdue": health.overdue,
        "unreported": health.unreported,
        "untold": [alert.id for alert in health.untold],
        "runs": [run._asdict() for run in health.runs],
        "alerts": [_alert_json(alert, health.decisions[alert.id]) for alert in health.alerts],
        "undelivered": [
            {
                "night": mail.night,
                "recipient": mail.recipient,
                "attempts": mail.attempts,
                "error": mail.last_error,
            }
            for mail in health.undelivered
        ],
    }


def _alert_json(alert: Alert, decisions: list[Decision]) -> dict[str, Any]:
    standing = Standing.of(decisions)
    return {
        "model": alert.model,
        "key": alert.key._asdict(),
        "level": alert.severity,
        "peak": alert.peak,
        "message": alert.message,
        "cause": alert.cause or "",
        "since": alert.since,
        "last_seen": alert.last_seen,
        "changed_on": alert.changed_on,
        "state": alert.state,
        "baseline_id": alert.baseline_id,
        "pace": alert.pace,
        "clear_days": alert.clear_days,
        "quiet_days": alert.quiet_days,
        "returned_on": alert.returned_on,
        "acknowledged_until": alert.acknowledged_until,
        "closed_on": alert.closed_on,
        "id": alert.id,
        "ticket": standing.ticket and standing.ticket.ticket,
        "diagnosis": standing.diagnosis and standing.diagnosis.diagnosis,
        "decisions": list(map(asdict, decisions)),
    }


def acknowledge(
    alerts: Annotated[list[int], typer.Argument(help="Alert numbers, from the email or `status`.")],
    reason: Annotated[str, typer.Option(help="Why no more reminders are needed. It is kept.")],
    until: Annotated[date, day_option("--until", "The last night covered.")],
    ticket: Annotated[str, typer.Option(help="A reference in your ticket system.")] = "",
    diagnosis: Annotated[Diagnosis | None, typer.Option(help="What it turned out to be.")] = None,
    by: Actor = None,
    config: Config = None,
) -> None:
    """Acknowledge alerts until a date, even if they resolve and return. Anything worse is news."""
    from psi_jobs.jobs.review.decisions import decide

    project = project_from(config, offline=True)
    proposal = Proposal(until, reason, ticket, diagnosis)
    for decided in decide(project, alerts, proposal, options.actor(by)):
        alert = decided.alert
        subject = f"{alert.model} {alert.key.feature or alert.key.kind}".strip()
        say(f"Alert {alert.id} ({subject}) is acknowledged until {until}.")
        for sentence in decided.replacements:
            warn(sentence)
