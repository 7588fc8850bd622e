"""The list of commands, and what becomes of their errors."""

import logging
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from psi_jobs.cli import alerts, baseline, evidence, explain, nightly, replay, serve, setup
from psi_jobs.cli.output import exit_status, warn
from psi_jobs.errors import PsiError
from psi_jobs.version import VERSION

app = typer.Typer(
    help="""Watch anti-money-laundering models for drift, with the Population Stability Index.

    New here? `psi-jobs demo` shows a working project, and `psi-jobs init` starts yours.

    Exit status: 0 when everything was measured and delivered, drift or not; 1 when something was
    not; 2 for a wrong call or configuration.""",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, and so passwords
    rich_markup_mode="markdown",
)
PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Start": (setup.demo, setup.init, setup.check, setup.schema, setup.dags),
    "Operate": (nightly.run, nightly.backfill, alerts.status, alerts.acknowledge),
    "Review": (serve.serve, explain.explain, evidence.report, evidence.verify, replay.replay),
}
for panel, commands in PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(baseline.app, name="baseline", rich_help_panel="Review")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"psi-jobs {VERSION}")
        raise typer.Exit


@app.callback()
def _start(
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log each query.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    log = logging.getLogger("psi_jobs")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stderr)], False
    log.setLevel(logging.DEBUG if verbose else logging.INFO)


def run_app() -> None:
    try:
        app(prog_name="psi-jobs")
    except PsiError as error:
        warn(str(error))
        sys.exit(exit_status([error.kind]))
