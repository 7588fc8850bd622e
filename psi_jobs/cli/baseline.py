"""`baseline list`, `baseline show` and `baseline refit`."""

from pathlib import Path
from typing import Annotated

import typer

from psi_jobs.cli import options
from psi_jobs.cli.options import Actor, Config, ModelName, Models, project_from
from psi_jobs.cli.output import Figures, print_table, say
from psi_jobs.config import limits
from psi_jobs.domain.periods import yesterday
from psi_jobs.errors import UsageError
from psi_jobs.phrases import plural

app = typer.Typer(help="List, show and refit the frozen baselines.")


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, config: Config = None) -> None:
    if context.invoked_subcommand is None:
        list_versions(None, config)
    elif config:
        context.default_map = {context.invoked_subcommand: {"config": config}}


@app.command("list")
def list_versions(model: Models = None, config: Config = None) -> None:
    """List every version, with who fitted it, when and why."""
    from psi_jobs.jobs.review.models import every_version

    project = project_from(config, offline=True)
    rows = []
    for baseline in every_version(project, model):
        size = baseline.rows, len(baseline.features)
        fitted = f"{baseline.fitted_at:%Y-%m-%d %H:%M}", baseline.fitted_by, baseline.reason
        rows.append((baseline.model, baseline.version, baseline.period, *size, *fitted))
    size_headings = Figures("Rows"), Figures("Features")
    fitted_headings = "Fitted (UTC)", "By", "Reason"
    print_table(("Model", Figures("Version"), "Period", *size_headings, *fitted_headings), rows)


@app.command()
def show(
    model: ModelName,
    version: Annotated[int | None, typer.Option(help="Default: the latest.")] = None,
    bins_file: Annotated[
        Path | None,
        typer.Option(
            "--bins", help="Write its bins to this CSV file, for `baseline: {bins: ...}`."
        ),
    ] = None,
    config: Config = None,
) -> None:
    """Show a version's features, with their exact edges or their levels."""
    from psi_jobs.domain.bins import just_above
    from psi_jobs.domain.counts import WHOLE, LevelCounts
    from psi_jobs.jobs.baseline.documented.export import write_bins_file
    from psi_jobs.jobs.review.models import every_version
    from psi_jobs.report.omissions import left_out_of_the_file, omissions
    from psi_jobs.stats.stated_edges import advice_on_edges

    project = project_from(config, offline=True)
    found = [b for b in every_version(project, [model]) if version in (None, b.version)]
    if not found:
        raise UsageError(f"{model} has no such baseline. `psi-jobs baseline list` shows them all.")
    baseline = found[-1]
    say(f"{model}, baseline {baseline}, {plural(baseline.rows, 'row')}.")
    say(
        f"Fitted {baseline.fitted_at:%Y-%m-%d %H:%M} UTC by {baseline.fitted_by}. {baseline.reason}"
    )
    if bins_file:
        for sentence in write_bins_file(baseline, bins_file):
            say(sentence)
        return
    rows = []
    for name, feature in baseline.features.items():
        counts = baseline.counts[WHOLE].features[name]
        if isinstance(counts, LevelCounts):
            levels = ", ".join(sorted(counts.names.values()))
            is_known = None not in feature.levels.key_of_level
            rows.append((name, "categorical", counts.missing if is_known else None, levels))
        elif bins := feature.bins:
            specials = [f"special {value!r}" for value in bins.specials]
            upper_ends = {just_above(end): f"≤ {end!r}" for end in bins.upper_ends}
            edges = ", ".join([*(upper_ends.get(e, repr(e)) for e in bins.edges), *specials])
            strategy = "documented" if baseline.is_documented else feature.binning.strategy
            is_known = bins.bin_of_cell[-1] == bins.bin_count - 1  # or they share a bin
            rows.append((name, strategy, counts[-1] if is_known else None, edges))
    print_table(("Feature", "Binning", Figures("Missing"), "Edges or levels"), rows)
    if baseline.segments:
        say(f"Segments: {', '.join(filter(None, baseline.counts))}")
    for sentence in omissions(baseline.unmonitored, baseline.privacy, most=limits.FEATURES):
        say(sentence)
    for sentence in left_out_of_the_file(baseline.undocumented):
        say(sentence)
    for _, advice in advice_on_edges(baseline):
        say(advice)


@app.command()
def refit(
    model: ModelName,
    reason: Annotated[str, typer.Option(help="Why. It is kept, and goes in the next email.")],
    by: Actor = None,
    config: Config = None,
) -> None:
    """Fit a new version from the configuration and the warehouse as they are now.

    To move the baseline, first change its dates in the configuration. Alerts on the old version
    close as superseded.
    """
    from psi_jobs.jobs.baseline import versions

    project = project_from(config)
    today = yesterday(project.timezone)
    fitted = versions.refit(project, project.model(model), reason, options.actor(by), today)
    say(f"The baseline of {model} is now {fitted}, with {plural(fitted.rows, 'row')}.")
