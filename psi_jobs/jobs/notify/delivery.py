"""Send what is waiting in the outbox."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby
from pathlib import Path

from psi_jobs.alerts.records import Change, Event
from psi_jobs.channels import configured_channels
from psi_jobs.channels.base import Channel
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.domain.messages import Refusal, Refused
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import PsiError
from psi_jobs.history import alerts, nights, outbox
from psi_jobs.history.database import History
from psi_jobs.history.outbox import DeliveryState, WaitingDelivery

FAREWELL_ATTEMPTS = 10  # its recipient is no reader, so removing them cannot end the tries
_NOT_TOLD = "That reader is hearing nothing. Ask the data engineer to mend or remove the address."
_WHAT_NEXT = {
    DeliveryState.WAITING: "The next run will try again.",
    DeliveryState.UNCONFIRMED: "It is not sent again. The next message will repeat its news.",
    DeliveryState.REJECTED: "The next run will put its news in a new message.",
}


@dataclass(frozen=True)
class DeliveryResult:
    """Where a report was written, how many messages went, and what went wrong on the way."""

    report: Path | None = None
    sent: int = 0
    problems: Sequence[Problem] = ()
    is_past: bool = False  # an old date, which moves no alert and sends nothing

    def then(self, later: DeliveryResult) -> DeliveryResult:
        """Add the outcome of a later step. A problem that both had is listed once."""
        problems = list(dict.fromkeys([*self.problems, *later.problems]))
        return replace(self, sent=self.sent + later.sent, problems=problems)


def deliver(settings: RuntimeSettings, history: History) -> DeliveryResult:
    """Send what is waiting on each channel.

    The caller holds the mail lock. A message or a channel that fails holds up no other.
    """
    outcome, waiting = DeliveryResult(), outbox.waiting(history)
    for channel in configured_channels(settings):
        if of_channel := [delivery for delivery in waiting if delivery.channel == channel.name]:
            outcome = outcome.then(_send_all(settings, history, channel, of_channel))
    return outcome


def mail_problem(message: str) -> Problem:
    return Problem(AlertKey(Failure.MAIL), message)


def withdraw_unwanted(settings: RuntimeSettings, history: History) -> None:
    """Stop trying those who no longer read. What their messages told is still owed to the rest."""
    if not settings.knows_models:
        return
    readers = {
        (channel.name, recipient)
        for channel in configured_channels(settings)
        for recipient in channel.audience(settings.all_models()).recipients
    }
    channels = {channel for channel, _ in readers}
    for delivery in outbox.waiting(history):
        is_wanted = (delivery.channel, delivery.recipient) in readers
        if delivery.kind == outbox.FAREWELL:
            is_wanted = delivery.channel in channels and delivery.attempts < FAREWELL_ATTEMPTS
        if not is_wanted:
            outbox.withdraw(history, delivery)


def _send_all(
    settings: RuntimeSettings, history: History, channel: Channel, waiting: list[WaitingDelivery]
) -> DeliveryResult:
    """Each message is marked as soon as the server takes it, so a crash repeats one at most."""
    queue = deque(list(group) for _, group in groupby(waiting, lambda delivery: delivery.message))
    recipients = {delivery.recipient for delivery in waiting}
    known_gone = {recipient for recipient in recipients if outbox.is_gone(history, recipient)}
    sent, failures = 0, []
    gone: dict[str, str] = {}
    while queue:
        tried = queue.popleft()
        content = outbox.content(history, tried[0].message)
        try:
            with channel.session() as send:
                refused = send([delivery.recipient for delivery in tried], content)
                outbox.record_attempt(history, tried, refused)
        except PsiError as error:  # no other message would get a connection either
            for group in (tried, *queue):
                refusals = {delivery.recipient: Refusal(str(error)) for delivery in group}
                outbox.record_attempt(history, group, refusals)
            failures.append(f"{error} {_WHAT_NEXT[DeliveryState.WAITING]}")
            break
        sent += len(refused) < len(tried)
        failed = {one: refused[one.recipient] for one in tried if one.recipient in refused}
        rejected = [one for one, refusal in failed.items() if refusal.kind is Refused.CONTENT]
        if rejected and (lighter := channel.lighten(content)):
            queue.appendleft(outbox.queue_in_place_of(history, rejected, lighter))
            failed = {one: refusal for one, refusal in failed.items() if one not in rejected}
        for one, refusal in failed.items():
            if refusal.kind is not Refused.RECIPIENT:
                failures.append(_describe(channel, one, refusal))
            elif one.kind != outbox.FAREWELL:
                gone[one.recipient] = refusal.reason
    failures += _report_gone(settings, history, channel, gone, known_gone)
    return DeliveryResult(sent=sent, problems=list(map(mail_problem, dict.fromkeys(failures))))


def _describe(channel: Channel, delivery: WaitingDelivery, refusal: Refusal) -> str:
    what_next = _WHAT_NEXT[outbox.state_after(delivery, refusal)]
    return f"{channel.describe(delivery.recipient, refusal)} {what_next}"


def _report_gone(
    settings: RuntimeSettings,
    history: History,
    channel: Channel,
    gone: Mapping[str, str],
    known_gone: Collection[str],
) -> list[str]:
    """A reader who has left is a failure once, and for as long as a model has nobody else."""
    if not gone:
        return []
    regular = channel.audience(settings.all_models()).regular
    reached = {to: models for to, models in regular.items() if not outbox.is_gone(history, to)}
    unread = set().union(*regular.values()).difference(*reached.values())
    night = nights.latest_night(history) or date.min
    failures, events = [], []
    for recipient, reason in gone.items():
        refusal = channel.describe(recipient, Refusal(reason, Refused.RECIPIENT))
        if recipient not in known_gone or unread.intersection(regular.get(recipient, ())):
            failures.append(f"{refusal} Mend or remove the address.")
        if recipient not in known_gone and reached:
            events.append(Event(PROJECT, night, Change.READER_GONE, f"{refusal} {_NOT_TOLD}"))
    with history.transaction():
        alerts.save(history, [], events)
    return failures
