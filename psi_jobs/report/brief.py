"""A night in a few lines, for chat and tickets.

Those are more public than mail, so it has names, states and PSI, but no value of a level, a segment
or a setting, and no note or ticket. It starts with the state of things, as a service may cut it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from psi_jobs.alerts.records import Alert, Change, Event
from psi_jobs.domain.messages import Notice, Urgency
from psi_jobs.phrases import listing, one_line, psi_text
from psi_jobs.report.findings import Finding, Tone
from psi_jobs.report.headline import CORRECTION
from psi_jobs.report.nightly_view import NightlyView

LONGEST_TEXT = 750  # Teams and PagerDuty take about 1,000 characters, with the title and last link
LONGEST_LINE = 240
LONGEST_NAME = 60
MOST_LINES = 8
_CHANGE_WORDS = {Change.BASELINE: "New baseline", Change.RESTATED: "An earlier result has changed"}


class _Line(NamedTuple):
    words: str
    url: str | None = None

    def __str__(self) -> str:
        """An address has an indented line to itself, which is how the channel knows it for ours."""
        link = f"\n  {self.url}" if self.url else ""
        return f"- {one_line(self.words, LONGEST_LINE)}{link}"


def brief_notice(subject: str, view: NightlyView, events: Sequence[Event]) -> Notice:
    lines = list(dict.fromkeys(map(str, _lines(view, events))))
    link = view.site_url and f"All models: {view.site_url}"
    shown = min(len(lines), MOST_LINES)
    while len(text := _text(view, lines, shown)) > LONGEST_TEXT:
        shown -= 1
    return Notice(subject, text, urgency=_urgency(view), link=link)


def _state(view: NightlyView) -> str:
    """It has its date, as a message may arrive days late."""
    if not view.models and view.verdict.tone is not Tone.UNCHECKED:
        return "This is about the job, and says nothing of any model."
    return f"As of {view.night}: {view.verdict.words}, {view.coverage}."


def _text(view: NightlyView, lines: Sequence[str], shown: int) -> str:
    more = [f"- And {len(lines) - shown:,} more."] if len(lines) > shown else []
    listed = "\n".join((*lines[:shown], *more))
    details = "The report has the details." if listed and not view.site_url else ""
    return "\n\n".join(filter(None, [_state(view), listed, details]))


def _urgency(view: NightlyView) -> Urgency:
    """A service may show CALM in green, or close a ticket on it."""
    if view.headline.tone is Tone.CRITICAL:
        return Urgency.CRITICAL
    if view.headline.tone in (Tone.WARNING, Tone.UNCHECKED) or view.headline is CORRECTION:
        return Urgency.ATTENTION
    is_calm = view.verdict.tone is Tone.STABLE and view.checked == view.total
    return Urgency.CALM if is_calm else Urgency.ROUTINE


def _lines(view: NightlyView, events: Sequence[Event]) -> Iterator[_Line]:
    """The most pressing come first. Many problems must not crowd out a critical alert."""
    critical = [one for one in view.fresh if one.tone is Tone.CRITICAL]
    for finding in dict.fromkeys([*view.unchecked[:2], *critical, *view.news]):
        yield _open_alert(finding)
    for event in events:
        if event.is_news and isinstance(event.kind, Change):
            yield _Line(_change(event, event.kind))
    for finding in view.corrected:
        yield _briefly("Withdrawn" if finding.alert.closed_on else "Corrected", finding)
    for finding in view.superseded:
        yield _briefly("Closed by an edit, and not resolved", finding)
    for finding in sorted(view.ongoing, key=lambda one: one.tone.rank):
        yield _open_alert(finding)
    for finding in view.resolved:
        yield _briefly("Resolved", finding)
    for finding in view.acknowledged:
        yield _briefly(f"Acknowledged until {finding.alert.acknowledged_until}", finding)


def _open_alert(finding: Finding) -> _Line:
    state = "recovering" if finding.is_recovering else finding.state
    parts = [f"{finding.label}{finding.was_worse}, {state}: {_about(finding)}"]
    if finding.psi is not None:
        parts.append(f"PSI {psi_text(finding.psi)}{finding.psi_when}")
    if others := len(finding.everything) - 1:
        parts.append(f"with {others:,} more")
    return _Line(", ".join(parts), finding.url)


def _briefly(state: str, finding: Finding) -> _Line:
    kind = "" if finding.is_drift else f"{finding.label}, "
    return _Line(f"{state}: {kind}{_about(finding)}", finding.url)


def _about(finding: Finding) -> str:
    alert = finding.alert
    column = alert.key.segment.partition("=")[0]
    names = [_name(alert.key.feature), column and f"a segment of {_name(column)}", _model(alert)]
    return " in ".join(filter(None, names)) + (f" (alert {alert.id})" if alert.id else "")


def _change(event: Event, kind: Change) -> str:
    keys = [key.replace(".", " ") for key in event.details.get("changes", ())]
    if keys == ["name"]:  # a model was removed
        return event.reason
    if kind is Change.READER_GONE:  # its reason has addresses, and a server's own words
        names = [name for name in event.details.get("unreached", ()) if "@" not in name]
        since = f", from {event.details['since']}" if "since" in event.details else ""
        return f"Messages did not reach {listing(names, 3) or 'some or all email readers'}{since}"
    words = _CHANGE_WORDS.get(kind, "Settings changed")
    which = f" ({listing(keys, 3)})" if keys and kind is Change.SETTINGS else ""
    return f"{words}: {_model(event)}{which}"


def _model(about: Alert | Event) -> str:
    return _name(about.model) or "all models"


def _name(name: str) -> str:
    return one_line(name, LONGEST_NAME)
