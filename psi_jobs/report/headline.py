"""A night, its news or one model, summed up in a word or two."""

from collections.abc import Sequence
from typing import NamedTuple

from psi_jobs.alerts.records import Severity
from psi_jobs.report.findings import Finding, Tone
from psi_jobs.report.model_line import ModelLine


class Headline(NamedTuple):
    """The words, and the tone to show them in."""

    words: str
    tone: Tone


CRITICAL = Headline("Critical", Tone.CRITICAL)
WARNING = Headline("Warning", Tone.WARNING)
RESOLVED = Headline("Resolved", Tone.STABLE)
CORRECTION = Headline("Correction", Tone.NEUTRAL)
CHANGED = Headline("Monitoring changed", Tone.WARNING)
STILL_OPEN = Headline("Still open", Tone.NEUTRAL)


def state_of(models: Sequence[ModelLine], open_findings: Sequence[Finding]) -> Headline:
    """Return the worst that holds for these models now, whether or not it is news."""
    active = [finding for finding in open_findings if finding.is_active]
    is_due = any(not line.night.is_idle for line in models)
    if any(finding.tone is Tone.CRITICAL for finding in active):
        return CRITICAL
    if any(f.means_unchecked for f in active) or not all(line.was_run for line in models):
        return _unchecked(models)
    if active:
        return WARNING
    if any(finding.alert.acknowledged_until for finding in open_findings):
        return Headline("Acknowledged", Tone.NEUTRAL)
    if is_due and not any(line.checked for line in models):
        return _unchecked(models)
    if open_findings:
        return Headline("Recovering", Tone.NEUTRAL)
    if any(line.not_judged for line in models):
        return Headline("Partly inconclusive", Tone.NEUTRAL)
    if is_due and any(line.usual or line.early for line in models):
        return Headline("No alerts", Tone.NEUTRAL)
    if is_due:
        return Headline("Stable", Tone.STABLE)
    is_daily = all(line.night.model.calendar.is_daily for line in models)
    return Headline("No scoring" if is_daily else "Not due", Tone.NEUTRAL)


def level_of_news(models: Sequence[ModelLine], raised: Sequence[Finding]) -> Headline:
    """Return the worst among some alerts that are new, worse or back."""
    # One that ended and came back among the days caught up may have been worse than it is now.
    levels = {f.alert.peak for f in raised} | {f.event.level for f in raised if f.event}
    if Severity.CRITICAL in levels:
        return CRITICAL
    return _unchecked(models) if any(finding.means_unchecked for finding in raised) else WARNING


def _unchecked(models: Sequence[ModelLine]) -> Headline:
    is_partial = any(line.checked for line in models)
    return Headline("Not fully checked" if is_partial else "Not checked", Tone.UNCHECKED)
