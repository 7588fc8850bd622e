"""Evaluate a period: counts go in, results and problems come out.

Nothing here reads the warehouse, writes history or looks at the clock.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date

from psi_jobs.causes import likely_causes, with_likely_causes
from psi_jobs.causes.onset import DAYS_NEEDED, Onset, find_onset
from psi_jobs.causes.shape import cause_from_shape
from psi_jobs.checks import CHECKS, outcomes
from psi_jobs.checks.evidence import Evidence, Observations, ObservedOutcomes
from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.causes import LikelyCause, Pace
from psi_jobs.domain.counts import WHOLE, Counts, add_counts, counts_of, only_features, rows_in
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.method import Rules
from psi_jobs.domain.outcomes import OutcomeBaseline, OutcomeBasis, OutcomeReview
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import AlertKey, Gap, Problem, Scope
from psi_jobs.domain.results import Result, Status, Verdict
from psi_jobs.domain.signals import MONTH_DAYS, OVER_THE_WEEK, WEEK_DAYS, SignalBasis
from psi_jobs.stats.alert_volumes import alert_volumes
from psi_jobs.stats.judge import judge, judge_all, judge_feature
from psi_jobs.stats.outcomes import matured_days, review_outcomes
from psi_jobs.stats.signals import with_signals


def evaluate_period(
    model: Model, baseline: Baseline, observed: Observations, day: date
) -> Measurement | None:
    """Evaluate the period that ends on `day`. Return None for an idle day that has no rows."""
    if model.is_idle(day) and not observed.rows_during(model.calendar.step(day)):
        return None
    period, rules = model.period(day), monitored_rules(model, baseline)
    days = {counted: observed.counts[counted] for counted in period.days()}
    current = add_counts(days.values())
    basis = _signal_basis(model, baseline, observed, day, rules)
    results = evaluate_counts(baseline, current, rules)
    results = with_signals(baseline, period, current, results, basis, observed.counts)
    results = _with_causes_of_signals(baseline, observed, day, current, results)
    review = _review_of_outcomes(model, baseline, observed.outcomes, day)
    evidence = Evidence(
        model, baseline, period, current, results, list(rules), observed, basis, review
    )
    problems: list[Problem] = []
    for check in CHECKS:
        found = list(check.find_problems(evidence))
        problems += found
        if unmeasured := {p.key.feature: p.message for p in found if p.policy.gap is Gap.FEATURE}:
            evidence = _with_errors(evidence, unmeasured)
    problems = _feature_by_feature(problems, list(rules))
    volumes = alert_volumes(baseline, model.score, model.calendar, days)
    return Measurement(
        model.name,
        period,
        evidence.results,
        problems,
        baseline.id,
        evidence.rows,
        basis,
        volumes,
        review,
    )


def evaluate_counts(
    baseline: Baseline, current: Counts, rules: Mapping[str, Rules]
) -> list[Result]:
    """Judge any sum of days for the features in `rules`, and give each breach a likely cause."""
    return with_likely_causes(baseline, current, judge_all(baseline, current, rules))


def failed_measurement(
    model: Model, baseline: Baseline | None, day: date, problem: Problem
) -> Measurement:
    """Record that a period could not be counted, with an `error` for each known feature."""
    if baseline is None:
        return Measurement(model.name, model.period(day), problems=[problem])
    results = [
        _error(baseline, feature, rules, problem.message)
        for feature, rules in monitored_rules(model, baseline).items()
    ]
    return Measurement(model.name, model.period(day), results, [problem], baseline.id)


def onset_of(
    model: Model,
    baseline: Baseline,
    observed: Observations,
    key: AlertKey,
    day: date,
    is_pooled: bool,
) -> Onset:
    """Date the drift that `key` names, which has a signal in the period ending on `day`."""
    if not model.calendar.is_daily:
        return Onset(Pace.UNKNOWN, day)
    bins = baseline.features[key.feature].bins_or_levels
    before = baseline.counts[key.segment].features[key.feature]
    if is_pooled:
        week, rules = Period.ending(day, WEEK_DAYS), model.rules(key.feature)
        days = observed.days_of(key.feature, key.segment, week)
        over = (d for d in days if (judge(bins, before, days[d], rules).psi or 0) >= rules.warning)
        return Onset(Pace.UNKNOWN, next(over, week.start))
    days = observed.days_of(key.feature, key.segment, Period.ending(day, DAYS_NEEDED))
    return find_onset(bins, before, days, model.period(day))


def monitored_rules(model: Model, baseline: Baseline) -> dict[str, Rules]:
    """Return the rules of each feature of the baseline that the model still monitors."""
    return {name: model.rules(name) for name in baseline.features if model.monitors(name)}


def outcome_window(
    model: Model, baseline: Baseline, compared_with: OutcomeBaseline, end: date
) -> Period | None:
    """Return the matured days to judge with a period. No day is compared with itself."""
    assert model.outcome
    after = max([*compared_with.days, baseline.period.end if baseline.period else date.min])
    return matured_days(model.calendar, model.outcome.matures_days, end, after)


def with_outcomes_of(stored: Measurement, again: Measurement) -> Measurement:
    """A period's outcomes are those of earlier days, so they stand when it is measured again."""
    kept = [problem for problem in stored.problems if isinstance(problem.key.kind, outcomes.Kinds)]
    return replace(again, problems=[*again.problems, *kept], outcomes=stored.outcomes)


