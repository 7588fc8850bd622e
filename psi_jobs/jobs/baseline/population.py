"""Whether the warehouse still has the rows that a baseline was frozen from."""

from collections.abc import Iterable
from dataclasses import replace

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE, Counts, FeatureCounts, LevelCounts, counts_of
from psi_jobs.domain.names import find_name
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.jobs.sources import baseline_source
from psi_jobs.warehouse.counting import count_rows, count_whole
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.wanted import Counting


def has_its_rows(
    project: Project, model: Model, live: Source, versions: Iterable[Baseline]
) -> bool:
    """`versions` are of one population, newest first. Each feature is compared with its newest."""
    compared: set[str] = set()
    for baseline in versions:
        types = {n: t for n, t in monitored_types(model, baseline).items() if n not in compared}
        if compared and not types:
            continue
        compared |= {WHOLE, *types}
        try:
            with baseline_source(project, model, live, types) as source:
                if not _gives_the_counts(source, model, baseline, types):
                    return False
        except PsiError as error:
            if error.kind.policy.is_transient or error.kind is Failure.USAGE:
                raise
            return False  # its table or file has gone
    return True


def _gives_the_counts(
    source: Source, model: Model, baseline: Baseline, names: Iterable[str]
) -> bool:
    if count_rows(source, baseline.period) != baseline.rows:
        return False
    segments = [name for name in baseline.segments if find_name(name, model.segments)]
    counting = Counting.on(baseline, features_in(source, baseline, names))
    return adds_up(
        baseline, count_whole(source, counting._replace(segments=segments), baseline.period)
    )


def monitored_types(model: Model, baseline: Baseline) -> dict[str, ColumnType]:
    return {name: one.type for name, one in baseline.features.items() if model.monitors(name)}


def features_in(source: Source, baseline: Baseline, names: Iterable[str]) -> dict[str, Feature]:
    """Return those of the features that the source has, each with its name there."""
    columns = source.features(baseline.period)
    found = {name: find_name(name, columns) for name in names}
    return {name: replace(baseline.features[name], name=at) for name, at in found.items() if at}


def adds_up(baseline: Baseline, total: Counts) -> bool:
    """Say whether some counts are the baseline's, in every feature that they have."""

    def agrees(frozen: FeatureCounts | None, summed: FeatureCounts | None) -> bool:
        if isinstance(frozen, LevelCounts) and isinstance(summed, LevelCounts):
            # Which of the rare levels are told apart depends on how many days are counted together.
            common_agree = all(frozen.counts[at] == summed.counts.get(at) for at in frozen.names)
            return common_agree and (frozen.rows, frozen.missing) == (summed.rows, summed.missing)
        return frozen == summed

    return total[WHOLE].rows == baseline.rows and all(
        agrees(counts_of(baseline.counts, feature, segment), summed)
        for segment in baseline.counts.keys() & total.keys()
        for feature, summed in total[segment].features.items()
    )
