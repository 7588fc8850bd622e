"""`demo`, `init`, `check`, `schema` and `dags`."""

from pathlib import Path
from typing import Annotated

import typer

from psi_jobs.cli.options import Config, project_from
from psi_jobs.cli.output import exit_status, say
from psi_jobs.domain.periods import yesterday
from psi_jobs.errors import UsageError
from psi_jobs.phrases import listing, plural

InVirtualenv = Annotated[
    bool,
    typer.Option(
        "--virtualenv",
        help="Write DAGs that call the job in this virtualenv, as Airflow 2.10 to 3.1 need.",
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
    done = run_demo(folder)
    say(f"psi_nightly measured {done.night}, and its email was delivered.")
    say()
    say(f"  Report  {done.report}")
    say(f"  Email   {done.email}")
    say(f"  Pack    {done.pack}")
    say()
    say(f"Next: psi-jobs explain txn_monitoring ip_risk --config {done.config}")


def init(
    warehouse: Annotated[
        str,
        typer.Option(help="A SQLAlchemy URL. Put a password in as '${NAME}', in single quotes."),
    ],
    table: Annotated[
        str, typer.Option(help="The table or view of one model's scores and features.")
    ],
    time_column: Annotated[str | None, typer.Option(help="Default: the likeliest.")] = None,
    timezone: Annotated[str, typer.Option(help="Defines a day, such as Europe/London.")] = "UTC",
    connect_arg: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="An option for the driver, such as a key file."),
    ] = None,
    in_virtualenv: InVirtualenv = False,
    config: Config = None,
) -> None:
    """Read a table, and write a commented psi.yml and what Airflow needs. It overwrites nothing."""
    from psi_jobs.config.fields import check_zone
    from psi_jobs.config.load import config_path
    from psi_jobs.config.warehouse import WarehouseAddress
    from psi_jobs.jobs.setup import init as job

    try:
        check_zone(timezone)
    except ValueError as error:
        raise UsageError(f"--timezone: {error}") from None
    if not all("=" in option for option in connect_arg or ()):
        raise UsageError("--connect-arg: write it as NAME=VALUE.")
    connect_args = dict(option.split("=", 1) for option in connect_arg or ())
    path = config_path(config)
    proposal, written, variables = job.init(
        path,
        WarehouseAddress(warehouse, connect_args),
        table,
        time_column,
        timezone,
        yesterday(timezone),
        in_virtualenv,
    )
    say(f"Wrote {listing(list(map(str, written)))}.")
    say(
        f"{plural(proposal.features, 'feature')}, timed by {proposal.time_column}, "
        f"baseline {proposal.baseline}."
    )
    notes = {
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
    say(
        f"Next: read {path}, then run `psi-jobs check` "
        f"and `psi-jobs run --date {proposal.span.end}`."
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
