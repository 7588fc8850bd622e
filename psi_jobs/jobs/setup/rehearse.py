"""Try a model on its baseline's own days, to say what its readers should expect."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date

import numpy as np

from psi_jobs.alerts.audience import Audience
from psi_jobs.alerts.records import State
from psi_jobs.alerts.rehearsal import Rehearsal
from psi_jobs.checks.evidence import Observations
from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import WHOLE, Counts, SegmentCounts
from psi_jobs.domain.periods import Period
from psi_jobs.domain.signals import MONTH_DAYS
from psi_jobs.domain.usual import LEAST_DAYS, LearntFrom
from psi_jobs.evaluation import evaluate_period, monitored_rules
from psi_jobs.learning import learn_usual
from psi_jobs.phrases import listing, plural, psi_text
from psi_jobs.stats.ageing import only_ages
from psi_jobs.stats.grid import grids

log = logging.getLogger(__name__)
DAYS_A_MONTH = 365 / 12
NAMED = 20  # in each list


def without_days(model: Model) -> str:
    """Say what to expect of a baseline that cannot be rehearsed."""
    until = f" until {MONTH_DAYS} days with rows show what is usual"
    return (
        f"The baseline has no dates, under {LEAST_DAYS} days with rows, or rows that have changed "
        "since it was fitted, so it cannot be tried. "
        f"Every breach will alert{'' if model.cadence == 'monthly' else until}."
    )


def rehearse(model: Model, baseline: Baseline, counted: Mapping[date, Counts]) -> Iterator[str]:
    """Yield a sentence or two for each thing that the baseline's days show."""
    log.info("%s: trying it on %s", model.name, plural(len(counted), "day"))
    usual = learn_usual(baseline, counted, LearntFrom.BASELINE, model.calendar.period_days)
    baseline = replace(baseline, usual=usual)
    yield from _emails(model, baseline, counted)
    if model.cadence != "monthly":  # whose every breach alerts
        yield from _noisy_features(model, baseline)
    yield from _days_set_aside(baseline)
    if ageing := list(_ageing_features(model, baseline, counted)):
        yield (
            "These only age, as a tenure or a counter does, and so will always drift: "
            f"{listing(ageing, NAMED)}. Exclude them, or give them higher thresholds."
        )


def _emails(model: Model, baseline: Baseline, counted: Mapping[date, Counts]) -> Iterator[str]:
    calendar = model.calendar
    span = Period(calendar.step(min(counted)).start, calendar.step(max(counted)).end)
    if baseline.period:
        span = Period(max(span.start, baseline.period.start), min(span.end, baseline.period.end))
    days = span.days()
    counts = {day: counted.get(day, {WHOLE: SegmentCounts()}) for day in days}
    observed = Observations(counts, {day: counts[day][WHOLE].rows for day in days})
    nights = [end for end in calendar.ends(span) if model.period(end).start >= span.start]
    rehearsal = Rehearsal()
    if not nights:
        period = "the window" if calendar.is_daily else f"a whole {calendar.noun}"
        yield f"The baseline is shorter than {period}, so its emails cannot be counted."
        return
    for night in nights:
        if measurement := evaluate_period(model, baseline, observed, night):
            rehearsal.observe(measurement, night, calendar)
    months = sum(calendar.step(night).length for night in nights) / DAYS_A_MONTH
    emails = len(list(rehearsal.emails([Audience({"a reader": [model.name]})])))
    regular = "weekly" if calendar.is_daily else calendar.cadence
    with_news = len(rehearsal.nights_with_news)
    yield (
        f"On the baseline's own {plural(len(nights), calendar.run_noun)}, {with_news:,} had news. "
        f"Expect about {with_news / months:.1f} emails a month with news, "
        f"and {emails / months:.0f} in all with the {regular} ones. "
        f"New {calendar.noun}s may differ a little more."
    )
    raised = Counter(
        " ".join(filter(None, (event.alert.key.feature, event.alert.key.kind)))
        for event in rehearsal.events
        if event.alert and event.kind in (State.NEW, State.RECURRING)
    )
    if raised:
        yield f"Alerts raised: {listing([f'{n} ({c})' for n, c in raised.most_common()], NAMED)}."


def _noisy_features(model: Model, baseline: Baseline) -> Iterator[str]:
    limits = {name: baseline.usual.of(name, WHOLE).period for name in baseline.features}
    noisy = [
        f"{name} ({psi_text(limits[name])})"
        for name, rules in monitored_rules(model, baseline).items()
        if limits[name] >= rules.warning
    ]
    if noisy:
        yield (
            f"Noisy features, with the PSI that ordinary {model.calendar.run_noun}s reach: "
            f"{listing(noisy, NAMED)}. A smaller change in them must last to be seen."
        )


def _days_set_aside(baseline: Baseline) -> Iterator[str]:
    features: dict[date, list[str]] = defaultdict(list)
    for segment, of_segment in baseline.usual.psi.items():
        for name, limits in of_segment.items():
            for day in limits.set_aside:
                if segment == WHOLE:
                    features[day].insert(0, name)
                elif day not in baseline.usual.of(name, WHOLE).set_aside:
                    features[day].append(f"{name} in {segment}")
    if features:
        days = [f"{day} ({listing(features[day], 3)})" for day in sorted(features)]
        yield (
            f"Days set aside as far from ordinary: {listing(days, NAMED)}. "
            "If one had a fault, consider another baseline."
        )


def _ageing_features(
    model: Model, baseline: Baseline, counted: Mapping[date, Counts]
) -> Iterator[str]:
    numeric = [(n, WHOLE) for n in monitored_rules(model, baseline) if baseline.features[n].bins]
    numbers = [day.toordinal() for day in counted]
    for grid in grids(baseline, numeric, ()):
        days = grid.of_days(counted.values())
        for (name, _), of_feature in zip(grid.series, np.swapaxes(days, 0, 1), strict=True):
            bins = baseline.features[name].bins
            if bins and only_ages(numbers, of_feature[:, : bins.range_count]):
                yield name