def _review_of_outcomes(
    model: Model, baseline: Baseline, observed: ObservedOutcomes | None, end: date
) -> OutcomeReview | None:
    if observed is None or observed.failure:
        return None
    window = outcome_window(model, baseline, observed.baseline, end)
    score = next(one for one in baseline.features.values() if model.is_score(one.name))
    if not (window and score.bins):
        return None
    days = {day: observed.days[day] for day in window.days()}
    ids, alpha = [one.id for one in days.values()], model.rules(score.name).significance
    basis = OutcomeBasis(score.name, model.cadence, alpha, ids, observed.baseline.id)
    counts = {day: one.counts for day, one in days.items()}
    return review_outcomes(score.bins, counts, observed.baseline, basis)


def _signal_basis(
    model: Model, baseline: Baseline, observed: Observations, day: date, features: Iterable[str]
) -> SignalBasis:
    days = [d for d in Period.ending(day, MONTH_DAYS).days() if d in observed.counts]
    on_breach = list(filter(model.alerts_on_breach, features))
    return SignalBasis(baseline.usual.id, days, list(filter(model.is_holiday, days)), on_breach)


def _with_causes_of_signals(
    baseline: Baseline, observed: Observations, day: date, current: Counts, results: list[Result]
) -> list[Result]:
    """Say what moved where the period's own breach does not: in a pool, or under the threshold."""
    signals = {at: r.verdict.signal for at, r in enumerate(results) if r.verdict.signal}
    pooled = [at for at, signal in signals.items() if signal.is_pooled]
    early = [at for at in signals if not results[at].lead and not signals[at].is_pooled]
    explained = list(results)
    for at in early:
        explained[at] = results[at]._replace(lead=cause_from_shape(baseline, current, results[at]))
    if pooled:
        features = {results[at].feature for at in pooled}
        days = Period.ending(day, WEEK_DAYS).days()
        week = add_counts(only_features(observed.counts[d], features) for d in days)
        moved = [
            judge_feature(baseline, week, feature, segment, rules)
            for feature, segment, rules, _, _ in map(results.__getitem__, pooled)
        ]
        for at, (cause, sentence) in zip(pooled, likely_causes(baseline, week, moved), strict=True):
            lead = LikelyCause(cause, OVER_THE_WEEK + sentence)
            explained[at] = results[at]._replace(lead=lead)
    return explained


def _error(baseline: Baseline, feature: str, rules: Rules, reason: str) -> Result:
    rows = rows_in(counts_of(baseline.counts, feature))
    return Result(feature, WHOLE, rules, Verdict(Status.ERROR, baseline_rows=rows, note=reason))


def _with_errors(evidence: Evidence, reasons: Mapping[str, str]) -> Evidence:
    """Replace all the results of each feature in `reasons` with one error."""
    results = []
    for result in evidence.results:
        if result.feature not in reasons:
            results.append(result)
        elif result.segment == WHOLE:
            reason = reasons[result.feature]
            results.append(_error(evidence.baseline, result.feature, result.rules, reason))
    features = [name for name in evidence.features if name not in reasons]
    return replace(evidence, results=results, features=features)


def _feature_by_feature(problems: Sequence[Problem], features: Sequence[str]) -> list[Problem]:
    """Put the problems with each feature's values together, after all the other problems."""
    positions = {name: position for position, name in enumerate(features)}

    def position(problem: Problem) -> int:
        is_about_values = problem.policy.scope is Scope.VALUES
        return positions.get(problem.key.feature, -1) if is_about_values else -1

    return sorted(problems, key=position)
