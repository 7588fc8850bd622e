"""`replay`."""

from collections import Counter
from typing import Annotated

import typer

from psi_jobs.alerts.records import State
from psi_jobs.cli import options
from psi_jobs.cli.alerts import SUBJECT_HEADERS, subject_cells
from psi_jobs.cli.options import Config, End, Models, Start, project_from
from psi_jobs.cli.output import Figures, print_table, say
from psi_jobs.phrases import plural

EVENT_ROWS = 500
SHOWN_EVENTS = (State.NEW, State.ESCALATED, State.RECURRING, State.RESOLVED)


def replay(
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="A model's setting to try, such as alert_on=breach. May be repeated.",
        ),
    ] = None,
    warning: Annotated[float | None, typer.Option(help="The warning threshold to try.")] = None,
    critical: Annotated[float | None, typer.Option(help="The critical threshold to try.")] = None,
    feature: Annotated[str | None, typer.Option(help="Try them for this feature alone.")] = None,
    start: Start = None,
    end: End = None,
    model: Models = None,
    config: Config = None,
) -> None:
    """Show the alerts and emails that other settings would have caused. It changes nothing.

    It reads the warehouse only for a setting that needs other bins or another baseline.
    """
    from psi_jobs.config.trial import TriedSettings
    from psi_jobs.jobs.review import replay as job

    project = project_from(config, offline=True)
    stored, tried, audiences = job.replay(
        project,
        project.select(model),
        options.open_range(start, end),
        TriedSettings(settings or (), warning, critical, feature),
        online=lambda: project_from(config),
    )
    events = [event for event in tried.events if event.kind in SHOWN_EVENTS]
    old_emails, emails = (list(rehearsal.emails(audiences)) for rehearsal in (stored, tried))
    if events:
        print_table(
            ("Night", "Event", *SUBJECT_HEADERS, "Level"),
            [
                (e.night, e.kind, *subject_cells(e.alert), e.level)
                for e in events[-EVENT_ROWS:]
                if e.alert
            ],
        )
    if len(events) > EVENT_ROWS:
        say(f"Those are the last {EVENT_ROWS}. Narrow them with --model, --start and --end.")
    if emails:
        say()
        print_table(("Email on", "Because", Figures("Readers")), emails[-EVENT_ROWS:])
    say()
    totals = [Counter(event.kind for event in rehearsal.events) for rehearsal in (stored, tried)]
    print_table(
        (f"Over {plural(stored.nights, 'night')}", Figures("As stored"), Figures("As tried")),
        [
            *((f"Alerts {kind}", *(total[kind] for total in totals)) for kind in SHOWN_EVENTS),
            ("Nights with news", len(stored.nights_with_news), len(tried.nights_with_news)),
            ("Nights with an email", len(old_emails), len(emails)),
        ],
    )
