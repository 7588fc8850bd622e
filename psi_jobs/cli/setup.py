"""`demo`, `init`, `check`, `schema` and `dags`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from psi_jobs.cli.options import Config, project_from
from psi_jobs.cli.output import exit_status, say
from psi_jobs.cli.serve import DEFAULT_PORT
from psi_jobs.domain.periods import Cadence, yesterday
from psi_jobs.errors import UsageError
from psi_jobs.phrases import listing, plural

if TYPE_CHECKING:
    from psi_jobs.jobs.setup.init import NewModel

InVirtualenv = Annotated[
    bool,
    typer.Option(
        "--virtualenv",
        help="Write DAGs that call the job in this virtualenv, for an older Airflow or Python.",
    ),
]


def demo(
    folder: Annotated[Path, typer.Option("--dir", help="Where to build it.")] = Path("demo"),
    for_airflow: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Only prepare it, for the Airflow at URL, which needs "
            "the connections psi_history and psi_smtp.",
        ),
    ] = None,
) -> None:
    """Build a sample project on synthetic data, and run the nightly DAG on it."""
    from psi_jobs.demo.story import prepare_demo, run_demo

    if for_airflow:
        say(str(prepare_demo(folder, "airflow:psi_history", "airflow:psi_smtp", for_airflow)))
        return
    done = run_demo(folder, f"http://127.0.0.1:{DEFAULT_PORT}")
    say(f"psi_nightly measured {done.night}, and its email was delivered.")
    say()
    say(f"  Report  {done.report}")
    say(f"  Email   {done.email}")
    say(f"  Pack    {done.pack}")
    say()
    say("To see the review site, where the email's links lead, run this and open its link:")
    # As it was called, because the environment's `bin` may not be on PATH.
    program = sys.argv[0] if Path(sys.argv[0]).name == "psi-jobs" else "psi-jobs"
    say(shlex.join([program, "serve", "--config", str(done.config)]))


def init(
    table: Annotated[
        str, typer.Option(help="The table or view of one model's scores and features.")
    ],
    warehouse: Annotated[
        str | None,
        typer.Option(
            help="A SQLAlchemy URL. Put a password in as '${NAME}', in single quotes. "
            "Default: that of the psi.yml that is there."
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The model's. Default: the table's.")] = None,
    time_column: Annotated[str | None, typer.Option(help="Default: the likeliest.")] = None,
    cadence: Annotated[
        Cadence | None, typer.Option(help="Default: what the days with rows suggest.")
    ] = None,
    score: Annotated[
        str | None, typer.Option(help="The column of the model's output. Default: the likeliest.")
    ] = None,
    outcome: Annotated[
        str | None,
        typer.Option(help="The column that says what became of a case. Default: the likeliest."),
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(help="Defines a day, such as Europe/London. Default: psi.yml's, or UTC."),
    ] = None,
    connect_arg: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="An option for the driver, such as a key file."),
    ] = None,
    in_virtualenv: InVirtualenv = False,
    config: Config = None,
) -> None:
    """Read a table, and write a commented psi.yml and what Airflow needs. It overwrites nothing.

    If psi.yml is there already, it adds the model to it, and keeps every other line.
    """
    from psi_jobs.config.fields import check_zone
    from psi_jobs.config.load import config_path
    from psi_jobs.config.warehouse import WarehouseAddress
    from psi_jobs.jobs.setup import init as job
    from psi_jobs.jobs.setup.propose import Stated

    try:
        check_zone(timezone or "UTC")
    except ValueError as error:
        raise UsageError(f"--timezone: {error}") from None
    if not all("=" in option for option in connect_arg or ()):
        raise UsageError("--connect-arg: write it as NAME=VALUE.")
    connect_args = dict(option.split("=", 1) for option in connect_arg or ())
    if connect_args and not warehouse:
        raise UsageError("--connect-arg needs --warehouse.")
    path = config_path(config)
    typed = WarehouseAddress(warehouse, connect_args) if warehouse else None
    stated = Stated(table, name, time_column, timezone, cadence, score, outcome)
    if path.exists():
        _print_new_model(path, job.add_to_project(path, typed, stated))
    else:
        _print_new_model(path, job.start_project(path, typed, stated, in_virtualenv))


def _print_new_model(path: Path, new: NewModel) -> None:
    name, proposal, written, variables = new
    timing = proposal.timing
    say(f"Wrote {listing(list(map(str, written)))}." if written else f"Added {name} to {path}.")
    cadence = "" if timing.calendar.is_daily else f", {timing.calendar.cadence}"
    say(
        f"{plural(proposal.features, 'feature')}, timed by {timing.time_column}{cadence}, "
        f"baseline {timing.baseline}."
    )
    notes = {
        "Score": [proposal.score] if proposal.score else [],
        "Outcome": [proposal.outcome] if proposal.outcome else [],
        "Excluded": list(proposal.exclude),
        "Numbers stored as text, which `kind: numeric` reads": proposal.numeric_text,
        "Likely sentinels": [f"{name} {codes}" for name, codes in proposal.sentinels.items()],
        "Likely numeric codes": proposal.codes,
    }
    for title, names in notes.items():
        if names:
            say(f"{title}: {listing(names, 10)}.")
    for variable in variables:
        say(f"A secret was left out of the file. Export it as {variable}.")
    only = "" if written else f" --model {shlex.quote(name)}"
    say(
        f"Next: read {path}, then run `psi-jobs check` "
        f"and `psi-jobs run --date {timing.span.end}{only}`."
    )


def check(
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Send every reader and URL a test message.")
    ] = False,
    quick: Annotated[
        bool, typer.Option("--quick", help="Do not try the models on their baselines' days.")
    ] = False,
    config: Config = None,
) -> None:
    """Try the configuration against the warehouse, history, SMTP and notify. It stores nothing.

    It also tries each model on its baseline's own days, and says how many emails to expect.
    """
    from psi_jobs.jobs.setup import check as job

    project, failures = project_from(config), []
    for subject, message, failure in job.try_configuration(
        project, yesterday(project.timezone), send_test, quick
    ):
        first, *rest = message.split("\n")
        say(f"{'FAILED' if failure else 'ok':6}  {subject}: {first}")
        for line in rest:
            say(f"{'':10}{line}")
        failures += [failure] if failure else []
    raise typer.Exit(exit_status(failures))


def schema() -> None:
    """Print the JSON Schema of psi.yml, which gives editors completion."""
    from psi_jobs.config.schema import json_schema

    print(json_schema(), end="")


def dags(in_virtualenv: InVirtualenv = False, config: Config = None) -> None:
    """Print the DAG file that `init` writes, for a project that you already have."""
    from psi_jobs.jobs.setup.airflow_files import dag_file

    project = project_from(config, offline=True)
    print(dag_file(project.file, project, in_virtualenv), end="")
