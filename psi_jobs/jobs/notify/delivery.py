"""Send what is waiting in the outbox."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from psi_jobs.channels import configured_channels
from psi_jobs.channels.base import Channel
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import PsiError
from psi_jobs.history import outbox
from psi_jobs.history.database import History


@dataclass(frozen=True)
class DeliveryResult:
    """Where a report was written, how many messages went, and what went wrong on the way."""

    report: Path | None = None
    sent: int = 0
    problems: Sequence[Problem] = ()
    is_past: bool = False  # an old date, which moves no alert and sends nothing

    def then(self, later: "DeliveryResult") -> "DeliveryResult":
        """Add the outcome of a later step. A problem that both had is listed once."""
        problems = list(dict.fromkeys([*self.problems, *later.problems]))
        return replace(self, sent=self.sent + later.sent, problems=problems)


def deliver(settings: RuntimeSettings, history: History) -> DeliveryResult:
    """Send what is waiting on each channel.

    The caller holds the mail lock. A channel that fails holds up no other.
    """
    outcome = DeliveryResult()
    for channel in configured_channels(settings):
        waiting = _recipients_by_message(settings, history, channel)
        if waiting:
            outcome = outcome.then(_send(history, channel, waiting))
    return outcome


def mail_problem(message: str) -> Problem:
    return Problem(AlertKey(Failure.MAIL), message)


def _recipients_by_message(
    settings: RuntimeSettings, history: History, channel: Channel
) -> dict[int, list[str]]:
    """Return what is waiting on this channel, and withdraw it for readers who were removed."""
    readers = channel.audience(settings.all_models()).recipients
    waiting: dict[int, list[str]] = defaultdict(list)
    for delivery in outbox.waiting(history):
        if delivery.channel != channel.name:
            continue
        if settings.knows_models and delivery.recipient not in readers:
            outbox.withdraw(history, delivery)
        else:
            waiting[delivery.message].append(delivery.recipient)
    return waiting


def _send(history: History, channel: Channel, waiting: Mapping[int, list[str]]) -> DeliveryResult:
    """Each message is marked as soon as the server takes it, so a crash repeats one at most."""
    untried, sent, failures = dict(waiting), 0, []
    try:
        with channel.session() as send:
            for message, recipients in waiting.items():
                refused = send(recipients, outbox.content(history, message))
                outbox.record_attempt(history, message, {to: refused.get(to) for to in recipients})
                del untried[message]
                sent += len(refused) < len(recipients)
                failures += [
                    f"The {channel.server} refused {to}: {why}." for to, why in refused.items()
                ]
    except PsiError as error:
        for message, recipients in untried.items():
            outbox.record_attempt(history, message, dict.fromkeys(recipients, str(error)))
        failures.append(str(error))
    problems = [mail_problem(f"{failure} The next run will try again.") for failure in failures]
    return DeliveryResult(sent=sent, problems=problems)
