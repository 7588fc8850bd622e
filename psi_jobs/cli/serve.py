"""`serve`."""

from typing import Annotated

import typer

from psi_jobs.cli.options import Config, actor, project_from
from psi_jobs.cli.output import warn

DEFAULT_PORT = 8765


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="0 takes any free port.")
    ] = DEFAULT_PORT,
    config: Config = None,
) -> None:
    """Run the review site on 127.0.0.1, and print its link."""
    from psi_jobs.history.opening import open_history
    from psi_jobs.site.local import LocalSite

    # A wrong file, an absent history or an old format is dealt with now, and not by a page.
    with open_history(project_from(config, offline=True), create=False):
        pass
    login = actor(None)
    site = LocalSite(config, port, login)
    print(site.link, flush=True)
    warn(f"Whoever opens this link can record decisions and sign as {login}. Ctrl+C stops it.")
    site.run()
