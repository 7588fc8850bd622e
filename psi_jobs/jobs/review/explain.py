"""The working behind one result, and how much it owes to the choice of bins."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.counts import counts_of, is_segment_of
from psi_jobs.domain.method import Binning, Strategy
from psi_jobs.domain.names import find_name
from psi_jobs.domain.packs import PackHeader
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.domain.problems import Problem
from psi_jobs.domain.results import Result, Verdict
from psi_jobs.errors import UsageError
from psi_jobs.history import baselines, days, measurements, packs, usual
from psi_jobs.history.database import History
from psi_jobs.history.opening import open_history
from psi_jobs.history.results import of_features
from psi_jobs.jobs.baseline.fit import fit_features
from psi_jobs.jobs.review.models import reviewable
from psi_jobs.jobs.review.pack_figures import shown_results, stored_figures
from psi_jobs.jobs.review.recent_change import RecentChange, recent_change
from psi_jobs.jobs.review.sums import feature_sums
from psi_jobs.jobs.sources import baseline_source, model_source
from psi_jobs.phrases import listing, plural, suggestion
from psi_jobs.stats.judge import judge
from psi_jobs.warehouse.census import take_census
from psi_jobs.warehouse.counting import count_whole
from psi_jobs.warehouse.plain_sql import plain_sql
from psi_jobs.warehouse.wanted import Counting

BIN_COUNTS = (5, 10, 20, 50)


class Variation(NamedTuple):
    """The verdict that another choice of bins would give."""

    strategy: str
    bins: int | None
    verdict: Verdict


@dataclass
class Explanation:
    """One stored result, with the results of its segments and the problems of its feature."""

    model: Model
    period: Period
    baseline: Baseline
    result: Result
    segments: list[Result] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    recent: RecentChange | None = None  # a result without a PSI has none
    notes: list[str] = field(default_factory=list)  # on how a month's sum was made
    is_sum: bool = False  # so it has no signal

    @property
    def feature(self) -> Feature:
        return self.baseline.features[self.result.feature]

    @property
    def segment_columns(self) -> list[str]:
        return [c for c in self.baseline.segments if is_segment_of(self.result.segment, c)]


def explain(
    project: Project, model_name: str, name: str, day: date | None, segment: str
) -> Explanation:
    with open_history(project, create=False) as history:
        (model,) = reviewable(project, history, [model_name])
        if day:
            # The day may have a result of its own, from before the model had its cadence.
            ending = measurements.headers(history, model.name, Period(day, model.period(day).end))
            header = ending.get(day) or ending.get(model.period(day).end)
        else:
            header = measurements.latest_with_rows(history, model.name)
        if header is None or header.baseline_id is None:
            raise UsageError(f"{model.name} has no results{f' for {day}' if day else ''}.")
        baseline = baselines.by_id(history, header.baseline_id)
        if (basis := measurements.stored_basis(history, header)) and basis.limits_id:
            limits = usual.load(history, usual.header_by_id(history, basis.limits_id))
            baseline = replace(baseline, usual=limits)
        feature = find_name(name, baseline.features) or name
        measured = measurements.load(history, header, of_features([feature]))
        if not measured.results:
            raise _no_result(model, name, baseline)
        chosen, recent = _of_segment(measured.results, segment), None
        if chosen.verdict.psi is not None:
            recent = recent_change(history, model, baseline, header, chosen)
    others = [result for result in measured.results if result.segment and not segment]
    problems = [
        p for p in measured.problems if p.key.feature == feature and (p.is_certain or p.is_usual)
    ]
    return Explanation(model, measured.period, baseline, chosen, others, problems, recent)


def explain_month(
    project: Project, model_name: str, name: str, month: Period, segment: str
) -> Explanation:
    """Give the working for the figure that a pack made now would have."""
    with open_history(project, create=False) as history:
        (model,) = reviewable(project, history, [model_name])
        measured = measurements.headers(history, model.name, month).values()
        used = [one.baseline_id for one in measured if one.row_count and one.baseline_id]
        if not used:
            raise UsageError(f"{model.name} has no results for {month.start:%B %Y}.")
        parts = feature_sums(history, model, name, month)
        if not parts:
            raise _no_result(model, name, baselines.by_id(history, used[-1]))
        *earlier, part = parts
        chosen = _of_segment(part.results, segment)
        notes = [f"The sum of {plural(len(part.day_ids), 'stored day')}, not an average of nights."]
        summed = {header.day for header in days.by_id(history, part.day_ids)}
        if absent := consecutive(set(part.period.days()) - summed, part.period.length):
            notes.append(f"Not in the sum: {listing(list(map(str, absent)), 20)}.")
        notes += [
            f"Not in the sum: {one.period}, which was counted on the bins of baseline "
            f"version {one.baseline.version}."
            for one in earlier
        ]
        for issued in packs.versions(history, month)[:1]:
            notes += _as_issued(history, issued, model, chosen)
    others = [result for result in part.results if result.segment and not segment]
    return Explanation(model, part.period, part.baseline, chosen, others, notes=notes, is_sum=True)


def _as_issued(history: History, pack: PackHeader, model: Model, result: Result) -> list[str]:
    """Say so if the issued pack has another figure."""
    sums = [one.sums for one in stored_figures(history, pack).models if one.model == model.name]
    return [
        f"Version {pack.version} of the month's pack has {figure.status}, PSI {figure.psi}. "
        "Its days have changed since."
        for parts in sums
        for part in parts[-1:]
        for figure in part.results
        if (figure.feature, figure.segment) == (result.feature, result.segment)
        and [figure] != shown_results([result])
    ]


def _no_result(model: Model, name: str, baseline: Baseline) -> UsageError:
    hint = suggestion(name, baseline.features)
    return UsageError(f"{model.name} has no result for {name!r}. {hint}")


def _of_segment(results: Sequence[Result], segment: str) -> Result:
    by_segment = {result.segment: result for result in results}
    if segment not in by_segment:
        hint = suggestion(segment, filter(None, by_segment))
        raise UsageError(f"There is no segment {segment!r}. {hint}")
    return by_segment[segment]


def sql_for(project: Project, explanation: Explanation) -> str:
    """Return a query that gives the result's current counts, for a person to run."""
    with model_source(project, project.model(explanation.model.name)) as source:
        return plain_sql(
            source, explanation.feature, explanation.period, explanation.segment_columns
        )


