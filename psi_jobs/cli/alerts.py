"""`status`, `acknowledge` and `replay`."""

from collections import Counter
from datetime import UTC, date, datetime
from typing import Annotated, Any

import typer

from psi_jobs.alerts.records import Alert, State
from psi_jobs.cli import options
from psi_jobs.cli.options import Actor, Config, End, Json, Models, Start, day_option, project_from
from psi_jobs.cli.output import print_json, print_table, say, warn
from psi_jobs.phrases import listing, plural

EVENT_ROWS = 500


def status(config: Config = None, as_json: Json = False) -> None:
    """Show the last run and the open alerts. Exits 1 if a night is overdue or mail is stuck.

    Call it from a monitor outside Airflow, which cannot report a run that never started.
    """
    from psi_jobs.jobs import oversight

    found = oversight.status(project_from(config, offline=True), datetime.now(UTC))
    if as_json:
        print_json(
            {
                "due": found.due,
                "overdue": found.overdue,
                "runs": [run._asdict() for run in found.runs],
                "alerts": list(map(_alert_json, found.alerts)),
                "undelivered": [mail._asdict() for mail in found.undelivered],
            }
        )
    else:
        print_table(
            ("Model", "Last night", "Outcome", "Finished"),
            [
                (*run[:3], run.finished_at and f"{run.finished_at:%Y-%m-%d %H:%M} UTC")
                for run in found.runs
            ],
        )
        say()
        say(f"{plural(len(found.alerts), 'open alert')}.")
        if found.alerts:
            print_table(
                (
                    " Alert",
                    "Model",
                    "Feature",
                    "Segment",
                    "Kind",
                    "Level",
                    "State",
                    "Since",
                    "Until",
                ),
                [
                    (
                        str(a.id),
                        a.model,
                        *a.key[1:3],
                        a.key.kind,
                        a.severity,
                        a.state,
                        a.since,
                        a.acknowledged_until,
                    )
                    for a in found.alerts
                ],
            )
    for mail in found.undelivered:
        warn(f"The email of {mail.night} has not reached {mail.recipient}. {mail.error or ''}")
    if found.overdue:
        warn(f"Overdue: the night of {found.due} has not run for {listing(found.overdue)}.")
    raise typer.Exit(0 if found.is_healthy else 1)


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
    from psi_jobs.jobs import oversight

    project = project_from(config, offline=True)
    for alert in oversight.acknowledge(project, alerts, until, reason, options.actor(by)):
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
    from psi_jobs.jobs import replay as job

    project = project_from(config, offline=True)
    given = {"warning": warning, "critical": critical}
    thresholds = {name: value for name, value in given.items() if value is not None}
    period = options.open_range(start, end)
    nights, stored, tried = job.replay(project, project.select(model), period, thresholds)
    if tried.events:
        print_table(
            ("Night", "Event", "Model", "Feature", "Segment", "Kind", "Level"),
            [
                (e.night, e.kind, e.model, *e.alert.key[1:3], e.alert.key.kind, e.level)
                for e in tried.events[-EVENT_ROWS:]
                if e.alert
            ],
        )
    if len(tried.events) > EVENT_ROWS:
        say(f"Those are the last {EVENT_ROWS}. Narrow them with --model, --start and --end.")
    if tried.emails:
        say()
        print_table(("Email on", "Because", " Readers"), tried.emails[-EVENT_ROWS:])
    say()
    totals = [Counter(event.kind for event in scenario.events) for scenario in (stored, tried)]
    print_table(
        (f"Over {plural(nights, 'night')}", " Stored thresholds", " These thresholds"),
        [
            *(
                (f"Alerts {kind}", *(total[kind] for total in totals))
                for kind in (State.NEW, State.ESCALATED, State.RESOLVED)
            ),
            ("Nights with an email", len(stored.emails), len(tried.emails)),
        ],
    )
