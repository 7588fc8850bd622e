"""`status`, `acknowledge` and `replay`."""

from collections import Counter
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from psi_jobs.alerts.records import Alert, State
from psi_jobs.cli import options
from psi_jobs.cli.options import Actor, Config, End, Json, Models, Start, day_option, project_from
from psi_jobs.cli.output import Figures, ascii_json, print_table, say, warn
from psi_jobs.phrases import listing, plural

if TYPE_CHECKING:
    from psi_jobs.jobs.review.status import JobHealth

EVENT_ROWS = 500
SUBJECT_HEADERS = ("Model", "Feature", "Segment", "Kind")


def status(config: Config = None, as_json: Json = False) -> None:
    """Show the last run and the open alerts. Exits 1 if a night is overdue or mail is stuck.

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
    raise typer.Exit(0 if health.is_healthy else 1)


def _print_health(health: "JobHealth") -> None:
    runs = [
        (model, night, outcome, finished_at and f"{finished_at:%Y-%m-%d %H:%M} UTC")
        for model, night, outcome, finished_at in health.runs
    ]
    print_table(("Model", "Last night", "Outcome", "Finished"), runs)
    say()
    say(f"{plural(len(health.alerts), 'open alert')}.")
    rows = [
        (str(a.id), *_subject_cells(a), a.severity, a.state, a.since, a.acknowledged_until)
        for a in health.alerts
    ]
    if rows:
        print_table((Figures("Alert"), *SUBJECT_HEADERS, "Level", "State", "Since", "Until"), rows)


def _subject_cells(alert: Alert) -> tuple[str, ...]:
    return alert.model, alert.key.feature, alert.key.segment, alert.key.kind


def _health_json(health: "JobHealth") -> dict[str, Any]:
    return {
        "due": health.due,
        "overdue": health.overdue,
        "runs": [run._asdict() for run in health.runs],
        "alerts": list(map(_alert_json, health.alerts)),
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


def _alert_json(alert: Alert) -> dict[str, Any]:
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
        "acknowledged_until": alert.acknowledged_until,
        "closed_on": alert.closed_on,
        "id": alert.id,
    }


def acknowledge(
    alerts: Annotated[list[int], typer.Argument(help="Alert numbers, from the email or `status`.")],
    reason: Annotated[str, typer.Option(help="Why no more reminders are needed. It is kept.")],
    until: Annotated[date, day_option("--until", "The last night covered.")],
    by: Actor = None,
    config: Config = None,
) -> None:
    """Acknowledge alerts. They reopen if they escalate, or after the end date."""
    from psi_jobs.jobs.review import decisions

    project = project_from(config, offline=True)
    for alert in decisions.acknowledge(project, alerts, until, reason, options.actor(by)):
        subject = f"{alert.model} {alert.key.feature or alert.key.kind}".strip()
        say(f"Alert {alert.id} ({subject}) is acknowledged until {until}.")


def replay(
    warning: Annotated[float | None, typer.Option(help="The warning threshold to try.")] = None,
    critical: Annotated[float | None, typer.Option(help="The critical threshold to try.")] = None,
    start: Start = None,
    end: End = None,
    model: Models = None,
    config: Config = None,
) -> None:
    """Show the alerts and emails that other thresholds would have caused. It changes nothing."""
    from psi_jobs.jobs.review import replay as job

    project = project_from(config, offline=True)
    given = {"warning": warning, "critical": critical}
    thresholds = {name: value for name, value in given.items() if value is not None}
    period = options.open_range(start, end)
    nights, stored, tried = job.replay(project, project.select(model), period, thresholds)
    if tried.events:
        print_table(
            ("Night", "Event", *SUBJECT_HEADERS, "Level"),
            [
                (e.night, e.kind, *_subject_cells(e.alert), e.level)
                for e in tried.events[-EVENT_ROWS:]
                if e.alert
            ],
        )
    if len(tried.events) > EVENT_ROWS:
        say(f"Those are the last {EVENT_ROWS}. Narrow them with --model, --start and --end.")
    if tried.emails:
        say()
        print_table(("Email on", "Because", Figures("Readers")), tried.emails[-EVENT_ROWS:])
    say()
    totals = [Counter(event.kind for event in scenario.events) for scenario in (stored, tried)]
    print_table(
        (
            f"Over {plural(nights, 'night')}",
            Figures("Stored thresholds"),
            Figures("These thresholds"),
        ),
        [
            *(
                (f"Alerts {kind}", *(total[kind] for total in totals))
                for kind in (State.NEW, State.ESCALATED, State.RESOLVED)
            ),
            ("Nights with an email", len(stored.emails), len(tried.emails)),
        ],
    )