def sensitivity(project: Project, explanation: Explanation) -> list[Variation]:
    """Judge the result again on other bins, which reads the baseline and the period again."""
    model = project.model(explanation.model.name)
    feature, result = explanation.feature, explanation.result
    if not model.baseline.has_rows:
        raise UsageError(
            "--sensitivity fits other bins to the baseline's rows, but the baseline of "
            f"{model.name} is a file of bins, which has none."
        )
    if not feature.bins:
        raise UsageError(f"{feature.name} is categorical: its bins are its levels.")
    strategies: tuple[Strategy, ...] = ("equal_frequency", "equal_width")
    binning = feature.binning
    choices: list[tuple[int | None, Binning]] = [
        (bins, binning._replace(strategy=strategy, bins=bins))
        for strategy in strategies
        for bins in BIN_COUNTS
    ]
    choices.append((None, binning._replace(strategy="quantile")))
    if binning.edges:
        choices.append((None, binning._replace(strategy="custom")))
    columns, period = explanation.segment_columns, explanation.baseline.period
    with (
        model_source(project, model) as live,
        baseline_source(project, model, live, {feature.name: feature.type}) as source,
    ):
        name = find_name(feature.name, source.features(period)) or feature.name
        unfitted = replace(feature, name=name, bins=None)
        variants = {str(at): replace(unfitted, binning=b) for at, (_, b) in enumerate(choices)}
        counting = Counting.on(explanation.baseline, variants)._replace(segments=columns)
        census = take_census(source, period, columns, [])
        if not census.total:
            raise UsageError(
                "The baseline's rows have left the warehouse, so it cannot be rebinned."
            )
        fitted, before = fit_features(census, counting)
        fitted = {key: replace(variant, name=feature.name) for key, variant in fitted.items()}
        after = count_whole(live, counting._replace(features=fitted), explanation.period)

    def verdict(key: str) -> Verdict:
        old, new = (counts_of(counts, key, result.segment) for counts in (before, after))
        return judge(fitted[key].bins, old, new, result.rules)

    return [Variation(b.strategy, bins, verdict(str(at))) for at, (bins, b) in enumerate(choices)]
