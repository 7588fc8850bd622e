"""A night in a few lines, for chat and tickets.

Those are more public than mail, so it has names, states and PSI, but no value of a level, a segment
or a setting. It starts with the state of things, since a service may cut its end.
"""

from collections.abc import Iterator, Sequence

from psi_jobs.alerts.records import Alert, Change, Event
from psi_jobs.domain.messages import Notice, Urgency
from psi_jobs.phrases import listing, one_line, psi_text
from psi_jobs.report.findings import Finding, Tone
from psi_jobs.report.headline import CORRECTION
from psi_jobs.report.nightly_view import NightlyView

LONGEST_TEXT = 750  # Teams and PagerDuty take about 1,000 characters, with the title or the link
LONGEST_LINE = 240
LONGEST_NAME = 60
MOST_LINES = 8
_CHANGE_WORDS = {Change.BASELINE: "New baseline", Change.RESTATED: "An earlier result has changed"}


def brief_notice(subject: str, view: NightlyView, events: Sequence[Event]) -> Notice:
    state = _state(view)
    lines = list(dict.fromkeys(one_line(line, LONGEST_LINE) for line in _lines(view, events)))
    shown = min(len(lines), MOST_LINES)
    while len(text := _text(state, lines, shown)) > LONGEST_TEXT:
        shown -= 1
    link = view.acknowledge_url if view.has_alerts else None
    return Notice(subject, text, urgency=_urgency(view), link=link and f"Acknowledge: {link}")


def _state(view: NightlyView) -> str:
    """It has its date, as a message may arrive days late."""
    if not view.models and view.verdict.tone is not Tone.UNCHECKED:
        return "This is about the job, and says nothing of any model."
    return f"As of {view.night}: {view.verdict.words}, {view.coverage}."


def _text(state: str, lines: Sequence[str], shown: int) -> str:
    more = [f"And {len(lines) - shown:,} more."] if len(lines) > shown else []
    listed = "\n".join(f"- {line}" for line in (*lines[:shown], *more))
    return "\n\n".join(filter(None, [state, listed, listed and "The report has the details."]))


def _urgency(view: NightlyView) -> Urgency:
    """A service may show CALM in green, or close a ticket on it."""
    if view.headline.tone is Tone.CRITICAL:
        return Urgency.CRITICAL
    if view.headline.tone in (Tone.WARNING, Tone.UNCHECKED) or view.headline is CORRECTION:
        return Urgency.ATTENTION
    is_calm = view.verdict.tone is Tone.STABLE and view.checked == view.total
    return Urgency.CALM if is_calm else Urgency.ROUTINE


def _lines(view: NightlyView, events: Sequence[Event]) -> Iterator[str]:
    """The most pressing come first. Many problems must not crowd out a critical alert."""
    critical = [one for one in view.fresh if one.tone is Tone.CRITICAL]
    for finding in dict.fromkeys([*view.unchecked[:2], *critical, *view.news]):
        yield _open_alert(finding)
    for event in events:
        if event.is_news and isinstance(event.kind, Change):
            yield _change(event, event.kind)
    for finding in view.corrected:
        yield f"{'Withdrawn' if finding.alert.closed_on else 'Corrected'}: {_what(finding)}"
    for finding in view.superseded:
        yield f"Closed by an edit, and not resolved: {_what(finding)}"
    for finding in sorted(view.ongoing, key=lambda one: one.tone.rank):
        yield _open_alert(finding)
    for finding in view.resolved:
        yield f"Resolved: {_what(finding)}"
    for finding in view.acknowledged:
        yield f"Acknowledged until {finding.alert.acknowledged_until}: {_what(finding)}"


def _open_alert(finding: Finding) -> str:
    state = "recovering" if finding.is_recovering else finding.state
    parts = [f"{finding.label}{finding.was_worse}, {state}: {_about(finding)}"]
    if finding.psi is not None:
        parts.append(f"PSI {psi_text(finding.psi)}{finding.psi_when}")
    if others := len(finding.everything) - 1:
        parts.append(f"with {others:,} more")
    return ", ".join(parts)


def _what(finding: Finding) -> str:
    return _about(finding) if finding.is_drift else f"{finding.label}, {_about(finding)}"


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
