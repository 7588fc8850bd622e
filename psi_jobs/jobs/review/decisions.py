"""Record what a reader has decided about alerts. The site, the command and the DAG all do so."""

import re
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from datetime import date
from typing import NamedTuple

from psi_jobs.alerts.acknowledgements import acknowledge_alert
from psi_jobs.alerts.decisions import Decision, Diagnosis, Proposal, Standing
from psi_jobs.alerts.records import Alert
from psi_jobs.config import limits
from psi_jobs.config.project import Project
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.errors import FormError, UsageError
from psi_jobs.history import alerts, decisions, nights, owed
from psi_jobs.history.database import History, LockTaken
from psi_jobs.history.tables import now
from psi_jobs.jobs.ownership import open_own_history
from psi_jobs.phrases import listing, one_line

# PostgreSQL refuses NUL, and no database takes half of a surrogate pair.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class WouldReplace(UsageError):
    """Nothing was stored, as other people's decisions would have been replaced unseen."""

    def __init__(self, decisions: Sequence[Decision]) -> None:
        super().__init__(" ".join(f"This would replace {_named(d)}." for d in decisions))
        self.decisions = list(decisions)


class Decided(NamedTuple):
    """An alert after a decision on it."""

    alert: Alert
    replaced: list[Decision]  # other people's

    @property
    def replacements(self) -> list[str]:
        return [f"This replaces {_named(decision)}." for decision in self.replaced]


def decide(
    project: Project,
    numbers: Sequence[int],
    proposal: Proposal,
    actor: str,
    replacing: Collection[int] | None = None,
    wait: bool = True,
) -> list[Decided]:
    """Record the proposal on all of these alerts, or on none.

    `replacing` has the ids of the decisions that the actor has agreed to replace, and None agrees
    to any. Only an acknowledgement has to `wait` for a night that is measuring the alert's model.
    """
    note = proposal.note.replace("\r\n", "\n").strip()
    proposal, actor = proposal._replace(note=note, ticket=proposal.ticket.strip()), one_line(actor)
    with open_own_history(project, create=False) as history, ExitStack() as locks:
        chosen = _checked(history, numbers, proposal)
        for model in sorted({alert.model for alert in chosen if proposal.until}):
            try:
                locks.enter_context(history.model_lock(model, wait))
            except LockTaken:
                raise UsageError(
                    f"{model} is being measured right now, so nothing was recorded. Acknowledge "
                    "again when that has finished. A note, a ticket or a diagnosis need not wait."
                ) from None
        with history.decision_lock(), history.transaction():
            # Read again, as a night may have moved these alerts while we waited.
            return _record(
                history, _checked(history, numbers, proposal), proposal, actor, replacing
            )


def acknowledgeable(history: History) -> Period:
    """Return the dates on which an acknowledgement that is given now may end."""
    night = _latest_night(history)
    return Period(night, night + limits.ACKNOWLEDGE_DAYS * DAY)


def _latest_night(history: History) -> date:
    return nights.latest_night(history) or now().date()


def _checked(history: History, numbers: Sequence[int], proposal: Proposal) -> list[Alert]:
    """Return the alerts with those numbers, if the proposal can be recorded on them all."""
    chosen = []
    for number in sorted(set(numbers)):
        if (alert := alerts.by_number(history, number)) is None:
            raise UsageError(f"There is no alert {number}. The email gives each alert's number.")
        chosen.append(alert)
    mistakes = {
        "until": _mistake_in_until(proposal.until, acknowledgeable(history), chosen),
        "note": _mistake_in_note(proposal),
        "ticket": _mistake_in_ticket(proposal.ticket),
        "diagnosis": _mistake_in_diagnosis(proposal.diagnosis),
    }
    if any(mistakes.values()):
        raise FormError(**{field: mistake for field, mistake in mistakes.items() if mistake})
    return chosen


def _mistake_in_until(until: date | None, allowed: Period, chosen: Sequence[Alert]) -> str | None:
    if until is None:
        return None
    if closed := next((alert for alert in chosen if alert.closed_on), None):
        return (
            f"Alert {closed.id} is not open, so it cannot be acknowledged. Without an end date, "
            "it can still take a note, a ticket or a diagnosis."
        )
    if not allowed.start <= until <= allowed.end:
        return f"The end date must be from {allowed.start}, the latest night, to {allowed.end}."
    return None


def _mistake_in_note(proposal: Proposal) -> str | None:
    if not any(proposal):
        return "There is nothing to record. Give a note, a ticket, a diagnosis or an end date."
    if proposal.until and not proposal.note:
        return "An acknowledgement needs a reason. Say why no more reminders are needed."
    if UNSTORABLE.search(proposal.note):
        return "The note has a character that is not text. Type it again, without pasting."
    return _too_long("note", proposal.note, limits.NOTE_CHARACTERS)


def _mistake_in_ticket(ticket: str) -> str | None:
    if not ticket.isprintable():
        return "A ticket is one line of plain text, such as RISK-142."
    return _too_long("ticket", ticket, limits.TICKET_CHARACTERS)


def _mistake_in_diagnosis(diagnosis: str | None) -> str | None:
    if diagnosis in (None, *Diagnosis):
        return None
    return f"The diagnosis must be one of these: {listing([d.wording for d in Diagnosis])}."


def _too_long(name: str, text: str, most: int) -> str | None:
    if len(text) <= most:
        return None
    return f"The {name} has {len(text):,} characters, and may have at most {most:,}."


def _record(
    history: History,
    chosen: Sequence[Alert],
    proposal: Proposal,
    actor: str,
    replacing: Collection[int] | None,
) -> list[Decided]:
    night = _latest_night(history)
    earlier = decisions.on_alerts(history, [alert.id for alert in chosen])
    decided = [
        Decided(a, Standing.of(earlier[a.id]).replaced_by(proposal, actor, a)) for a in chosen
    ]
    replaced = [decision for done in decided for decision in done.replaced]
    if replacing is not None and any(decision.id not in replacing for decision in replaced):
        raise WouldReplace(replaced)
    for alert in chosen:
        was_sent_twice = any(
            (last.actor, last.night, last.proposal) == (actor, night, proposal)
            for last in earlier[alert.id][-1:]
        )
        # A rerun of the night may have ended the first acknowledgement.
        if was_sent_twice and proposal.until in (None, alert.acknowledged_until):
            continue
        decisions.add(history, alert.id, night, actor, proposal)
        if proposal.until:
            event = acknowledge_alert(alert, night, proposal.until, actor, proposal.note)
            owed.settle_alerts(history, [alert.id])
            alerts.save(history, [alert], [event])
    return decided


def _named(decision: Decision) -> str:
    when = f"{decision.recorded_at:%Y-%m-%d}"
    return f"the decision of {when} on alert {decision.alert_id}, in which {decision.summary}"
